"""Accuracy by length comes from one split."""

import json
import shutil

import pytest

import agmodel
from agmodel.analysis import lengths
from agmodel.analysis.tables import recorded_lengths
from agmodel.inference.metrics import outcomes
from agmodel.runs.catalog import ModelRuns, read_catalog
from benchmarks.record_lengths import record_lengths
from tests.conftest import train_tiny, write_data

PAIRS = [f"{a} {b}" for a in "abcd" for b in "abcd"]


@pytest.fixture(scope="module")
def copier(tmp_path_factory):
    """It is right on validation, and wrong on a test whose sources are as long."""
    folder = tmp_path_factory.mktemp("copier")
    copies = "".join(f"{pair}\t{pair}\t0 1\n" for pair in PAIRS)
    test = "".join(f"{pair}\t{pair} z\t0 1 1\n" for pair in PAIRS[:12])
    data = write_data(folder / "data", train=copies, validation=copies, test=test)
    recipe = {"steps": 60, "evaluations": 1, "hidden": 32, "learning_rate": 0.02}
    run = train_tiny(folder / "run", "custom-guided", data=data, **recipe)
    assert run.scores.query("name == 'validation'").sequence_accuracy.min() > 0.5
    return run


def points(table):
    return table[["length", "examples", "sequence_accuracy"]].to_numpy().tolist()


def alone(run):
    return ModelRuns("copier", (run,), False)


def test_validation_is_not_pooled_with_the_test(copier):
    assert points(copier.unsteered(copier.lengths)) == [[2, 12, 0]]
    assert points(lengths.by_length(alone(copier), (2,), False)) == [[2, 12, 0]]
    assert points(lengths.from_row_results(alone(copier), "test")) == [[2, 12, 0]]
    assert not lengths.pending(copier, [2], True)


def test_what_an_older_run_pooled_is_decoded_again_and_can_be_recorded(copier, tmp_path):
    folder = shutil.copytree(copier.path, tmp_path / "older")
    record = json.loads((folder / "run.json").read_text())
    del record["probed_splits"]
    record["format_version"] = 2
    (folder / "run.json").write_text(json.dumps(record))
    copier.lengths.assign(examples=28, sequence_accuracy=0.57).to_csv(
        folder / "lengths.csv", index=False
    )
    older = agmodel.load(folder)
    assert lengths.pending(older, [2], False) == {2}
    assert points(lengths.by_length(alone(older), (2,), False)) == [[2, 12, 0]]
    assert not lengths.pending(older, [2], False)

    assert record_lengths(older) == [2]
    mended = agmodel.load(folder)
    assert mended.lengths.equals(copier.lengths) and not lengths.pending(mended, [2], True)


def test_lengths_recorded_later_change_no_other_page(copier, tmp_path):
    folder = shutil.copytree(copier.path, tmp_path / "run")
    copier.lengths.assign(length=[2, 500]).to_csv(folder / "lengths.csv", index=False)
    assert recorded_lengths([alone(agmodel.load(folder))]).length.tolist() == [2]


def test_scans_length_split_keeps_its_short_lengths_and_its_record():
    (model,) = read_catalog().shipped("scan-length-guided")
    task = model.first.task
    assert (task.lengths()[0], task.probed_splits) == (2, ("validation", "test"))
    assert not lengths.pending(model.first, task.lengths(), True)


@pytest.mark.parametrize("length", [2, 3, 4])
def test_with_the_oracle_the_input_on_show_goes_as_most_do(baseline, length):
    outcomes = lengths.outcomes_at(baseline, length, True)
    right = [outcome.correct for outcome in outcomes.values()]
    shown = outcomes[lengths.default_input(baseline, length, True)]
    assert right.count(shown.correct) >= len(right) / 2


def test_a_long_point_opens_an_input_without_decoding_them_all(baseline, monkeypatch):
    decoded = []

    def counting(predictor, examples, steering):
        decoded.extend(examples)
        return outcomes(predictor, examples, steering)

    monkeypatch.setattr("agmodel.inference.lengths.outcomes", counting)
    assert lengths.default_input(baseline, 20, True) in lengths.inputs_at(baseline, 20)
    assert len(decoded) == 2 * lengths.FEW


def test_every_shipped_model_has_recorded_every_reach():
    runs = [model.first for model in read_catalog().models if model.shipped]
    probed = [run for run in runs if run.has_weights and run.has_rows]
    waiting = [run.path for run in probed if lengths.pending(run, run.task.lengths(), True)]
    assert probed and not waiting, "run python -m benchmarks.record_lengths checkpoints"
