"""From the name that a user gives to the files that it stands for."""

import os
from pathlib import Path


def expanded(name: str | Path) -> Path:
    """Path.expanduser would raise on a file such as ~draft.tsv."""
    return Path(os.path.expanduser(name))
