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
from agmodel.runs.record import Record
from agmodel.runs.run import Run
from agmodel.tasks.base import Task
from agmodel.training.augmentation import rows_to_make_up
from agmodel.training.loop import fit
from agmodel.training.memory import check_memory
from agmodel.training.plan import Plan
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
    plan: Plan,
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
    watch: Watcher = SILENT,
) -> Run:
    """A run that replaces another is trained beside it, so the old one is whole until the end."""
    folder, chosen = plan.folder, choose_device(device, plan.settings)
    files.check_usable(folder)
    with locked(folder):
        files.finish_replacing(folder)
        place, saved = _place(plan, resume, overwrite)
        if saved and saved.has_begun:
            record, task = saved.record, saved.task
            for name in () if record.finished else task.split_names:
                saved.split(name)  # checks it against its digest
        else:
            record, task = _begin(place, plan, watch)
        if not record.finished:
            record = _on_device(record, chosen, watch)
            with device_errors(chosen):
                fit(Run(place, record), task, chosen, watch)
        _tidy(Run.open(place))
        if place != folder:
            files.promote_next(folder)
    return replace(Run.open(folder), device=chosen.type)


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


def _others_in_data(folder: Path) -> list[Path]:
    """What a user has put among a run's kept rows."""
    paths = sorted((folder / files.DATA).glob("[!.]*"))
    try:
        data = files.read_record(folder).data
    except InputError:
        return [path for path in paths if path.suffix != ".jsonl"]
    own = [files.data_path(folder, split) for split in data.digests if data.kept]
    return [path for path in paths if path not in own]


def _place(plan: Plan, resume: bool, overwrite: bool) -> tuple[Path, Run | None]:
    """Where to train, and the run there to go on with, if any."""
    folder = plan.folder
    if not (folder / files.RECORD).exists():
        return folder, None
    if resume:
        with suppress(InputError):  # no replacement was begun, or not this one
            plan.check_same(files.read_record(folder / files.NEXT))
            return folder / files.NEXT, Run.open(folder / files.NEXT)
        plan.check_same(files.read_record(folder))
        return folder, Run.open(folder)
    if not overwrite:
        raise InputError(
            f"{folder} already holds a run. Go on with --resume, replace it with --overwrite, "
            "or choose another --out."
        )
    if others := _others_in_data(folder):
        raise InputError(f"Replacing the run would remove {others[0]}. Move that first.")
    inputs = plan.files.paths if plan.files else {}
    for path in inputs.values():
        if writer.owning_run(path) == folder.resolve():
            raise InputError(f"Replacing the run would remove {path}, an input. Copy that first.")
    return folder / files.NEXT, None


def _begin(place: Path, plan: Plan, watch: Watcher) -> tuple[Record, Task]:
    settings, guiding = plan.settings, partial(watch.progress, GUIDING)
    task = plan.guided[0] if plan.guided else read_task(settings, plan.files)
    tokenizer = model_tokenizer(settings, task, partial(watch.progress, DOWNLOADING))
    retokenized = retokenize_task(settings, task, tokenizer)
    check_memory(settings, retokenized)
    for note in reading_notes(task, retokenized):
        watch.note(note)
    as_read, guidance_source = plan.guided or guide_task(settings, task, guiding)
    task = retokenized if as_read is task else retokenize_task(settings, as_read, tokenizer)
    steps = total_steps(settings, len(task.split("train")))
    record = new_record(settings, plan.preset, describe_data(task, guidance_source, as_read), steps)
    if settings.made_up_rows and not rows_to_make_up(settings.made_up_rows, task.split("train")):
        watch.note("No rows are made up, since the links do not show stems that are copied whole.")
    if place.name == files.NEXT:
        shutil.rmtree(place, ignore_errors=True)
    files.write_record(place, record)
    for name in task.split_names if record.data.kept else ():
        writer.write(files.data_path(place, name), dump_examples(task.split(name)))
    return record, task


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
