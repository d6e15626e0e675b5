"""A day's training is not lost to an overwrite, a second command, a device or the platform."""

import contextlib
import errno
import itertools
import os
import shutil
import subprocess
import sys

import pytest
import torch

import agmodel
from agmodel import writer
from agmodel.config import preset
from agmodel.errors import InputError
from agmodel.runs import folder as files
from agmodel.runs.devices import choose_device
from agmodel.training import loop
from tests.conftest import ROOT, train_tiny, train_until_the_disk_is_full, write_data

ROWS = "a b\tb a\t1 0\nb a\ta b\t1 0\n"


@pytest.fixture
def options(tmp_path):
    data = write_data(tmp_path / "data", train=ROWS)
    return {"preset": "custom-guided", "data": data, "steps": 2, "evaluations": 1}


def test_an_overwrite_cut_short_at_any_write_leaves_one_whole_run(tmp_path, options):
    old = train_tiny(tmp_path / "old", **options)
    (old.path / "notes.txt").write_text("mine")
    options |= {"seed": 2, "hidden": 4, "overwrite": True}
    answers = {1: old.predict("a b"), 2: train_tiny(tmp_path / "new", **options).predict("a b")}
    found = []
    for room in itertools.count():
        folder = shutil.copytree(old.path, tmp_path / str(room))
        if train_until_the_disk_is_full(room, folder, **options):
            break
        run = agmodel.load(folder)
        run.verify()
        assert run.record.finished and run.predict("a b") == answers[run.settings.seed]
        found.append(run.settings.seed)
        assert train_tiny(folder, resume=room > 0, **options).predict("a b") == answers[2]
        assert (folder / "notes.txt").read_text() == "mine"
        assert not [path for path in folder.glob(".*") if path.is_dir()]
    assert found == sorted(found) and set(found) == {1, 2}


def test_a_second_writer_is_refused_and_a_dead_one_keeps_no_lock(tmp_path, options):
    hold = (
        "import pathlib, sys; from agmodel.runs.lock import locked\n"
        "with locked(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    )
    command, pipe = [sys.executable, "-c", hold, tmp_path / "run"], subprocess.PIPE
    with subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe) as holder:
        holder.stdout.readline()
        for flags in ({}, {"resume": True}, {"overwrite": True}):
            with pytest.raises(InputError, match="in use"):
                train_tiny(tmp_path / "run", **options, **flags)
        holder.kill()
    assert train_tiny(tmp_path / "run", **options).record.finished


def test_rows_of_a_thousand_tokens_give_an_ordinary_run(tmp_path, options):
    (options["data"] / "test.tsv").write_text(f"{'a b ' * 500}\t{'b a ' * 500}\n" * 4)
    options |= {"steps": 3, "evaluations": 3, "hidden": 4, "stop_token": False}
    run = train_tiny(tmp_path / "run", **options)
    run.verify()
    assert sum(len(s.trace.attention) * len(s.trace.source) for s in run.snapshots) <= 2**21
    assert (run.record.best_step, "test") in {(s.step, s.split) for s in run.snapshots}


@pytest.mark.parametrize("name", [files.HISTORY, files.LENGTHS])
def test_a_table_that_is_cut_short_anywhere_is_noticed(awkward_run, tmp_path, name):
    folder = shutil.copytree(awkward_run.path, tmp_path / "run")
    whole = (folder / name).read_bytes()
    line_ends = [place + 1 for place, byte in enumerate(whole[:-1]) if byte == ord("\n")]
    for size in [*line_ends, len(whole) - 2]:
        (folder / name).write_bytes(whole[:size])
        with pytest.raises(InputError, match=f"damaged. {name}"):
            agmodel.load(folder).verify()


@pytest.mark.parametrize(("platform", "written"), [("win32", "new"), ("linux", "old")])
def test_on_windows_a_write_waits_for_a_reader(tmp_path, monkeypatch, platform, written):
    (tmp_path / "file").write_text("old")
    attempts, replace = itertools.count(), os.replace

    def busy(new, old):
        if next(attempts) < 2:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(new, old)

    with monkeypatch.context() as patch, contextlib.suppress(InputError):
        patch.setattr(os, "replace", busy)
        patch.setattr(sys, "platform", platform)
        writer.write(tmp_path / "file", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == [written]


@pytest.mark.parametrize(("cuda", "large"), [(True, "cuda"), (False, "cpu")])
def test_auto_takes_cuda_for_a_large_model_only_and_never_mps(monkeypatch, cuda, large):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.mps, "is_available", lambda: True)
    sizes = None, preset("lookup-two-part"), preset("rewriting-guided").changed(batch_size=128)
    assert [choose_device("auto", settings).type for settings in sizes] == ["cpu", "cpu", large]
    assert choose_device("mps").type == "mps"


def test_a_device_that_fails_is_not_a_damaged_run(awkward_run, monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.nn.Module, "to", full)
    with pytest.raises(InputError, match=r"^The device cuda failed: CUDA out of memory"):
        agmodel.load(awkward_run.path, "cuda").predict("<i> 猫")


def test_a_devices_random_state_depends_on_the_step_alone_and_is_put_back(monkeypatch):
    states, cuda = ["the caller's"], torch.device("cuda")
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda device: states[-1])
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda state, device: states.append(state))
    monkeypatch.setattr(torch.cuda, "manual_seed", states.append)
    for steps in ([1, 2], [2]):  # unbroken, and resumed
        with loop.own_torch_state(preset("lookup-guided"), cuda):
            for step in steps:
                loop._seed(step, cuda)
    _, first, second, after, resumed, _ = states
    assert first != second == resumed and after == "the caller's"
