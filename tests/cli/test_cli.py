import json
import shutil
import subprocess
import sys

import pytest

import agmodel
from agmodel import cli
from tests.conftest import INPUTS, ROOT

TINY = ["--hidden", "8", "--epochs", "1", "--evaluations", "1", "--probe-up-to", "0"]


@pytest.fixture
def run(capsys):
    def run(*arguments):
        cli.main([str(argument) for argument in arguments])
        return capsys.readouterr().out

    return run


def test_data_train_evaluate_predict(run, tmp_path):
    data, out = tmp_path / "data", tmp_path / "run"
    assert "232 rows" in run("data", "lookup", "--out", data, "--seed", 5)
    assert "heldout_tables" in run("train", "lookup-guided", "--data", data, "--out", out, *TINY)
    assert len(json.loads(run("evaluate", out, "--json"))) == 6
    (entry,) = json.loads(run("evaluate", out, data / "heldout_tables.tsv", "--oracle", "--json"))
    assert (entry["name"], entry["examples"], entry["attention_accuracy"]) == (
        "heldout_tables",
        192,
        1,
    )
    assert json.loads(run("predict", out, "000 t1 t2 t3", "--json"))["answer"][0] == "000"


def test_predict(run):
    trace = json.loads(run("predict", "lookup-guided", "000 t1 t2", "--json"))
    assert trace["source"] == ["000", "t1", "t2", "<end>"]
    assert (len(trace["output"]), len(trace["attention"])) == (3, 3)
    assert run("predict", "lookup-guided", "000 t1 t2").startswith(" ".join(trace["output"]))


@pytest.mark.parametrize(
    "text", ["-ing a", "-ing", "-h a", "-- a", "--x a", "-5 a", "-5", "-", "~"]
)
def test_an_input_may_start_with_a_dash(run, text, monkeypatch):
    monkeypatch.setattr("agmodel.runs.run.typed_example", lambda _, *typed: sys.exit(repr(typed)))
    with pytest.raises(SystemExit) as given:
        run("predict", "lookup-guided", text, "--json", "--features", "-x")
    assert str(given.value) == repr((text, "-x"))


def test_files_as_published(run, tmp_path):
    (tmp_path / "de-train").write_text("Haus\tHäuser\tN;PL\nab\tgab ab\tV\n", encoding="utf-8")
    (tmp_path / "de-test").write_text("Haus\tHaus\tN\n", encoding="utf-8")
    reading = ["--features-column", 3, "--tokens", "characters"]
    assert "source: [N] [PL] H a u s" in run("check", tmp_path / "de-train", *reading)
    named = ["--train-file", tmp_path / "de-train", "--test-file", tmp_path / "de-test"]
    out = tmp_path / "run"
    assert "de-test" in run("train", "custom-baseline", *named, *reading, "--out", out, *TINY)
    assert json.loads(run("evaluate", out, tmp_path / "de-train", "--json"))[0]["examples"] == 2
    trace = json.loads(run("predict", out, "Haus", "--features", "N;PL", "--beam", 2, "--json"))
    assert (trace["source"][:3], "".join(trace["answer"])) == (["[N]", "[PL]", "H"], "Häuser")
    assert trace["text"] == "".join(trace["output"])
    for features, message in (("", "needs features"), ("N;DU", r"'\[DU]' is not a feature")):
        with pytest.raises(SystemExit, match=message):
            run("predict", out, "aus", "--features", features)


def test_check(run):
    assert json.loads(run("check", INPUTS / "one-row-unguided.tsv", "--json"))["guided"] == 4
    assert "**b**" in run("check", INPUTS / "awkward-tokens.tsv")


def test_a_config_file_with_flags_on_top(run, tmp_path):
    (tmp_path / "mine.toml").write_text('preset = "lookup-guided"\ncell = "lstm"\nhidden = 99\n')
    run("train", tmp_path / "mine.toml", "--out", tmp_path / "run", "--no-stop-token", *TINY)
    settings = agmodel.load(tmp_path / "run").settings
    assert (settings.cell, settings.hidden, settings.stop_token, settings.embedding) == (
        "lstm",
        8,
        False,
        16,
    )
    scores = json.loads(run("evaluate", tmp_path / "run", "--json"))[0]
    assert scores["sequence_accuracy"] == scores["length_given_accuracy"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "lookup-guidd"], "Nearest: lookup-guided"),
        (["train", "custom-guided"], "Give --data"),
        (["train", "lookup-guided", "--epochs", "0"], "epochs"),
        (["train", "lookup-guided", "--data", INPUTS / "clean.tsv"], "is not a folder"),
        (["predict", "lookup-guided", "000 t9"], "'t9'"),
        (["predict", "lookup-baseline-paper", "000 t1"], "no weights"),
        (["evaluate", "no/such/run"], "not a run folder"),
        (["evaluate", "lookup-guided", "missing.tsv"], "Cannot read"),
        (["check", INPUTS / "target-missing.tsv", "--json"], "line 3"),
        (["data", "lookups", "--out", "unused"], "Nearest: lookup"),
        (["sweep", "missing.toml", "--out", "unused"], "Cannot read"),
    ],
)
def test_a_mistake_exits_with_one_message(run, capsys, arguments, message):
    with pytest.raises(SystemExit, match=message):
        run(*arguments)
    assert capsys.readouterr().out == ""


def test_a_wrong_name_leads_to_the_run_that_was_meant(run, awkward_run, runs_folder):
    mine = shutil.copytree(awkward_run.path, runs_folder / "t5-small")
    for name in "t5-small", "my-t5-small", "google-t5/t5-small", f"{mine}l", runs_folder:
        with pytest.raises(SystemExit) as refusal:
            run("predict", name, "a")
        assert str(refusal.value).rstrip(".?").endswith(f" {mine}")
    with pytest.raises(SystemExit, match="agmodel import someone/bart"):
        run("predict", "someone/bart", "a")


def test_stored_results_need_no_torch():
    script = (
        "import sys, agmodel, agmodel.cli; agmodel.load('lookup-guided').history\n"
        "from streamlit.testing.v1 import AppTest\n"
        "page = AppTest.from_string('import dashboard; dashboard.main()').run(timeout=60)\n"
        "print('Guidance helps' in page.get('html')[-1].proto.body, 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert printed.split() == ["True", "False"]
