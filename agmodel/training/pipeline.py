"""One run from start to finish: claim its folder, read the data, find the guidance, train."""

import shutil
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from agmodel import writer
from agmodel.errors import InputError
from agmodel.models.layers import has_bfloat16
from agmodel.runs import folder as files
from agmodel.runs import migration
from agmodel.runs.dataset_copy import dump_examples
from agmodel.runs.devices import choose_device, device_errors
from agmodel.runs.lock import locked
from agmodel.runs.record import DataRecord, Record
from agmodel.runs.run import Run
from agmodel.tasks.base import Task
from agmodel.training.augmentation import augmented_row_count
from agmodel.training.loop import fit
from agmodel.training.memory import check_memory
from agmodel.training.plan import Plan
from agmodel.training.preparation import (
    describe_data,
    epoch_rows,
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
    plan: Plan,
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
    watch: Watcher = SILENT,
) -> Run:
    """Train the planned run, or go on with it, and return it finished.

    A run that replaces another is trained beside it, so the old one is whole until the end.
    """
    folder = plan.folder
    chosen_device = choose_device(device, plan.settings)
    files.check_usable(folder)
    with locked(folder):
        files.finish_replacing(folder)
        place, saved = _training_place(plan, resume, overwrite)
        if saved and saved.has_begun:
            record, task = saved.record, saved.task
            if not record.finished:
                _check_splits(saved)
        else:
            record, task = _begin(place, plan, watch)
        if not record.finished:
            record = _on_device(record, chosen_device, watch)
            with device_errors(chosen_device):
                fit(Run(place, record), task, chosen_device, watch)
        _tidy(Run.open(place))
        if place != folder:
            files.promote_next(folder)
    return replace(Run.open(folder), device=chosen_device.type)


def _check_splits(run: Run) -> None:
    """Refuse to go on with rows that have changed. Reading a split checks it against its digest."""
    for name in run.task.split_names:
        run.split(name)


def _on_device(record: Record, device: torch.device, watch: Watcher) -> Record:
    """Return the record with the device, and the precision that the run began with if possible."""
    watch.note(f"Training on {device.type.upper()}.")
    available = has_bfloat16(device)
    if record.bfloat16 and not available:
        watch.note(
            "This run began with bfloat16, which torch lacks here. It goes on in float32, so its "
            "weights may differ from an unbroken run's."
        )
    began_in_float32 = record.bfloat16 is False
    bfloat16 = available and not began_in_float32
    return record.model_copy(update={"device": device.type, "bfloat16": bfloat16})


def _training_place(plan: Plan, resume: bool, overwrite: bool) -> tuple[Path, Run | None]:
    """Return the folder to train in, and the run there to go on with, if any."""
    folder = plan.folder
    replacement = folder / files.NEXT
    if not (folder / files.RECORD).exists():
        return folder, None
    if resume:
        with suppress(InputError):  # no replacement was begun, or not this one
            plan.check_same(files.read_record(replacement))
            return replacement, Run.open(replacement)
        plan.check_same(files.read_record(folder))
        return folder, Run.open(folder)
    if not overwrite:
        raise InputError(
            f"{folder} already holds a run. Go on with --resume, replace it with --overwrite, "
            "or choose another --out."
        )
    _check_replacing_loses_nothing(plan)
    return replacement, None


def _check_replacing_loses_nothing(plan: Plan) -> None:
    """Refuse to replace a run whose data folder holds a user's file, or the new run's input."""
    if users_files := _users_files_in_data(plan.folder):
        raise InputError(f"Replacing the run would remove {users_files[0]}. Move that first.")
    inputs = plan.files.paths if plan.files else {}
    for path in inputs.values():
        if writer.owning_run(path) == plan.folder.resolve():
            raise InputError(f"Replacing the run would remove {path}, an input. Copy that first.")


def _users_files_in_data(folder: Path) -> list[Path]:
    """Return the files that a user has put among a run's kept rows."""
    paths = sorted((folder / files.DATA).glob("[!.]*"))
    try:
        data = files.read_record(folder).data
    except InputError:
        return [path for path in paths if path.suffix != ".jsonl"]
    if not data.kept:
        return paths
    own = [files.data_path(folder, split) for split in data.digests]
    return [path for path in paths if path not in own]


def _begin(place: Path, plan: Plan, watch: Watcher) -> tuple[Record, Task]:
    """Prepare the data, write a new run's record and rows, and return the record and the task."""
    settings = plan.settings
    task, data = _prepare_data(plan, watch)
    rows = epoch_rows(settings, task)
    record = new_record(settings, plan.preset, data, total_steps(settings, len(rows)))
    if settings.made_up_rows and not augmented_row_count(settings.made_up_rows, rows):
        watch.note("No rows are made up, since the links do not show stems that are copied whole.")
    if place.name == files.NEXT:
        shutil.rmtree(place, ignore_errors=True)
    files.write_record(place, record)
    if data.kept:
        for name in task.split_names:
            writer.write(files.data_path(place, name), dump_examples(task.split(name)))
    return record, task


def _prepare_data(plan: Plan, watch: Watcher) -> tuple[Task, DataRecord]:
    """Return the task with its guidance and in the model's tokens, and its description.

    Memory is checked and the notes are shown before links are learned, which can take long.
    """
    settings = plan.settings
    as_read = plan.guided[0] if plan.guided else read_task(settings, plan.files)
    tokenizer = model_tokenizer(settings, as_read, partial(watch.progress, DOWNLOADING))
    task = retokenize_task(settings, as_read, tokenizer)
    check_memory(settings, task)
    for note in reading_notes(as_read, task):
        watch.note(note)
    report_progress = partial(watch.progress, GUIDING)
    guided, guidance_source = plan.guided or guide_task(settings, as_read, report_progress)
    if guided is not as_read:
        task = retokenize_task(settings, guided, tokenizer)
    return task, describe_data(task, guidance_source, guided)


def _tidy(run: Run) -> None:
    """Remove what only an unfinished run needs."""
    run.file(files.RESUME).unlink(missing_ok=True)
    if run.settings.weights == "none":
        run.file(files.WEIGHTS).unlink(missing_ok=True)
    migration.remove_older_snapshots(run.file(files.SNAPSHOTS))
    for path in run.path.glob(writer.PARTIAL):
        path.unlink()
    if not run.settings.keep_data:
        kept = [files.data_path(run.path, split) for split in run.record.data.digests]
        for path in [*kept, *run.file(files.DATA).glob(writer.PARTIAL)]:
            path.unlink(missing_ok=True)
        with suppress(OSError):
            run.file(files.DATA).rmdir()
