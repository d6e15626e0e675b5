"""Where the dashboard, the shipped runs and a user's files and runs are."""

import os
from pathlib import Path

from agmodel.errors import InputError

_PACKAGE = Path(__file__).parent
APP = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent  # a wheel, or a clone
CHECKPOINTS = APP / "checkpoints"


def expanded(name: str | Path) -> Path:
    """Return a name as a path with ~ expanded. Path.expanduser would raise on ~draft.tsv."""
    if not isinstance(name, str | os.PathLike):
        raise InputError(f"{name!r:.60} is not the name of a file or a folder.")
    return Path(os.path.expanduser(name))


def page(name: str) -> Path:
    """Return the file of one of the dashboard's pages."""
    return APP / "pages" / f"{name}.py"


def user_runs() -> Path:
    """Return the folder that holds the user's runs."""
    return expanded(os.environ.get("AGMODEL_RUNS") or "runs")


def read_only() -> bool:
    """Say whether the dashboard is to take no files and change no runs."""
    return os.environ.get("AGMODEL_READ_ONLY", "").lower() not in ("", "0", "false", "no")
