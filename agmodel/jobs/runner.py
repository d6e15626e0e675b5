"""The one way to train many runs, on this machine's cores or on a Dask cluster."""

import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

from agmodel.config import ReadOptions
from agmodel.errors import InputError, run_name
from agmodel.jobs.cluster import on_cluster
from agmodel.jobs.cores import Result, failure, on_cores
from agmodel.messages import Message
from agmodel.pretrained.download import fetch
from agmodel.pretrained.settings import PretrainedSettings
from agmodel.runs import folder as files
from agmodel.runs.lock import locked
from agmodel.runs.run import Run
from agmodel.tasks import data_settings
from agmodel.tasks.base import Task
from agmodel.training.plan import Plan
from agmodel.training.preparation import guide_task, read_task, reading_notes
from agmodel.training.progress import DOWNLOADING, GUIDING, SILENT, TRAINING, Watcher

POLL_SECONDS = 0.5


def train_each(
    plans: Sequence[Plan],
    jobs: int | None = None,
    scheduler: str | None = None,
    device: str = "auto",
    watch: Watcher = SILENT,
) -> Iterator[Result]:
    """Yield a result for every plan, as each ends. Finished runs are kept, and others resume."""
    if jobs is not None and jobs < 1:
        raise InputError("--jobs must be 1 or more.")
    waiting: dict[Path, Plan] = {}
    with_failures: set[Path] = set()  # folders of runs, whose median is then not known
    for plan in plans:
        try:
            if plan.is_finished():
                yield Result(plan.folder, "skipped")
            else:
                waiting[plan.folder] = plan
        except InputError as error:
            with_failures.add(plan.folder.parent)
            yield failure(plan, error)
    if waiting:
        left = list(waiting.values())
        _fetch_models(left, watch)
        results = on_cluster(left, scheduler, device) if scheduler else on_cores(left, jobs, device)
        with _watching(waiting.values(), watch):
            for result in results:
                del waiting[result.folder]
                if result.status == "failed":
                    with_failures.add(result.folder.parent)
                yield result
    _keep_median_weights([plan for plan in plans if plan.folder.parent not in with_failures])


def train_all(
    plans: Sequence[Plan],
    jobs: int | None = None,
    scheduler: str | None = None,
    device: str = "auto",
    watch: Watcher = SILENT,
) -> list[Run]:
    """Train runs that belong together: they share their guidance, and one failure is an error."""
    results = train_each(list(_with_guidance(plans, watch)), jobs, scheduler, device, watch)
    failed = [result for result in results if result.status == "failed"]
    if failed:
        causes = [Message(f"\n{run_name(result.folder)}: ", result.error) for result in failed[:3]]
        raise InputError(f"{len(failed)} of {len(plans)} runs failed.", *causes)
    return [Run.open(plan.folder) for plan in plans]


def _with_guidance(plans: Sequence[Plan], watch: Watcher) -> Iterator[Plan]:
    """Yield the plans with their inferred links, found once for all that have the same data.

    So bad files and clashing folders are refused here, before anything trains.
    """
    guided: dict[str, tuple[Task, str]] = {}  # by the settings that decide the rows and links
    progress = partial(watch.progress, GUIDING)
    for plan in plans:
        if plan.is_finished() or (_is_started(plan) and Run.open(plan.folder).has_begun):
            yield plan
            continue
        settings = plan.settings
        deciding = {
            *data_settings(settings.task),
            *ReadOptions.model_fields,
            "train_rows",
            "guidance",
        }
        key = settings.model_dump_json(include=deciding)
        if key not in guided:
            task = read_task(settings, plan.files)
            if not guided:  # the notes on the files are shown once
                for note in reading_notes(task):
                    watch.note(note)
            guided[key] = guide_task(settings, task, progress)
        task, _ = guided[key]
        if task.inferred:
            yield replace(plan, guided=guided[key])
        else:
            guide_task(settings, task, progress)  # refuses a model that needs links and has none
            yield plan


def _is_started(plan: Plan) -> bool:
    return (plan.folder / files.RECORD).exists()


def _fetch_models(plans: Sequence[Plan], watch: Watcher) -> None:
    """Download pretrained models once and with progress, before any worker needs them."""
    new = (plan.settings for plan in plans if not _is_started(plan))
    for name in dict.fromkeys(s.pretrained for s in new if isinstance(s, PretrainedSettings)):
        fetch(name, partial(watch.progress, DOWNLOADING))


@contextmanager
def _watching(waiting: Collection[Plan], watch: Watcher) -> Iterator[None]:
    """Report the runs' progress to `watch` while the block lasts.

    The runs train in other processes, so their progress is read from their last saves.
    """
    over = threading.Event()
    count = len(waiting)

    def poll() -> None:
        left = list(waiting)
        done = float(count - len(left))
        for plan in filter(_is_started, left):
            with suppress(InputError):
                record = files.read_record(plan.folder)
                done += record.step / record.total_steps
        watch.progress(TRAINING, int(100 * done / count), 100)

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


def _keep_median_weights(plans: list[Plan]) -> None:
    """Keep the weights of only the most typical run in a folder, for `weights = "median"`."""
    for parent in {plan.folder.parent for plan in plans if plan.weights_if_median}:
        in_folder = [plan for plan in plans if plan.folder.parent == parent]
        runs = {plan.folder: Run.open(plan.folder) for plan in in_folder}
        middle = median(run.test_score for run in runs.values())  # of all, even those not asked
        asked = [runs[plan.folder] for plan in in_folder if plan.weights_if_median]
        candidates = [run for run in asked if run.has_weights]
        candidates.sort(key=lambda run: abs(run.test_score - middle))
        for run in candidates[1:]:
            _drop_weights(run)


def _drop_weights(run: Run) -> None:
    with locked(run.path):
        settings = run.settings.changed(weights="none")
        files.write_record(run.path, run.record.model_copy(update={"settings": settings}))
        run.file(files.WEIGHTS).unlink()
