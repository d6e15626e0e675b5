import csv
import io
import json
import shlex
import shutil

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

import agmodel
from agmodel import cli
from agmodel.charts import export
from agmodel.comparison.models import named_models
from agmodel.comparison.report import sentences
from agmodel.comparison.table import Comparison
from agmodel.errors import InputError
from agmodel.training import preparation
from tests.conftest import ROOT, train_tiny, write_data
from tests.ui.test_pages import visit, widget

WORDS = [(a, b) for a in "abcdef" for b in "abcdef"]
MODELS = ["custom-baseline", "custom-guided"]
SMALL = {"hidden": 16, "steps": 30, "evaluations": 1, "learning_rate": 0.02, "probe_up_to": 0}


def rows(words):
    return "".join(f"{a} {b}\t{b.upper()} {a.upper()}\n" for a, b in words)


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder, found = tmp_path_factory.mktemp("compared"), []
    data = write_data(folder / "data", train=rows(WORDS[:30]), **{"a_b|c": rows(WORDS[28:])})
    infer = preparation.with_inferred_guidance
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            preparation, "with_inferred_guidance", lambda *a: found.append(a) or infer(*a)
        )
        options = {"models": MODELS, "seeds": 2, "jobs": 1, "guidance": "diagonal", **SMALL}
        table = agmodel.compare(data, out=folder / "out", progress=False, **options)
    return table, folder / "out", len(found)


def test_compare_finds_the_guidance_once_and_reports_each_model(compared):
    table, _, inferences = compared
    assert inferences == 1
    assert table.model.tolist() == MODELS and set(table.split) == {"a_b|c"}
    for entry in table.itertuples():
        runs = list(map(agmodel.load, entry.runs))
        assert [run.settings.seed for run in runs] == [1, 2]
        scores = [run.evaluate().sequence_accuracy.iloc[-1] for run in runs]
        assert entry.low <= entry.sequence_accuracy == pytest.approx(np.mean(scores))
        traces = [run.predict(" ".join(word)) for run in runs for word in WORDS[28:]]
        stopped = [trace for trace in traces if trace.ending == "stopped"]
        distances = [Levenshtein.distance(trace.output, trace.answer) for trace in traces]
        validated = [run.evaluate().sequence_accuracy.iloc[1] for run in runs]
        assert entry.validation_accuracy == pytest.approx(np.mean(validated))
        assert entry.capped_outputs == len(traces) - len(stopped)
        assert entry.edit_distance == pytest.approx(np.mean(distances))
    assert table.difference[1] == pytest.approx(table.sequence_accuracy.diff()[1])


def test_the_folder_holds_the_tables_figures_and_a_command_that_resumes(compared, capsys):
    table, out, _ = compared
    assert r"a_b\|c" in (out / "table.md").read_text()
    assert r"a\_b$|$c" in (out / "table.tex").read_text()
    saved = csv.DictReader(io.StringIO((out / "table.csv").read_text(encoding="utf-8-sig")))
    assert [float(row["low"]) for row in saved] == pytest.approx(table.low.tolist(), abs=1e-6)
    assert "custom-guided" in (out / "difference-a_b|c.svg").read_text()
    findings = (out / "findings.md").read_text()
    assert "guidance_weight" in findings and "also occurs in training: " in findings
    before = {path: path.stat().st_mtime_ns for path in out.rglob("run.json")}
    cli.main([*shlex.split((out / "command.txt").read_text())[1:], "--json"])
    assert [entry["runs"] for entry in json.loads(capsys.readouterr().out)] == table.runs.tolist()
    assert {path: path.stat().st_mtime_ns for path in before} == before


def test_report_pools_seeds_once_each_and_says_when_there_is_one(compared, capsys):
    table, out, _ = compared
    cli.main(["report", table.runs[1][0], str(out), "--json"])
    entries = json.loads(capsys.readouterr().out)
    assert [(e["model"], len(e["runs"])) for e in entries] == [(MODELS[1], 2), (MODELS[0], 2)]
    assert entries[1]["difference"] == pytest.approx(-table.difference[1])
    cli.main(["report", table.runs[0][0], table.runs[1][0]])
    assert "variation between seeds is unmeasured" in capsys.readouterr().out


def test_runs_on_other_test_rows_are_not_paired(compared, tmp_path):
    data = write_data(tmp_path / "data", train=rows(WORDS[:30]), **{"a_b|c": rows(WORDS[:8])})
    other = train_tiny(tmp_path / "other", "custom-baseline", data=data, steps=1)
    with pytest.raises(InputError, match="different rows"):
        Comparison.of(named_models([agmodel.load(compared[0].runs[0][0]), other]))


def test_a_run_of_format_1_is_reported_and_the_same_scores_settle_nothing(tmp_path):
    old, new = (shutil.copytree(ROOT / "tests" / n, tmp_path / n) for n in ("format_1", "format_2"))
    record = json.loads((new / "run.json").read_text())
    record["settings"]["clip_norm"] = 4
    (new / "run.json").write_text(json.dumps(record))
    comparison = Comparison.of(named_models([agmodel.load(old), agmodel.load(new)]))
    assert comparison.table.sequence_accuracy.tolist() == [1, 1]
    assert ": 0.0 points against" in sentences(comparison, "validation")[0]
    assert comparison.differences().setting.tolist() == ["clip_norm"]


def test_nothing_trains_if_one_model_cannot(tmp_path):
    data = write_data(tmp_path / "data", train=rows(WORDS))
    with pytest.raises(InputError, match="needs guidance"):
        agmodel.compare(data, models=MODELS, out=tmp_path / "out", progress=False)
    assert not (tmp_path / "out").exists()


def again(out, *more):
    words = shlex.split((out / "command.txt").read_text())[1:]
    cli.main([*words[: words.index("--out")], "--out", str(out), *more])


def test_a_users_own_table_is_refused_before_any_training(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    data, paper = write_data(tmp_path / "data", train=rows(WORDS)), tmp_path / "paper"
    paper.mkdir()
    for name in ("table.tex", "accuracy-validation.pdf"):
        (paper / name).write_text("mine")
        with pytest.raises(InputError, match=f"{name} exists.*--overwrite"):
            agmodel.compare(data, models=MODELS[:1], out="~/paper", progress=False)
        assert [(path.name, path.read_text()) for path in paper.iterdir()] == [(name, "mine")]
        (paper / name).unlink()


def test_an_edited_table_is_kept_and_a_second_report_leaves_no_old_figure(compared, tmp_path):
    out = shutil.copytree(compared[1], tmp_path / "out")
    for name in ("table.tex", "accuracy-mine.svg"):
        (out / name).write_text("mine")
    with pytest.raises(SystemExit, match=r"table\.tex exists"):
        again(out)
    again(out, "--overwrite", "--models", MODELS[0])
    figures = {path.name for path in out.glob("*-*.*")}
    assert figures == {"accuracy-a_b|c.svg", "accuracy-a_b|c.pdf", "accuracy-mine.svg"}
    assert "custom-baseline" in (out / "table.tex").read_text()


def test_a_failed_converter_leaves_new_tables_and_no_old_figure(compared, tmp_path, monkeypatch):
    out = shutil.copytree(compared[1], tmp_path / "out")
    (tmp_path / "failing.py").write_text("raise SystemExit(134)")
    monkeypatch.setattr(export, "CONVERTER", tmp_path / "failing.py")
    with pytest.warns(UserWarning, match="no figures. The picture converter failed"):
        again(out, "--models", MODELS[0])
    assert MODELS[1] not in (out / "table.md").read_text() and not list(out.glob("*.svg"))


def test_the_data_folder_can_hold_the_report_but_no_data_file_is_replaced(tmp_path):
    data = write_data(tmp_path / "data", train=rows(WORDS[:30]), test=rows(WORDS[30:]))
    options = {"models": MODELS[:1], "seeds": 1, "jobs": 1, "progress": False, **SMALL}
    (data / "table.csv").write_text("a b,B A\n")
    with pytest.raises(InputError, match=r"would replace .*table\.csv"):
        agmodel.compare(data, out=data, overwrite=True, **options)
    (data / "table.csv").unlink()
    first = agmodel.compare(data, out=data, **options)
    assert list(first.split) == ["test"]
    assert agmodel.compare(data, out=data, **options).equals(first)


def test_report_decodes_on_the_device_that_it_is_given(compared, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    test = compared[1].parent / "data" / "train.tsv"
    with pytest.raises(SystemExit, match="no device 'cuda'"):
        cli.main(["report", str(compared[1]), "--test-file", str(test), "--device", "cuda"])


def test_the_folder_of_an_older_release_resumes(compared, tmp_path):
    out = shutil.copytree(compared[1], tmp_path / "out")
    (out / ".written").unlink()
    (out / "table.tex").write_text("as it was written then")
    again(out, "--models", MODELS[0])
    assert not list(out.glob("difference-*")) and "toprule" in (out / "table.tex").read_text()


def test_a_folder_keeps_its_own_baseline(compared, runs_folder, capsys):
    out = shutil.copytree(compared[1], runs_folder / "out")
    again(out, "--models", *MODELS[::-1])
    capsys.readouterr()
    command = (out / "command.txt").rename(out / "moved.txt")
    cli.main(["report", str(out), "--json"])
    assert [entry["model"] for entry in json.loads(capsys.readouterr().out)] == MODELS[::-1]
    command.rename(out / "command.txt")
    (out / ".comparison.json").unlink()  # an older folder says it only in its command
    cli.main(["report", str(out), "--json"])
    assert [entry["model"] for entry in json.loads(capsys.readouterr().out)] == MODELS[::-1]
    app = visit("compare", runs=[f"my-out/{model}" for model in MODELS])
    assert widget(app.selectbox, "Baseline").value == "my-out/custom-guided"
