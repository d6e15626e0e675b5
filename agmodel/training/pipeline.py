"""One run from start to finish: claim its folder, read the data, find the guidance, train."""

import json
import shutil
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from agmodel.config import Settings
from agmodel.data.corpus import DataFiles
from agmodel.errors import InputError
from agmodel.runs import disk, format_1
from agmodel.runs import folder as files
from agmodel.runs.dataset_copy import dump_examples
from agmodel.runs.devices import choose_device, device_errors
from agmodel.runs.lock import locked
from agmodel.runs.record import Record
from agmodel.runs.run import Run
from agmodel.tasks.base import Task
from agmodel.training.loop import fit
from agmodel.training.memory import check_memory
from agmodel.training.preparation import (
    describe_data,
    guide_task,
    model_tokenizer,
    new_record,
    read_task,
    reading_notes,
    retokenize_task,
    total_steps,
)
from agmodel.training.progress import DOWNLOADING, GUIDING, SILENT, Watcher


def train(
    settings: Settings,
    folder: Path,
    data: DataFiles | None = None,
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
    watch: Watcher = SILENT,
    preset: str = "",
    guided: tuple[Task, str] | None = None,  # what `guide_task` gives, if it has been found already
) -> Run:
    """A run that replaces another is trained beside it, so the old one is whole until the end."""
    chosen = choose_device(device, settings)
    check_usable(folder)
    with locked(folder):
        files.finish_replacing(folder)
        place, saved = _place(folder, settings, data, resume, overwrite)
        if saved and saved.has_begun:
            record, task = saved.record, saved.task
            for name in () if record.finished else task.split_names:
                saved.split(name)  # checks it against its digest
        else:
            record, task = _begin(place, settings, preset, data, guided, watch)
        if not record.finished:
            record = record.model_copy(update={"device": chosen.type})
            watch.note(f"Training on {chosen.type.upper()}.")
            with device_errors(chosen):
                fit(Run(place, record), task, chosen, watch)
        _tidy(Run.open(place))
        if place != folder:
            files.promote_next(folder)
    return replace(Run.open(folder), device=chosen.type)


def check_same(saved: Record, settings: Settings, data: DataFiles | None, folder: Path) -> None:
    differences = [f"{n} {value}" for n, value in saved.settings.differences(settings).items()]
    if differences:
        raise InputError(f"{folder} was started with other settings: {', '.join(differences)}.")
    if saved.data.fingerprint == (data.fingerprint(settings) if data else ""):
        return
    # Files that were saved anew may hold the same rows.
    task = read_task(settings, data, bool(saved.data.tokenizer.dot_is_marker))
    if saved.data.digests != {name: task.digest(name) for name in task.split_names}:
        raise InputError(f"{folder} was started on other data. Give the same files.")


def check_usable(folder: Path) -> None:
    record = folder / files.RECORD
    foreign = _is_foreign(record) if record.exists() else any(folder.glob("[!.]*"))
    if folder.is_file() or foreign:
        raise InputError(f"{folder} exists and is not a run folder. Choose a new or empty one.")


def _is_foreign(record: Path) -> bool:
    """Other tools write a run.json too. One that is not even JSON is a damaged run's."""
    with suppress(ValueError, TypeError, RecursionError):
        return "format_version" not in json.loads(disk.read(record))
    return False


def _others_in_data(folder: Path) -> list[Path]:
    """What a user has put among a run's kept rows."""
    paths = sorted((folder / files.DATA).glob("[!.]*"))
    try:
        data = files.read_record(folder).data
    except InputError:
        return [path for path in paths if path.suffix != ".jsonl"]
    own = [files.data_path(folder, split) for split in data.digests if data.kept]
    return [path for path in paths if path not in own]


def _place(
    folder: Path, settings: Settings, data: DataFiles | None, resume: bool, overwrite: bool
) -> tuple[Path, Run | None]:
    """Where to train, and the run there to go on with, if any."""
    if not (folder / files.RECORD).exists():
        return folder, None
    if resume:
        place = folder / files.NEXT
        try:
            check_same(files.read_record(place), settings, data, place)
        except InputError:  # no replacement was begun, or not this one
            place = folder
            check_same(files.read_record(place), settings, data, place)
        return place, Run.open(place)
    if not overwrite:
        raise InputError(
            f"{folder} already holds a run. Go on with --resume, replace it with --overwrite, "
            "or choose another --out."
        )
    if others := _others_in_data(folder):
        raise InputError(f"Replacing the run would remove {others[0]}. Move that first.")
    return folder / files.NEXT, None


def _begin(
    place: Path,
    settings: Settings,
    preset: str,
    data: DataFiles | None,
    guided: tuple[Task, str] | None,
    watch: Watcher,
) -> tuple[Record, Task]:
    task = guided[0] if guided else read_task(settings, data)
    tokenizer = model_tokenizer(settings, task, partial(watch.progress, DOWNLOADING))
    retokenized = retokenize_task(settings, task, tokenizer)
    check_memory(settings, retokenized)
    for note in reading_notes(task, retokenized):
        watch.note(note)
    as_read, guidance_source = guided or guide_task(
        settings, task, partial(watch.progress, GUIDING)
    )
    task = retokenized if as_read is task else retokenize_task(settings, as_read, tokenizer)
    steps = total_steps(settings, len(task.split("train")))
    record = new_record(settings, preset, describe_data(task, guidance_source, as_read), steps)
    if place.name == files.NEXT:
        shutil.rmtree(place, ignore_errors=True)
    files.write_record(place, record)
    for name in task.split_names if record.data.kept else ():
        disk.write(files.data_path(place, name), dump_examples(task.split(name)))
    return record, task


def _tidy(run: Run) -> None:
    """Remove what only an unfinished run needs."""
    run.file(files.RESUME).unlink(missing_ok=True)
    if run.settings.weights == "none":
        run.file(files.WEIGHTS).unlink(missing_ok=True)
    if run.file(files.SNAPSHOTS).exists():
        run.file(format_1.TRACES).unlink(missing_ok=True)
    for path in run.path.glob(disk.PARTIAL):
        path.unlink()
    if not run.settings.keep_data:
        kept = [files.data_path(run.path, split) for split in run.record.data.digests]
        for path in [*kept, *run.file(files.DATA).glob(disk.PARTIAL)]:
            path.unlink(missing_ok=True)
        with suppress(OSError):
            run.file(files.DATA).rmdir()
