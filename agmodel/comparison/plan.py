"""Training several models over seeds on the same files, with the guidance found once."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from agmodel.config import Reading, resolve
from agmodel.data.corpus import DataFiles
from agmodel.errors import InputError
from agmodel.jobs.grid import Point
from agmodel.jobs.sweep import fetch_models, sweep
from agmodel.runs import folder as files
from agmodel.runs.run import Run
from agmodel.tasks import data_settings
from agmodel.tasks.base import Task
from agmodel.training.pipeline import check_same
from agmodel.training.preparation import guide_task, read_task, reading_notes
from agmodel.training.progress import GUIDING, Watcher

MOST_SEEDS = 100
POLL_SECONDS = 1


def plan(
    models: Sequence[str | Path], seeds: int, data: dict[str, Any], changes: dict[str, Any]
) -> list[Point]:
    """Seed by seed, so that a comparison that is cut short has covered every model."""
    names = [Path(model).stem for model in models]
    if not names or len(set(names)) < len(names):
        raise InputError("Name one or more models, each once.")
    if not isinstance(seeds, int) or not 1 <= seeds <= MOST_SEEDS:
        raise InputError(f"The number of seeds must be from 1 to {MOST_SEEDS}.")
    chosen = {name: resolve(model, **changes) for name, model in zip(names, models, strict=True)}
    return [
        Point(f"{name}/seed-{seed}", settings.changed(seed=seed), name, data)
        for later in range(seeds)
        for name, settings in chosen.items()
        for seed in [settings.seed + later]
    ]


def train_all(
    points: list[Point],
    out: Path,
    jobs: int | None,
    scheduler: str | None,
    device: str,
    watch: Watcher,
) -> list[Run]:
    """Runs that have finished are kept, and others go on from their last save."""
    fetch_models(points, out, watch)
    points = list(_with_guidance(points, out, watch))
    with _watching(points, out, watch):
        failed = [r for r in sweep(points, out, jobs, scheduler, device) if r.status == "failed"]
    if failed:
        causes = " ".join(f"{result.name}: {result.error}" for result in failed[:3])
        raise InputError(f"{len(failed)} of {len(points)} runs failed. {causes}")
    return [Run.open(out / point.name) for point in points]


def _with_guidance(points: list[Point], out: Path, watch: Watcher) -> Iterator[Point]:
    """Bad files and clashing folders are refused here, before anything trains."""
    found: dict[str, tuple[Task, str]] = {}
    for point in points:
        settings, data, folder = point.settings, DataFiles.of(**point.data), out / point.name
        if (folder / files.RECORD).exists():
            check_same(files.read_record(folder), settings, data, folder)
            if Run.open(folder).has_begun:
                yield point
                continue
        deciding = {*data_settings(settings.task), *Reading.model_fields, "train_rows", "guidance"}
        key = settings.model_dump_json(include=deciding)
        if key not in found:
            task = read_task(settings, data)
            for note in () if found else reading_notes(task):
                watch.note(note)
            found[key] = guide_task(settings, task, partial(watch.progress, GUIDING))
        if not found[key][0].inferred:  # nothing was learned, but this model may need guidance
            guide_task(settings, found[key][0], partial(watch.progress, GUIDING))
        yield replace(point, guided=found[key]) if found[key][0].inferred else point


@contextmanager
def _watching(points: list[Point], out: Path, watch: Watcher) -> Iterator[None]:
    """The runs are in other processes, so their progress is read from their last saves."""
    over = threading.Event()

    def poll() -> None:
        for point in points:
            with suppress(InputError):
                record = files.read_record(out / point.name)
                done = record.total_steps if record.finished else record.step
                watch.progress(point.name, done, record.total_steps)

    def keep_polling() -> None:
        while not over.wait(POLL_SECONDS):
            poll()

    thread = threading.Thread(target=keep_polling, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
        poll()
