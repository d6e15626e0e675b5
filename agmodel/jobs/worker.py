"""The process of one job: wait for a free core, train, and report how it goes."""

import os
import sys
import time
from pathlib import Path

import joblib
from filelock import BaseFileLock, FileLock, Timeout

from agmodel.errors import InputError
from agmodel.jobs.background import ALIVE, CANCEL, Job, Status
from agmodel.runs.folder import Record

REPORT_EVERY = 0.5  # seconds
SETTLING = 1  # seconds of training before its pace is known


class Cancelled(Exception):
    pass


def work(job: Job) -> None:
    with FileLock(job.folder / ALIVE):
        try:
            job.report(Status(state="queued"))
            core = _wait_for_core(job)
            job.report(Status(state="running"))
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
    from agmodel.training.loop import train

    first: tuple[float, int] | None = None
    reported = 0.0

    def watch(record: Record, step: int) -> None:
        nonlocal first, reported
        now = time.monotonic()
        first = first or (now, step)
        if now - reported > REPORT_EVERY:
            _stop_if_cancelled(job)
            taken, total = step - first[1], record.total_steps
            elapsed = now - first[0]
            left = elapsed / taken * (total - step) if taken and elapsed > SETTLING else None
            job.report(Status(state="running", done=step / total, seconds_left=left))
            reported = now

    data = job.folder / job.order.data if job.order.data else None
    train(job.order.settings, job.run_folder, data, resume=True, watch=watch)


def _stop_if_cancelled(job: Job) -> None:
    if (job.folder / CANCEL).exists():
        raise Cancelled


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(5)  # the pages come first
    work(Job.open(Path(sys.argv[1])))
