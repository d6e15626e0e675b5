"""Which runs belong together, from what they store. A folder's name is only a label."""

from typing import Any

from agmodel.config import Reading, Settings, presets
from agmodel.runs.record import Record

OF_THE_DATA = ("bits", "tables", "depth", "train_rows", *Reading.model_fields)
OF_ONE_RUN = {"seed", "data_seed", "weights", "keep_data", "keep_examples"}
OF_SUPERVISION = {"guidance", "guidance_weight", "guidance_share", "guidance_noise"}


def data_changes(record: Record) -> dict[str, Any]:
    """How its rows differ from those that its task or its files usually give."""
    settings = record.settings
    usual = presets().get(f"{settings.task}-guided", Settings())
    names = OF_THE_DATA if settings.task.startswith("lookup") else OF_THE_DATA[3:]
    return {n: getattr(settings, n) for n in names if getattr(settings, n) != getattr(usual, n)}


def dataset(record: Record) -> str:
    """The same for runs that can be compared, and fit for a URL."""
    changes = (f"{name}-{value}".replace("_", "-") for name, value in data_changes(record).items())
    return "-".join(filter(None, [record.settings.task, record.data.fingerprint, *changes]))


def recipe(record: Record) -> tuple[str, str]:
    """The same for runs that differ only in their seeds."""
    origin = record.data.tokenizer.pretrained
    settings = record.settings.model_dump_json(exclude=OF_ONE_RUN)
    return dataset(record), settings + (origin.revision if origin else "")


def same_network(first: Record, second: Record) -> bool:
    """Whether two runs share their data, network and recipe, and differ only in guidance."""
    differences = first.settings.differences(second.settings).keys()
    starts = {(dataset(record), record.data.tokenizer.pretrained) for record in (first, second)}
    return len(starts) == 1 and differences <= OF_ONE_RUN | OF_SUPERVISION
