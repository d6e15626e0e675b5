"""Whatever changes a run folder respects its lock."""

import os
import shutil
import subprocess
import sys

import pytest
from filelock import FileLock, Timeout

import agmodel
from agmodel.errors import InputError
from agmodel.jobs.cluster import bring_home
from agmodel.jobs.runner import train_each
from agmodel.runs import manage
from agmodel.runs.lock import LOCK, locked
from agmodel.training import pipeline
from agmodel.training.plan import Plan
from tests.conftest import ROOT, train_tiny

HOLD = """
import pathlib, sys
from agmodel.runs.lock import locked
with locked(pathlib.Path(sys.argv[1])):
    print(flush=True)
    input()
"""


@pytest.fixture
def mine(awkward_run, runs_folder):
    return shutil.copytree(awkward_run.path, runs_folder / "mine")


def test_rename_and_delete_are_refused_until_the_holder_is_killed(mine):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD, mine], cwd=ROOT, **pipes) as holder:
        holder.stdout.readline()
        for change in (lambda: manage.rename(mine, "other"), lambda: manage.delete(mine)):
            with pytest.raises(InputError, match="in use"):
                change()
        holder.kill()
    manage.delete(manage.rename(mine, "other"))
    assert not list(mine.parent.iterdir())


def test_a_change_meant_for_one_run_spares_the_next_in_its_folder(mine):
    with pytest.raises(InputError, match="another run"):
        manage.delete(mine, "an earlier id")
    with pytest.raises(InputError, match="another run"):
        manage.rename(mine, "other", "an earlier id")
    agmodel.load(mine).verify()


def test_on_windows_a_folder_is_moved_with_no_file_open(mine, monkeypatch):
    def replace(folder, target, real=os.replace):
        try:
            FileLock(folder / LOCK, timeout=0).acquire().lock.release()
        except Timeout:
            raise OSError(32, "A file in it is open") from None
        real(folder, target)

    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(InputError, match="is open"):
        manage.rename(mine, "other")
    monkeypatch.setattr("agmodel.runs.lock.sys", type("sys", (), {"platform": "win32"}))
    manage.delete(manage.rename(mine, "other"))
    assert not list(mine.parent.iterdir())


def test_a_sweep_writes_in_no_folder_that_is_in_use(tmp_path):
    made = train_tiny(tmp_path / "away")
    plan = Plan(tmp_path / "mine", made.settings)
    contents = {path.name: path.read_bytes() for path in made.path.glob("[!.]*")}
    with locked(tmp_path / "mine"):
        (result,) = train_each([plan], 1)
        assert result.status == "failed" and "in use" in result.error
        with pytest.raises(InputError, match="in use"):
            bring_home(plan, contents)
        assert os.listdir(tmp_path / "mine") == [LOCK]
    assert [bring_home(plan, contents).status for _ in "12"] == ["trained", "skipped"]
    assert agmodel.load(tmp_path / "mine").record == made.record


def test_two_commands_at_once_take_folders_of_their_own(monkeypatch, runs_folder):
    taken = []

    def train(plan, *_):
        taken.append(plan.folder.name)
        if len(taken) == 1:  # the second starts before the first has written anything
            agmodel.train("lookup-guided")

    monkeypatch.setattr(pipeline, "train", train)
    agmodel.train("lookup-guided")
    assert taken == ["lookup-guided-seed1", "lookup-guided-seed1-2"]
    assert not list(runs_folder.iterdir())


def test_a_name_that_is_taken_just_after_it_was_chosen_is_passed_over(monkeypatch, mine):
    choices = iter([mine, mine.with_name("mine-2")])
    monkeypatch.setattr(manage, "default_folder", lambda name: next(choices))
    assert manage.new_folder("mine").name == "mine-2"
