"""The process of one job: wait for a free core, train, and report how it goes."""

import os
import sys
import time
from pathlib import Path
from typing import cast

import joblib
from filelock import BaseFileLock, FileLock, Timeout

from agmodel.data.corpus import DataFiles
from agmodel.errors import InputError
from agmodel.jobs.background import ALIVE, CANCEL, Job, Status
from agmodel.pretrained.settings import PretrainedSettings
from agmodel.training.progress import TRAINING, Watcher

REPORT_EVERY = 0.5  # seconds
SETTLING = 1  # seconds of training before its pace is known


class Cancelled(BaseException):
    """Like an interrupt, it is not to be caught as an error on its way out."""


def work(job: Job) -> None:
    with FileLock(job.folder / ALIVE):
        try:
            job.report(Status(state="queued"))
            core = _wait_for_core(job)
            stage = "Loading the model" if job.order.imports else "Reading the data"
            job.report(Status(state="running", stage=stage))
            _train(job)
            core.release()
            job.report(Status(state="finished", done=1))
        except Cancelled:
            job.report(Status(state="cancelled"))
        except InputError as error:
            job.report(Status(state="failed", error=str(error)))


def _wait_for_core(job: Job) -> BaseFileLock:
    while True:
        for core in range(joblib.cpu_count()):
            lock = FileLock(job.folder.parent / f"core-{core}.lock")
            try:
                lock.acquire(timeout=0)
            except Timeout:
                continue
            return lock
        _stop_if_cancelled(job)
        time.sleep(REPORT_EVERY)


def _train(job: Job) -> None:
    from agmodel.pretrained.importing import import_model
    from agmodel.runs.devices import choose_device
    from agmodel.training.pipeline import train

    if job.order.imports:
        languages = cast(PretrainedSettings, job.order.settings).languages
        import_model(job.order.imports, job.run_folder, _Reporter(job, ""), **languages)
        return
    data = DataFiles.of(job.folder / job.order.data if job.order.data else None)
    settings, device = job.order.settings, choose_device("auto", job.order.settings).type
    reporter = _Reporter(job, device)
    train(settings, job.run_folder, data, True, device=device, watch=reporter)


class _Reporter(Watcher):
    def __init__(self, job: Job, device: str) -> None:
        self.job, self.device, self.reported = job, device, 0.0
        self.starts: dict[str, tuple[float, int]] = {}

    def progress(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        began, first = self.starts.setdefault(stage, (now, done))
        if now - self.reported > REPORT_EVERY or done == total:
            _stop_if_cancelled(self.job)
            taken, elapsed = done - first, now - began
            left = elapsed / taken * (total - done) if taken and elapsed > SETTLING else None
            device = self.device if stage == TRAINING else ""
            if stage == TRAINING and done == total:
                stage, left = "Scoring", None
            self.job.report(
                Status(
                    state="running",
                    done=done / total,
                    seconds_left=left,
                    stage=stage,
                    device=device,
                )
            )
            self.reported = now


def _stop_if_cancelled(job: Job) -> None:
    if (job.folder / CANCEL).exists() or not job.is_listed:  # nobody could cancel it then
        raise Cancelled


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(5)  # the pages come first
    work(Job.open(Path(sys.argv[1])))
