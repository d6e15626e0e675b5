"""What a pretrained model does as it was published. There are no rows, and so no known answers."""

import re
from pathlib import Path

from agmodel.config import Settings
from agmodel.tasks.base import Task


class Imported(Task):
    title = "Imported"
    summary = "Write what the published model writes."
    hint = "Type the text as the model expects it, with its prompt if it needs one."


def import_settings(name: str) -> Settings:
    return Settings().changed(
        model="pretrained", pretrained=name, task="imported", guidance_weight=0, weights="none"
    )


def run_name(name: str) -> str:
    return (
        re.sub(r"[^\w.-]+", "-", Path(name.partition("@")[0]).name)[:60].strip(".-") or "imported"
    )
