import errno
import itertools
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import agmodel

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
INPUTS = Path(__file__).parent / "inputs"
TINY = {"hidden": 16, "embedding": 8, "steps": 12, "evaluations": 3, "probe_up_to": 2}

needs_public_data = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the public data sets are not in ../shared/data"
)

torch.set_num_threads(1)


def train_tiny(out, preset="lookup-guided", **changes):
    return agmodel.train(preset, out=out, progress=False, **TINY | changes)


def train_until_the_disk_is_full(room, out, **options):
    """Whether training got to its end on a disk that takes only `room` writes."""
    writes = itertools.count()

    def fsync(_):
        if next(writes) >= room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        try:
            train_tiny(out, **options)
        except agmodel.InputError as error:
            assert "No space left" in str(error)
            return False
    return True


def write_data(folder, **splits):
    folder.mkdir(parents=True)
    for name, text in splits.items():
        (folder / f"{name}.tsv").write_text(text, encoding="utf-8")
    return folder


@pytest.fixture(autouse=True)
def runs_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("AGMODEL_RUNS", str(tmp_path / "runs"))
    monkeypatch.delenv("AGMODEL_READ_ONLY", raising=False)
    return tmp_path / "runs"


@pytest.fixture
def launches(monkeypatch):
    """The options of each job's process, none of which is really started."""
    made = []
    popen = SimpleNamespace(Popen=lambda _, **options: made.append(options), DEVNULL=None)
    monkeypatch.setattr("agmodel.jobs.background.subprocess", popen)
    return made


@pytest.fixture(scope="session")
def guided():
    return agmodel.load("lookup-guided")


@pytest.fixture(scope="session")
def baseline():
    return agmodel.load("lookup-baseline")


@pytest.fixture(scope="session")
def stopping(tmp_path_factory):
    """A small guided model on lookup that has a stop token, and gets familiar inputs right."""
    recipe = {"hidden": 48, "steps": 300, "batch_size": 32, "learning_rate": 0.01, "evaluations": 1}
    return train_tiny(tmp_path_factory.mktemp("stopping") / "run", stop_token=True, **recipe)


@pytest.fixture(scope="session")
def two_part():
    return agmodel.load("lookup-two-part")


@pytest.fixture(scope="session")
def awkward_run(tmp_path_factory):
    """A run on a user's own data, whose tokens look like markup and formulas."""
    folder = tmp_path_factory.mktemp("awkward")
    tokens = ["**b**", "<i>", "![x](y)", "=SUM(A1)", ":smile:", "猫"]
    rows = "".join(f"{a} {b}\t{b} {a}\t1 0\n" for a in tokens for b in tokens)
    data = write_data(folder / "data", train=rows, test=rows)
    return train_tiny(folder / "runs" / "__odd__", "custom-guided", data=data)


@pytest.fixture(scope="session")
def many_heads(tmp_path_factory):
    """On lookup, with 2 layers of 4 heads, of which 1.0 and 1.1 are guided."""
    network = {"model": "transformer", "layers": 2, "heads": 4, "guided_heads": "0,1"}
    recipe = {"steps": 60, "evaluations": 1, "learning_rate": 0.01, "teacher_forcing": 1}
    recipe |= {"stop_token": True, "cooldown": 0, "guidance_weight": 5}
    return train_tiny(tmp_path_factory.mktemp("heads") / "many", **network | recipe)
