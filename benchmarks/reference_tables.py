"""The docs' tables of what the code offers and accepts."""

import pandas as pd

from agmodel.comparison import commands
from agmodel.config import Settings, presets, settings, tasks
from agmodel.data import example, splits, tokenizer
from agmodel.data.reader.text import MAX_BYTES
from agmodel.guidance import learned
from agmodel.inference import predictor
from agmodel.jobs import grid
from agmodel.runs import archives
from agmodel.training import memory
from agmodel.ui import controls
from agmodel.ui.train import form

MB, GB = 2**20, 2**30


def presets_by_task() -> pd.DataFrame:
    endings: dict[str, list[str]] = {}
    for name, preset in presets().items():
        endings.setdefault(f"`{preset.task}`", []).append(f"`{name.removeprefix(preset.task)}`")
    rows = [(task, ", ".join(found)) for task, found in endings.items()]
    return pd.DataFrame(rows, columns=["Task", "Endings"])


def limits() -> pd.DataFrame:
    widest = Settings.model_json_schema()["properties"]["hidden"]["maximum"]
    upload, on_page = f"{MAX_BYTES // MB} MB", form.MAIN
    rows = {
        "A data file or upload": upload,
        "The splits of one data set": splits.MAX_SPLITS,
        "A source or target": f"{example.MAX_TOKENS:,} tokens",
        "A token": f"{tokenizer.MAX_TOKEN_LENGTH:,} characters",
        "Generated lookup data": f"{tasks.MOST_LOOKUP_ROWS:,} rows",
        "Steps, and epochs": f"{settings.MOST_STEPS:,}",
        "Steps, from the Train page": f"{on_page['steps'].most:,}",
        "Hidden and embedding size": f"{widest:,}",
        "Hidden and embedding size, from the Train page": f"{on_page['hidden'].most:,}",
        "The memory of one run in training": f"{memory.LIMIT // GB} GB",
        "One decoding": f"{predictor.MOST_STEPS:,} steps",
        "The width of a beam": predictor.WIDEST_BEAM,
        "Runs in a sweep": f"{grid.MOST_RUNS:,}",
        "Seeds in a comparison": commands.MOST_SEEDS,
        "Runs in a page's URL": controls.MOST_RUNS,
        "A run's zip file, to import it": (
            f"{upload}, and {archives.MAX_UNPACKED_BYTES // GB} GB unpacked"
        ),
    }
    return pd.DataFrame(rows.items(), columns=["What", "Limit"])


def aligner_limits() -> pd.DataFrame:
    rows = {
        f"{learned.MOST_ROWS:,} training rows": "It learns from a sample, and links all rows",
        f"{learned.LONGEST_ROW} tokens in a source or target": (
            "The row is linked but not learned from. If most training rows are that long, the "
            "data is refused"
        ),
        f"The {learned.MOST_TOKENS:,} commonest tokens of each side": (
            "Other tokens, and those seen once, are linked by their place and their spelling"
        ),
        f"Source vocabulary × target vocabulary² of {learned.HISTORY_CELLS:,}": (
            "History is not tried. Lookup with 8-bit strings is beyond this"
        ),
    }
    return pd.DataFrame(rows.items(), columns=["Limit", "Beyond it"])


def tables() -> dict[str, pd.DataFrame]:
    return {"presets": presets_by_task(), "limits": limits(), "aligner limits": aligner_limits()}
