import contextlib
import os
import time

import joblib
import pytest
from filelock import FileLock

import agmodel
from agmodel.config import preset
from agmodel.data.uploads import Upload
from agmodel.errors import InputError
from agmodel.jobs import background as jobs
from tests.conftest import TINY

SETTINGS = preset("lookup-guided").changed(**TINY)


def wait_for(job, condition):
    deadline = time.monotonic() + 120
    while not condition(status := job.status()):
        assert time.monotonic() < deadline, status
        time.sleep(0.05)
    return status


def test_a_job_queues_can_be_cancelled_and_resumes(runs_folder):
    with contextlib.ExitStack() as cores:
        for core in range(joblib.cpu_count()):
            cores.enter_context(FileLock(runs_folder / ".jobs" / f"core-{core}.lock"))
        (job,) = jobs.submit([("mine", SETTINGS.changed(steps=500))])
        wait_for(job, lambda status: status.state == "queued")
        time.sleep(1)
        assert job.status().state == "queued"
    wait_for(job, lambda status: status.seconds_left)
    job.cancel()
    assert wait_for(job, lambda status: not status.active).state == "cancelled"
    assert not agmodel.load(job.run_folder).record.finished
    job.start()
    assert wait_for(job, lambda status: not status.active).state == "finished"
    job.dismiss()
    assert jobs.list_jobs() == []
    assert agmodel.load(runs_folder / "mine").record.finished


def test_a_failed_job_shows_its_error_and_so_does_a_killed_one():
    upload = Upload.of(("mine.tsv", b"a\tx\n"), None, [])
    (job,) = jobs.submit([("mine", preset("custom-guided"))], upload)
    assert "needs guidance" in wait_for(job, lambda status: not status.active).error
    job.report(jobs.Status(state="running"))  # all that a killed process leaves behind
    assert "ended before it was done" in wait_for(job, lambda status: not status.active).error


def test_a_read_only_dashboard_starts_no_job(monkeypatch, runs_folder):
    monkeypatch.setenv("AGMODEL_READ_ONLY", "1")
    with pytest.raises(InputError, match="read-only"):
        jobs.submit([("mine", SETTINGS)])
    assert not os.path.exists(runs_folder)
