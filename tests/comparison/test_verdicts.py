"""The rule for "is it better", on copies of tiny runs whose results are set by the test."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import agmodel
from agmodel import cli
from agmodel.comparison import verdicts
from agmodel.runs.arrays import opened_arrays, write_arrays
from agmodel.runs.catalog import read_catalog
from tests.conftest import train_tiny, write_data
from tests.ui.test_pages import visit, widget, words

TABLES = ["heldout_tables"]


def copy_of(run, folder, right=None, without=(), preset=None, **settings):
    """With other settings, a share of its rows right, or without some arrays of its results."""
    shutil.copytree(run.path, folder)
    record = json.loads((folder / "run.json").read_text())
    record["settings"] |= settings
    record["preset"] = preset or record["preset"]
    (folder / "run.json").write_text(json.dumps(record))
    with opened_arrays(folder / "rows.npz") as (index, stored):
        arrays = {name: stored[name] for name in stored if name not in ("index", *without)}
    if right is not None:
        arrays["correct"] = arrays["row"] % 4 < 4 * right
    write_arrays(folder / "rows.npz", index, **arrays)
    return agmodel.load(folder)


@pytest.fixture(scope="module")
def on_samples(tmp_path_factory):
    folder, tiny = tmp_path_factory.mktemp("samples"), {"steps": 1, "probe_up_to": 0}
    return [train_tiny(folder / str(n), data_seed=n, evaluations=1, **tiny) for n in (1, 2, 3)]


@pytest.fixture
def model(on_samples, runs_folder):
    def make(name, *shares, **settings):
        """Two seeds on each sample, which get that sample's share of the rows right."""
        return [
            copy_of(
                run, runs_folder / name / f"seed-{seed}", right, (), name, seed=seed, **settings
            )
            for number, (run, right) in enumerate(zip(on_samples, shares, strict=False))
            for seed in (2 * number + 1, 2 * number + 2)
        ]

    return make


def test_samples_are_pooled_and_paired(model):
    ours, theirs = model("ours", 0.25, 0.5, 1), model("theirs", 0, 0.25, 0.75, guidance_weight=0)
    assert verdicts.accuracy(ours, TABLES).mean == pytest.approx(7 / 12)
    assert verdicts.accuracy(ours, TABLES).low < verdicts.accuracy(theirs, TABLES).high
    gain = verdicts.difference(ours, theirs, [*TABLES, "new_compositions"])
    assert (gain.mean, gain.verdict) == (pytest.approx(0.25), verdicts.BETTER)
    assert verdicts.difference(theirs, ours, TABLES).verdict == verdicts.WORSE
    assert verdicts.difference(ours, theirs[:2], TABLES).verdict == verdicts.TOO_FEW_SEEDS


def test_a_sample_of_one_side_is_left_out_of_the_difference_and_named(model, runs_folder, capsys):
    model("ours", 0.5, 0.5, 1), model("theirs", 0.5, 0.5, guidance_weight=0)
    cli.main(["report", str(runs_folder / "theirs"), str(runs_folder / "ours"), "--json"])
    printed = capsys.readouterr()
    ours = json.loads(printed.out)[-1]
    assert (len(ours["runs"]), ours["difference"], ours["verdict"]) == (6, 0, "not settled")
    assert "the data seeds that only one of them has: 3." in printed.err


@pytest.mark.parametrize("view", ["length", "rows"])
def test_the_page_pools_every_sample(model, view):
    model("ours", 0.75, 0.75, 1), model("theirs", 0, 0, 0.25, guidance_weight=0)
    app = visit("compare", runs=["my-theirs", "my-ours"], compared_by=view)
    assert "Guidance helps here: +75.0 points" in words(app)


def test_the_page_says_which_runs_have_no_results(model):
    ours, theirs = model("ours", 1, 1), model("theirs", 0, guidance_weight=0, weights="none")
    for run in (*theirs, ours[0]):
        for name in ("rows.npz", "model.safetensors"):
            run.file(name).unlink()
    record = ours[0].file("run.json")
    record.write_text(record.read_text().replace('"float32"', '"none"'))
    app = visit("compare", runs=["my-theirs", "my-ours"])
    assert "theirs (mine) is left out" in app.warning[0].value.replace("\\", "")
    assert "results for these rows: 1 of 4." in words(app)


def test_the_baseline_is_the_unguided_twin_unless_one_is_named(model, runs_folder, capsys):
    def first(*words):
        cli.main(["report", *map(str, words), "--json"])
        return json.loads(capsys.readouterr().out)[0]["model"]

    model("a", 1), model("b", 1, guidance_weight=0, clip_norm=1), model("c", 1, guidance_weight=0)
    assert first(runs_folder) == "c"
    assert first(runs_folder, "--baseline", "a") == "a"
    assert first(runs_folder, "--baseline", runs_folder / "b") == "b"
    assert first(runs_folder / "b", runs_folder) == "b"
    with pytest.raises(SystemExit, match="model 'd'"):
        first(runs_folder, "--baseline", "d")
    app = visit("compare", runs=["my-a", "my-b", "my-c"])
    assert "from c (mine)" in words(app)
    assert "from a (mine)" in words(widget(app.selectbox, "Baseline").set_value("my-a").run())


def test_the_page_opens_on_twins_and_never_on_a_trial_against_a_full_run(runs_folder, tmp_path):
    def train(name, preset, steps):
        train_tiny(runs_folder / name, preset, data=data, steps=steps, evaluations=1)

    def opens_on():
        task = next(group.dataset for group in read_catalog().models if not group.shipped)
        return widget(visit("compare", task=task).multiselect, "Models").value

    data = write_data(tmp_path / "data", train="a\tx\t0\nb\ty\t0\n")
    train("a-trial", "custom-baseline", 1), train("guided", "custom-guided", 5)
    assert opens_on() == ["my-guided"]
    assert "was given 5 steps" in words(visit("compare", runs=["my-a-trial", "my-guided"]))
    train("plain", "custom-baseline", 5)
    assert opens_on() == ["my-plain", "my-guided"]


def test_runs_from_before_sources_were_recorded_give_the_same_interval(on_samples, tmp_path):
    new = copy_of(on_samples[0], tmp_path / "new", 0.5)
    old = copy_of(new, tmp_path / "old", without=("source", "seen", "validated", "capped"))
    assert np.allclose(verdicts.accuracy([old], TABLES), verdicts.accuracy([new], TABLES))


def test_a_verdict_needs_neither_torch_nor_scipy(on_samples):
    code = (
        "import sys, agmodel; from agmodel.comparison import verdicts;"
        f"verdicts.accuracy([agmodel.load(sys.argv[1])], {TABLES});"
        "assert not {'torch', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, on_samples[0].path], check=True)
