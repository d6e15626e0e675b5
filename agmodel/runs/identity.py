"""Which runs belong together, from what they store. A folder's name is only a label."""

from collections.abc import Hashable, Sequence
from typing import Any

from agmodel.config import Reading, Settings, presets
from agmodel.config.settings import applicable, own_settings
from agmodel.runs.record import DataRecord, Record

OF_ONE_RUN = {"seed", "data_seed", "weights", "keep_data", "keep_examples"}
OF_READING = set(Reading.model_fields)  # these tell only through the rows that they give
OF_SUPERVISION = {"guidance", "guidance_weight", "guidance_share", "guidance_noise", "forced_share"}


def data_changes(record: Record) -> dict[str, Any]:
    """How its rows differ from those that its task or its files usually give."""
    settings = record.settings
    usual = presets().get(f"{settings.task}-guided") or applicable({"task": settings.task})
    names = [*own_settings(settings.task), "train_rows", *Reading.model_fields]
    return {n: getattr(settings, n) for n in names if getattr(settings, n) != getattr(usual, n)}


def dataset(record: Record) -> str:
    """A name for its task, files and data settings, fit for a URL."""
    changes = (f"{name}-{value}".replace("_", "-") for name, value in data_changes(record).items())
    return "-".join(filter(None, [record.settings.task, record.data.fingerprint, *changes]))


def datasets(records: Sequence[Record], tests: bool = True) -> list[str]:
    """For each run, the name of the first whose data is the same, if need be but for its tests.

    Files that were renamed or saved anew hold the same rows. The same files may give other rows,
    if the data seed draws some of them.
    """
    names: dict[Hashable, str] = {}
    for record in records:
        own = dataset(record)
        name = names.get(own) or names.get(_rows(record, tests), own)
        names.setdefault(own, name)
        names.setdefault(_rows(record, tests), name)
    return [names[dataset(record)] for record in records]


def recipe(record: Record, data: str = "") -> tuple[str, str]:
    """The same for runs that differ only in their seeds. `data` is its name from `datasets`."""
    settings = record.settings.model_dump_json(exclude=OF_ONE_RUN | OF_READING)
    return data or dataset(record), settings + _links(record) + record.data.tokenizer.revision


def same_network(first: Record, second: Record) -> bool:
    """Whether two runs share their data, network and recipe, and differ only in guidance."""
    differences = first.settings.differences(second.settings).keys()
    ours, theirs = datasets([first, second], tests=False)
    same_start = first.data.tokenizer.revision == second.data.tokenizer.revision
    return ours == theirs and same_start and differences <= OF_ONE_RUN | OF_READING | OF_SUPERVISION


def repeats(record: Record, settings: Settings, data: DataRecord) -> bool:
    """Whether training with these settings on this data would give that run again."""
    alike = record.settings.differences(settings).keys() <= OF_READING
    if not (alike and record.data.fingerprint and data.fingerprint):
        return alike and record.data.fingerprint == data.fingerprint
    # A pretrained model's rows are spelled anew, so there only the same files vouch for the links.
    same_links = not _links(record) or record.data.digests["train"] == data.digests["train"]
    same_rows = _digests(record.data, tests=True) == _digests(data, tests=True)
    return same_rows and (same_links or record.data.fingerprint == data.fingerprint)


def _rows(record: Record, tests: bool) -> Hashable:
    if not record.data.fingerprint or record.imported:
        return dataset(record)
    return record.settings.task, record.settings.train_rows, _digests(record.data, tests)


def _digests(data: DataRecord, tests: bool) -> Hashable:
    digests = list((data.pair_digests or data.digests).values())  # format 1 has only the second
    return tuple(digests[:2]), frozenset(digests[2:] if tests else ())


def _links(record: Record) -> str:
    """Files with the same pairs may give other links, and those make another model."""
    data, settings = record.data, record.settings
    if not data.fingerprint or data.guidance != "given" or settings.supervision == "none":
        return ""
    return data.digests.get("validation" if settings.train_rows else "train", "")
