"""What a run was trained on and how, told from what it stores and never from its folder's name."""

from collections.abc import Hashable, Sequence
from typing import Any

from agmodel.config import ReadOptions, Settings, presets
from agmodel.config.settings import applicable, own_settings
from agmodel.runs.record import DataRecord, Record

OF_ONE_RUN = {"seed", "data_seed", "weights", "keep_data", "keep_examples"}
OF_READING = set(ReadOptions.model_fields)  # these tell only through the rows that they give
OF_SUPERVISION = {"guidance", "guidance_weight", "guidance_share", "guidance_noise", "forced_share"}


def data_changes(record: Record) -> dict[str, Any]:
    """Return the settings that make a run's rows differ from its task's or its files' default."""
    settings = record.settings
    default = presets().get(f"{settings.task}-guided") or applicable({"task": settings.task})
    names = [*own_settings(settings.task), "train_rows", *ReadOptions.model_fields]
    values = {name: getattr(settings, name) for name in names}
    return {name: value for name, value in values.items() if value != getattr(default, name)}


def dataset(record: Record) -> str:
    """Return a name for a run's task, files and data settings, fit for a URL."""
    changes = [f"{name}-{value}".replace("_", "-") for name, value in data_changes(record).items()]
    return "-".join(filter(None, [record.settings.task, record.data.fingerprint, *changes]))


def datasets(records: Sequence[Record], tests: bool = True) -> list[str]:
    """Return a name for each run's data. Runs on the same data share the first one's `dataset`.

    Data is the same if the rows are, as in files that were renamed or saved anew. It is also the
    same if the files are, though the data seed may draw other rows from them. Without `tests`, only
    the training and validation rows are compared.
    """
    names: dict[Hashable, str] = {}
    own_names = [dataset(record) for record in records]
    for record, own_name in zip(records, own_names, strict=True):
        rows = rows_key(record, tests)
        name = names.get(own_name) or names.get(rows, own_name)
        names.setdefault(own_name, name)
        names.setdefault(rows, name)
    return [names[own_name] for own_name in own_names]


def rows_key(record: Record, tests: bool) -> Hashable:
    """Return a key that runs share when they have the same rows, or generate them alike."""
    if not record.data.fingerprint or record.imported:
        return dataset(record)
    return record.settings.task, record.settings.train_rows, _pair_digests(record.data, tests)


def links_origin(record: Record) -> str:
    """Return what made a run's links. Older runs learned other links between the same words."""
    if record.data.by_association and record.settings.supervision != "none":
        return "learn, by word association"
    return record.data.guidance


def file_links_digest(record: Record) -> str:
    """Return a digest of the files' links that a run was guided by, or "" if there were none."""
    data, settings = record.data, record.settings
    if not data.fingerprint or data.guidance != "given" or settings.supervision == "none":
        return ""
    # With train_rows, each data seed draws other training rows from the same files.
    return data.digests.get("validation" if settings.train_rows else "train", "")


def same_network(first: Record, second: Record) -> bool:
    """Return whether two runs share their data, network and recipe, but perhaps not guidance."""
    differences = first.settings.differences(second.settings).keys()
    ours, theirs = datasets([first, second], tests=False)
    same_start = first.data.tokenizer.revision == second.data.tokenizer.revision
    return ours == theirs and same_start and differences <= OF_ONE_RUN | OF_READING | OF_SUPERVISION


def repeats(record: Record, settings: Settings, data: DataRecord) -> bool:
    """Return whether training with these settings on this data would give that run again."""
    if record.settings.differences(settings).keys() - OF_READING:
        return False
    same_files = record.data.fingerprint == data.fingerprint
    if not (record.data.fingerprint and data.fingerprint):
        return same_files
    same_rows = _pair_digests(record.data, tests=True) == _pair_digests(data, tests=True)
    same_links = (
        not file_links_digest(record) or record.data.digests["train"] == data.digests["train"]
    )
    # Rows in subwords have new links, so for those only the same files vouch for the links.
    return same_rows and (same_links or same_files)


def _pair_digests(data: DataRecord, tests: bool) -> tuple[str, ...]:
    """Return the digests of training and validation, and then the tests' in a fixed order."""
    digests = list(data.pair_digests.values())
    test_digests = sorted(set(digests[2:])) if tests else []
    return (*digests[:2], *test_digests)
