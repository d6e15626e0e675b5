import contextlib
import json
import os
import time
from pathlib import Path
from types import SimpleNamespace

import joblib
import pytest
from filelock import FileLock

import agmodel
from agmodel.config import preset
from agmodel.data.uploads import Upload
from agmodel.errors import InputError
from agmodel.jobs import background as jobs
from agmodel.training.plan import Plan, over_seeds
from tests.conftest import ROOT, TINY, write_data

SETTINGS = preset("lookup-guided").changed(**TINY)
MINE = Plan(Path("mine"), SETTINGS)


def wait_for(job, condition):
    deadline = time.monotonic() + 120
    while not condition(status := job.status()):
        assert status.active and time.monotonic() < deadline, status
        time.sleep(0.05)
    return status


def test_a_job_queues_can_be_cancelled_and_resumes(runs_folder):
    with contextlib.ExitStack() as cores:
        for core in range(joblib.cpu_count()):
            cores.enter_context(FileLock(runs_folder / ".jobs" / f"core-{core}.lock"))
        settings = SETTINGS.changed(steps=600, evaluations=12)
        job = jobs.submit(over_seeds([Plan(Path("mine"), settings)], 2))
        wait_for(job, lambda status: status.state == "queued")
        time.sleep(1)
        assert job.status().state == "queued"
    status = wait_for(job, lambda status: status.seconds_left)
    assert status.stage == "Training" and 0 < status.done < 1
    job.cancel()
    assert wait_for(job, lambda status: not status.active).state == "cancelled"
    time.sleep(1)  # for its workers to notice
    first, second = map(agmodel.load, job.run_folders)
    assert not first.record.finished and second.settings.seed == 2
    jobs.rename_run(first.path, first.record.id, "renamed")
    jobs.delete_run(second.path, second.record.id)
    ((job, _),) = jobs.list_jobs()
    job.start()
    assert wait_for(job, lambda status: not status.active).state == "finished"
    job.dismiss()
    assert jobs.list_jobs() == []
    assert agmodel.load(runs_folder / "renamed").record.finished
    assert not list(runs_folder.glob("mine*"))


def test_a_failed_job_shows_its_error_and_so_does_a_killed_one():
    upload = Upload.of(("mine.tsv", b"a\tx\n"), None, [])
    job = jobs.submit([Plan(Path("mine"), preset("custom-guided"))], upload)
    assert "needs guidance" in wait_for(job, lambda status: not status.active).error
    job.report(jobs.Status(state="running"))  # all that a killed process leaves behind
    assert "ended before it was done" in wait_for(job, lambda status: not status.active).error


def test_a_read_only_dashboard_starts_no_job(monkeypatch, runs_folder):
    monkeypatch.setenv("AGMODEL_READ_ONLY", "1")
    with pytest.raises(InputError, match="read-only"):
        jobs.submit([MINE])
    assert not os.path.exists(runs_folder)


def test_a_stale_tab_neither_hides_a_job_nor_starts_a_hidden_one(launches):
    job = jobs.submit([MINE])
    job.start()
    job.dismiss()
    assert len(launches) == len(jobs.list_jobs()) == 1
    with pytest.raises(InputError, match="Cancel it first"):
        jobs.delete_run(job.run_folders[0], "")
    job.report(jobs.Status(state="cancelled"))
    for action in (job.dismiss, job.dismiss, job.start, job.cancel):
        action()
    assert len(launches) == 1
    assert not job.folder.exists() and not job.run_folders[0].exists()


def test_what_is_under_way_is_not_started_again(launches):
    first, second = (Upload.of(("mine.tsv", rows), None, []) for rows in (b"a\tx", b"b\tx"))
    started = [bool(jobs.submit([MINE], data)) for data in (first, first, second)]
    assert started == [True, False, True]


def test_on_windows_a_job_gets_its_own_console_and_group(launches, monkeypatch):
    monkeypatch.setattr(jobs, "sys", SimpleNamespace(platform="win32", executable="python"))
    vars(jobs.subprocess).update(CREATE_NEW_PROCESS_GROUP=0x200, CREATE_NO_WINDOW=0x8000000)
    jobs.submit([MINE])
    assert launches[0]["creationflags"] == 0x8000200


def test_starting_a_cancelled_run_again_resumes_it_and_makes_no_second(launches, runs_folder):
    old = jobs.submit(over_seeds([MINE], 2))
    old.report(jobs.Status(state="cancelled"))
    new = jobs.submit([MINE])
    assert new.run_folders == old.run_folders[:1]
    assert [job.run_folders for job, _ in jobs.list_jobs()] == [
        old.run_folders[1:],
        new.run_folders,
    ]
    jobs.submit(over_seeds([MINE], 2))
    old.start()  # from a tab that still shows it
    assert len(launches) == 3 and not old.is_listed
    assert sorted(path.name for path in runs_folder.glob("[!.]*")) == ["mine", "mine-2"]


def test_a_job_of_the_first_release_is_listed_with_its_run(runs_folder):
    settings = json.loads((ROOT / "tests" / "format_1" / "run.json").read_text())["settings"]
    settings |= {"steps": 3, "model": "two-part"}  # with every model's settings, as it wrote them
    folder = runs_folder / ".jobs" / "1-0"
    write_data(folder / "data" / "mine", train="a b\tb a\t1 0\n")
    order = {"run": "mine", "settings": settings, "data": "data/mine", "batch": "1"}
    (folder / "order.json").write_text(json.dumps(order))
    (folder / "status.json").write_text(
        '{"state":"cancelled","done":0.0,"seconds_left":null,"error":""}'
    )
    ((job, status),) = jobs.list_jobs()
    assert status.state == "cancelled" and job.run_folders == [runs_folder / "mine"]
    assert job.plans[0].settings.steps == 3 and job.plans[0].files.name == "mine"
