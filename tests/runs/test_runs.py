import io
import json
import shutil
import zipfile

import pytest

import agmodel
from agmodel import paths
from agmodel.config import presets
from agmodel.errors import InputError
from agmodel.inference.metrics import outcomes, score
from agmodel.jobs.grid import read_grid
from agmodel.runs import archives, manage
from agmodel.runs import folder as files
from agmodel.runs.catalog import read_catalog
from agmodel.steering import Steering
from tests.conftest import ROOT, SHARED, needs_public_data, train_tiny, write_data

SAMPLE = 200  # rows
WITH_WEIGHTS = [
    name
    for name in presets()
    if not name.startswith("custom") and not name.endswith(("-paper", "-stack"))
]


def edit_record(folder, change):
    record = json.loads((folder / files.RECORD).read_text(encoding="utf-8"))
    change(record)
    (folder / files.RECORD).write_text(json.dumps(record), encoding="utf-8")


@pytest.fixture
def copied(awkward_run, runs_folder):
    return shutil.copytree(awkward_run.path, runs_folder / "copy")


def test_a_copied_run_gives_the_same_outputs(awkward_run, copied):
    run = agmodel.load(copied)
    assert run.predict("<i> 猫") == awkward_run.predict("<i> 猫")
    recorded = run.scores[~run.scores.oracle]
    assert run.evaluate().token_accuracy.tolist() == pytest.approx(recorded.token_accuracy.tolist())


@pytest.mark.parametrize("name", WITH_WEIGHTS)
def test_shipped_weights_reproduce_their_recorded_scores(name):
    run = agmodel.load(name)
    assert run.settings == presets()[name].changed(weights="float16", seed=run.settings.seed)

    steering = run.steering(Steering())
    for recorded in run.record.scores:
        if recorded.name == "train" or recorded.oracle != run.needs_oracle:
            continue
        rows = run.split(recorded.name)
        # Another processor may round a few near ties the other way.
        if len(rows) <= SAMPLE:
            measured = score(run.predictor, rows, steering)
            assert measured == pytest.approx(recorded.model_dump(include=set(measured)), abs=0.006)
        else:  # the score follows from the recorded rows, and a sample of those is decoded
            right = run.row_results.query("split == @recorded.name").correct
            assert right.mean() == pytest.approx(recorded.sequence_accuracy, abs=1e-4)
            stride = len(rows) // SAMPLE
            decoded = outcomes(run.predictor, rows[::stride], steering)
            assert (right.iloc[::stride] != [outcome.correct for outcome in decoded]).sum() <= 2


def test_every_shipped_run_comes_from_an_experiment_file():
    planned = {
        p.folder: p for spec in (ROOT / "experiments").glob("*.toml") for p in read_grid(spec)
    }
    runs = [run for group in read_catalog().models for run in group.runs]
    assert len(runs) > 100
    for run in runs:
        point = planned[run.path.relative_to(paths.CHECKPOINTS)]
        dropped = {"weights"} if point.weights_if_median else set()
        assert point.settings.differences(run.settings).keys() <= dropped
        assert run.has_weights == (run.settings.weights != "none")
        run.verify()
    assert sum(path.stat().st_size for path in paths.CHECKPOINTS.rglob("*")) < 65 * 10**6


@needs_public_data
def test_shipped_rewriting_does_well_on_the_authors_file():
    scores = agmodel.load("rewriting-guided").evaluate(SHARED / "rewriting" / "standard.tsv")
    assert scores.sequence_accuracy[0] >= 0.97


@pytest.mark.parametrize(
    "name", [files.RECORD, files.HISTORY, files.SNAPSHOTS, files.LENGTHS, files.WEIGHTS]
)
def test_a_damaged_run_is_reported_by_name(copied, name):
    (copied / name).write_bytes(b'{"cut": "sho')
    catalog = read_catalog()
    assert [p.message.startswith(f"The run copy is damaged. {name}") for p in catalog.problems] == [
        True
    ]
    assert all(group.shipped for group in catalog.models)


def test_missing_parts_count_as_damage(copied):
    shutil.rmtree(copied / files.DATA)
    assert "copy is damaged. data" in read_catalog().problems[0].message
    (copied / files.HISTORY).write_text(",".join(agmodel.load(copied).history.columns) + "\n")
    assert "copy is damaged. history.csv" in read_catalog().problems[0].message


def test_only_runs_that_are_alike_are_grouped(runs_folder, tmp_path):
    for name, changes in {
        "a/seed-1": {},
        "a/seed-2": {"seed": 2},
        "b/seed-1": {},
        "b/seed-2": {"hidden": 4},
    }.items():
        train_tiny(runs_folder / name, evaluations=1, **changes)
    for name, tests in {"c": {}, "d": {"test": "a\tx\n"}}.items():
        data = write_data(tmp_path / name, train="a\tx\n", **tests)
        train_tiny(runs_folder / name, "custom-baseline", data=data, evaluations=1)
    groups = {group.name: group for group in read_catalog().models if not group.shipped}
    assert {name: len(g.runs) for name, g in groups.items()} == {
        "a": 2,  # b/seed-1 repeats a/seed-1
        "b/seed-2": 1,
        "c": 1,
        "d": 1,
    }
    assert groups["c"].dataset != groups["d"].dataset


def test_runs_are_pooled_by_what_they_store_whatever_their_names(runs_folder):
    runs = {"x": {}, "y": {"seed": 2}, "again": {}, "bits": {"bits": 4}, "few": {"train_rows": 99}}
    for name, changes in runs.items():
        train_tiny(runs_folder / name, evaluations=1, steps=1, **changes)
    groups = {group.name: group for group in read_catalog().models if not group.shipped}
    assert {name: (len(g.runs), g.dataset) for name, g in groups.items()} == {
        "again": (2, "lookup"),  # x repeats a seed, which counts once
        "bits": (1, "lookup-bits-4"),
        "few": (1, "lookup-train-rows-99"),
    }
    assert groups["again"].called("my-y").first.settings.seed == 2


def test_a_run_without_its_rows_takes_them_back_from_their_files(tmp_path):
    rows = {"train": "ab\tbax\tX\nba\taby\tY\n", "dev": "aa\taax\tX\n", "other": "b\tb\tY\n"}
    data = write_data(tmp_path / "data", **rows)
    options = {"train_file": data / "train.tsv", "validation_file": data / "dev.tsv"}
    options |= {"features_column": 3, "tokens": "characters", "guidance": "diagonal"}
    kept = train_tiny(tmp_path / "kept", "custom-guided", **options)
    bare = train_tiny(tmp_path / "bare", "custom-guided", keep_data=False, **options)
    bare.verify()
    assert not bare.has_rows and not (bare.path / files.DATA).exists()
    assert bare.predict("aa", features="X").text == kept.predict("aa", features="X").text
    assert bare.row_results.equals(kept.row_results)
    right = int(kept.predict("aa", features="X").correct)
    assert bare.feature_results.to_numpy().tolist() == [["validation", "[X]", 1, right]]
    with pytest.raises(InputError, match="does not hold its rows"):
        bare.split("validation")
    with pytest.raises(InputError, match=r"other\.tsv is not a file that bare was made with"):
        bare.with_files(data / "other.tsv")
    uploaded = bare.with_files(data / "dev.tsv").predict("aa", features="X", oracle=True)
    assert uploaded == kept.predict("aa", features="X", oracle=True) and uploaded.inferred


def test_a_newer_format_is_reported_by_name(copied):
    edit_record(copied, lambda record: record.update(format_version=4, settings="anything"))
    with pytest.raises(InputError, match="copy has format version 4"):
        agmodel.load(copied)


def test_changed_built_in_data_is_noticed(tmp_path):
    folder = train_tiny(tmp_path / "run").path
    edit_record(folder, lambda record: record["settings"].update(data_seed=2))
    with pytest.raises(InputError, match="not the data"):
        agmodel.load(folder).evaluate()


def test_rename_download_and_delete(copied, tmp_path):
    renamed = manage.rename(copied, "second try")
    zipfile.ZipFile(io.BytesIO(archives.as_zip(renamed))).extractall(tmp_path / "unpacked")
    manage.delete(renamed)
    assert not renamed.exists()
    assert agmodel.load(tmp_path / "unpacked" / "second try").predict("<i> 猫").answer == [
        "猫",
        "<i>",
    ]


def test_nothing_outside_the_runs_folder_is_changed(copied, awkward_run, monkeypatch):
    for name in ("../out", "/tmp/out", "..", "a\\b", "", "copy"):
        with pytest.raises(InputError):
            manage.rename(copied, name)
    with pytest.raises(InputError, match="not one of your runs"):
        manage.delete(awkward_run.path)
    monkeypatch.setenv("AGMODEL_READ_ONLY", "1")
    with pytest.raises(InputError, match="read-only"):
        manage.delete(copied)
