"""Run folders of every released format open whole, and unfinished ones resume."""

import itertools
import json
import shutil

import pandas as pd
import pytest
import safetensors.torch
import torch

import agmodel
from agmodel.config import Settings
from agmodel.config.models import TwoPartSettings
from agmodel.config.tasks import LookupSettings
from agmodel.guidance import learned, sources
from agmodel.guidance.sources import diagonal
from agmodel.runs import folder as files
from agmodel.runs.record import FORMAT_VERSION
from agmodel.runs.seeds_to_models import pool
from tests.conftest import ROOT, train_tiny, train_until_the_disk_is_full, write_data

FIXTURES = ROOT / "tests"
SPLITS = "train", "validation"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["format_1", "format_2", "format_3"])
def test_a_folder_opens_whole_and_is_not_rewritten(name, tmp_path):
    folder = shutil.copytree(FIXTURES / name, tmp_path / "renamed")
    before, run = contents(folder), agmodel.load(folder)
    run.verify()
    assert run.predict("a b c").output == ["C", "B", "A"]
    assert run.evaluate().sequence_accuracy.tolist() == [1, 1]
    assert len(run.history) and len(run.snapshots) and len(run.lengths) and len(run.scores)
    assert run.row_results.correct.tolist() == [True] * 3 * (name != "format_1")
    assert run.record.id == agmodel.load(FIXTURES / name).record.id
    assert contents(folder) == before


def test_the_current_format_has_a_fixture():
    record = json.loads((FIXTURES / f"format_{FORMAT_VERSION}" / files.RECORD).read_bytes())
    assert record["format_version"] == FORMAT_VERSION


def test_format_1_keeps_every_setting_that_applies_and_all_its_attention():
    folder = FIXTURES / "format_1"
    run, stored = agmodel.load(folder), json.loads((folder / files.RECORD).read_text())
    applying = {name: value for name, value in run.settings if name in stored["settings"]}
    assert applying.items() <= stored["settings"].items()
    of_others = {*LookupSettings.model_fields, *TwoPartSettings.model_fields}
    assert stored["settings"].keys() - applying.keys() <= of_others - Settings.model_fields.keys()
    traces = json.loads((folder / "traces.json").read_text())
    assert [s.trace.attention for s in run.snapshots] == [t["trace"]["attention"] for t in traces]


def test_an_unfinished_run_of_format_1_resumes_and_ends_as_an_unbroken_one(tmp_path):
    folder = shutil.copytree(FIXTURES / "format_1_unfinished", tmp_path / "old")
    before = agmodel.load(folder)
    recorded = before.snapshots
    assert (before.record.step, before.record.finished) == (10, False)
    words = itertools.product("abc", repeat=3)
    rows = "".join(f"{' '.join(w)}\t{' '.join(w[::-1]).upper()}\t2 1 0\n" for w in words)
    options = {"hidden": 6, "embedding": 4, "steps": 20, "evaluations": 2, "progress": False}
    options["data"] = write_data(tmp_path / "data", train=rows)
    resumed = agmodel.train("custom-two-part", out=folder, resume=True, **options)
    whole = agmodel.train("custom-two-part", out=tmp_path / "new", **options)
    resumed.verify()
    assert (resumed.record.id, resumed.record.best_step) == (before.record.id, 20)
    assert resumed.snapshots[: len(recorded)] == recorded
    assert not (folder / "traces.json").exists()
    weights = [safetensors.torch.load_file(run.path / files.WEIGHTS) for run in (resumed, whole)]
    torch.testing.assert_close(*weights, atol=1e-4, rtol=0)  # it began on another processor


def test_a_run_of_format_1_is_a_seed_of_the_same_model_as_a_new_one(tmp_path):
    old = agmodel.load(FIXTURES / "format_1")
    files_of_old = {f"{name}_file": old.path / "data" / f"{name}.jsonl" for name in SPLITS}
    settings = old.settings.model_dump() | {"seed": 2}
    new = agmodel.train("custom-guided", out=tmp_path, progress=False, **files_of_old | settings)
    assert pool([old, new]) == [[old, new]]


@pytest.mark.parametrize(
    ("preset", "tokens", "models"),
    [("guided", "words", 2), ("guided", "characters", 1), ("baseline", "words", 1)],
)
def test_seeds_guided_by_an_older_aligners_links_are_another_model(
    tmp_path, monkeypatch, preset, tokens, models
):
    monkeypatch.setattr(learned, "learn_links", lambda *_: lambda rows: list(map(diagonal, rows)))
    monkeypatch.setattr(sources, "_learned", {})
    data = write_data(tmp_path / "data", train="red cat\tchat rouge\nred dog\tchien rouge\n")
    options = {"preset": f"custom-{preset}", "data": data, "guidance": "learn", "tokens": tokens}
    old, new = (train_tiny(tmp_path / str(seed), seed=seed, **options) for seed in (1, 2))
    record = json.loads(old.file(files.RECORD).read_text()) | {"format_version": 2}
    del record["data"]["by_association"]
    old.file(files.RECORD).write_text(json.dumps(record))
    assert len(pool([agmodel.load(old.path), new])) == models


def test_a_run_resumes_by_its_own_command_after_its_preset_has_changed(tmp_path):
    as_released = {"stop_token": True, "guidance_weight": 5, "cooldown": 0, "choose_after": 0}
    assert not train_until_the_disk_is_full(12, tmp_path / "run", **as_released)
    resumed = train_tiny(tmp_path / "run", resume=True)
    whole = train_tiny(tmp_path / "whole", **as_released)
    assert resumed.file(files.WEIGHTS).read_bytes() == whole.file(files.WEIGHTS).read_bytes()


def test_an_older_run_without_a_stop_token_has_a_sequence_accuracy(guided, tmp_path):
    folder = shutil.copytree(guided.path, tmp_path / "older")
    for name in files.HISTORY, files.LENGTHS:
        pd.read_csv(folder / name).assign(sequence_accuracy=None).to_csv(folder / name, index=False)
    record = json.loads((folder / files.RECORD).read_text())
    record["format_version"] = 2
    record["scores"] = [score | {"sequence_accuracy": None} for score in record["scores"]]
    (folder / files.RECORD).write_text(json.dumps(record))
    run = agmodel.load(folder)
    for table in (run.scores, run.history, run.lengths):
        assert table.sequence_accuracy.tolist() == table.length_given_accuracy.tolist()
