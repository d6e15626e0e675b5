"""The process of one job: wait for a free core, train, and report how it goes."""

import os
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import joblib
from filelock import FileLock, Timeout

from agmodel import plugins
from agmodel.errors import InputError
from agmodel.jobs.background import ALIVE, Job, Status
from agmodel.jobs.cores import exit_unless
from agmodel.jobs.runner import POLL_SECONDS, train_all
from agmodel.pretrained.settings import IMPORTED, PretrainedSettings
from agmodel.training.progress import Watcher


def work(job: Job) -> None:
    """Wait for a free core, carry out the job, and report how it ended."""
    with ExitStack() as held:
        while not (cores := _take_cores(job, held)):
            time.sleep(POLL_SECONDS)
        job.report(Status(state="running"))
        plans = job.plans
        watch = _Reporter(job)
        first = plans[0].settings
        try:
            if isinstance(first, PretrainedSettings) and first.task == IMPORTED:
                from agmodel.pretrained.importing import import_model

                import_model(first, plans[0].folder, watch)
            else:
                train_all(plans, cores, watch=watch)
            job.report(Status(state="finished", done=1))
        except InputError as error:
            job.report(Status(state="failed", error=error.message))


def _take_cores(job: Job, held: ExitStack) -> int:
    """Lock as many cores as other jobs leave free, up to one a run, and return how many."""
    taken = 0
    for core in range(joblib.cpu_count()):
        if taken == len(job.spec.plans):
            break
        with suppress(Timeout):
            held.enter_context(FileLock(job.folder.parent / f"core-{core}.lock", timeout=0))
            taken += 1
    return taken


class _Reporter(Watcher):
    """Writes a job's status whenever it has come one per cent further."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.last_reported = "", 0  # a stage and its per cent
        self.first_advances: dict[str, tuple[float, int]] = {}  # by stage: when, and how far

    def progress(self, stage: str, done: int, total: int) -> None:
        percent = 100 * done // total
        if (stage, percent) == self.last_reported:
            return
        left = self._seconds_left(stage, done, total) if percent else None
        self.job.report(Status(state="running", done=done / total, seconds_left=left, stage=stage))
        self.last_reported = stage, percent

    def _seconds_left(self, stage: str, done: int, total: int) -> float | None:
        """Return an estimate from the pace since the first advance, which leaves out start-up."""
        now = time.monotonic()
        began, done_then = self.first_advances.setdefault(stage, (now, done))
        if done <= done_then:
            return None
        return (now - began) / (done - done_then) * (total - done)


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(5)  # the pages come first
    plugins.load(plugins.in_environment())
    own = Job.open(Path(sys.argv[1]))
    with FileLock(own.folder / ALIVE):
        own.report(Status(state="queued"))
        exit_unless(lambda: own.is_listed and not own.is_cancelled)
        work(own)
