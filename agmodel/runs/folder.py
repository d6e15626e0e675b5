"""The files of a run folder, and putting a new run in an old one's place."""

import json
import shutil
from functools import partial
from pathlib import Path
from typing import Any

from agmodel import writer
from agmodel.config import MODELS
from agmodel.errors import InputError, run_name
from agmodel.runs import disk, migration
from agmodel.runs.record import FORMAT_VERSION, Record
from agmodel.tasks import TASKS

RECORD = "run.json"
HISTORY = "history.csv"
SNAPSHOTS = "attention.npz"
LENGTHS = "lengths.csv"
ROW_RESULTS = "rows.npz"
WEIGHTS = "model.safetensors"
RESUME = "resume.safetensors"
DATA = "data"
FILES = writer.RUN_FILES  # listed there, since the writer keeps other output off them

NEXT = ".next"  # a run in training that is to replace the folder's own
READY = ".ready"  # the same once finished, while its files are copied into place
SPENT = ".spent"  # and afterwards, while it is removed


def home(folder: Path) -> Path:
    """Return the folder in which a run's files are whole, even if a replacement was cut short."""
    return folder / READY if (folder / READY).is_dir() else folder


def data_path(folder: Path, split: str) -> Path:
    return folder / DATA / f"{Path(split).name}.jsonl"


def own_files(folder: Path) -> list[Path]:
    """Return the files in a folder that make up its run."""
    paths = [folder / name for name in FILES] + sorted((folder / DATA).glob("*"))
    return [path for path in paths if path.is_file()]


def read_record(folder: Path) -> Record:
    """Return the content of a run's run.json, in the current format whichever it was written in."""
    path = home(folder) / RECORD
    if not path.is_file():
        raise InputError(f"{folder} is not a run folder: it has no {RECORD}.")
    content = disk.read(path)
    try:
        fields = json.loads(content)
        version = fields["format_version"]
        if version > FORMAT_VERSION:
            raise InputError(
                f"The run {run_name(folder)} has format version {version}, and this agmodel reads "
                f"up to {FORMAT_VERSION}. Upgrade agmodel to open it."
            )
        fields = migration.record_fields(fields, partial(data_path, home(folder)))
        _check_defined(folder, fields["settings"], fields.get("plugins", []))
        return Record(**fields)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise disk.damaged(path, error) from None


def check_usable(folder: Path) -> None:
    """Refuse a folder to train in unless it is new, empty or a run.

    Other tools write a run.json too. One that is not even JSON is a damaged run's.
    """
    writer.check_not_part_of_a_run(folder)
    foreign = folder.is_file() or any(folder.glob("[!.]*"))
    if (folder / RECORD).exists():
        try:
            foreign = "format_version" not in json.loads(disk.read(folder / RECORD))
        except (ValueError, TypeError, RecursionError):
            foreign = False
    if foreign:
        raise InputError(f"{folder} exists and is not a run folder. Choose a new or empty one.")


def _check_defined(folder: Path, settings: dict[str, Any], plugins: list[str]) -> None:
    """Refuse a run whose task or model comes from a plugin that is not loaded."""
    origin = " and ".join(f"the plugin {name}" for name in plugins) or "a plugin"
    for kind, defined in ("task", TASKS), ("model", MODELS):
        if kind in settings and settings[kind] not in defined:
            raise InputError(
                f"The run {run_name(folder)} needs the {kind} '{settings[kind]}', which is not "
                f"defined here. It was made with {origin}. "
                "Name plugins in AGMODEL_PLUGINS, or with --plugin. In Python, import them first."
            )


def write_record(folder: Path, record: Record) -> None:
    writer.write(folder / RECORD, record.model_dump_json(indent=1) + "\n")


def promote_next(folder: Path) -> None:
    """Make the finished run in NEXT the folder's own. One rename decides it."""
    writer.replace(folder / NEXT, folder / READY)
    finish_replacing(folder)


def finish_replacing(folder: Path) -> None:
    """Copy the run in READY over the folder's own. Whatever else a user keeps there stays."""
    ready = folder / READY
    if not ready.is_dir():
        return
    for name in FILES[1:]:
        (folder / name).unlink(missing_ok=True)
    shutil.rmtree(folder / DATA, ignore_errors=True)
    for path in own_files(ready):
        writer.write(folder / path.relative_to(ready), path.read_bytes())
    shutil.rmtree(folder / SPENT, ignore_errors=True)
    writer.replace(ready, folder / SPENT)
    shutil.rmtree(folder / SPENT, ignore_errors=True)
