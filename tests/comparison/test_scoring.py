"""New test files, other systems' predictions and groups, in the table and on Compare."""

import json
import shutil

import pytest

from agmodel import cli
from tests.conftest import train_tiny, write_data
from tests.ui.test_pages import visit, widget, words

PAIRS = [(a, b) for a in "abcdef" for b in "abcdef"]
ANSWERS = [f"{b.upper()} {a.upper()}" for a, b in PAIRS]
ROWS = [f"{a} {b}\t{answer}" for (a, b), answer in zip(PAIRS, ANSWERS, strict=True)]
OUTPUTS = {
    "by-line": ["b, c", "", "b", "c, d", ""],
    "by-row": ["b, c", "b", "c, d", "x", ""],
    "copy": ["a", "b", "c", "d"],
}


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scored")
    data = write_data(folder / "data", train="\n".join(ROWS[:24]), test="\n".join(ROWS[24:]))
    recipe = {"steps": 60, "learning_rate": 0.02, "evaluations": 1}
    return train_tiny(folder / "ours", "custom-baseline", data=data, **recipe)


@pytest.fixture
def test(tmp_path):
    kinds = ["same" if a == b else "other" for a, b in PAIRS]
    rows = (f"{row}\t{kind}" for row, kind in zip(ROWS, kinds, strict=True))
    return write(tmp_path / "new.tsv", ["source\ttarget\tkind", *rows])


@pytest.fixture
def rival(tmp_path):
    """It drops a token wherever the two are the same."""
    return write(tmp_path / "rival.txt", [" ".join(dict.fromkeys(a.split())) for a in ANSWERS])


@pytest.fixture
def report(capsys):
    def entries(*words):
        cli.main(["report", *map(str, words), "--json"])
        return {(e["model"], e["group"]): e for e in json.loads(capsys.readouterr().out)}

    return entries


def test_a_run_and_a_file_of_outputs_are_scored_by_group(run, test, rival, report):
    found = report(
        run.path, "--test-file", test, "--predictions", f"x={rival}", "--group-column", "kind"
    )
    theirs = {group: found["x", group] for group in (None, "same", "other")}
    assert [e["sequence_accuracy"] for e in theirs.values()] == pytest.approx([30 / 36, 0, 1])
    assert [e["token_error_rate"] for e in theirs.values()] == pytest.approx([6 / 72, 0.5, 0])
    ours, right = found["custom-baseline", None], [run.predict(" ".join(p)).text for p in PAIRS]
    assert ours["sequence_accuracy"] == pytest.approx(sum(map(str.__eq__, right, ANSWERS)) / 36)
    assert (
        ours["seen_rows"] == len(run.split("train")) and theirs[None]["verdict"] == "too few seeds"
    )


def test_files_under_one_name_are_seeds_and_need_no_run(test, tmp_path, report):
    good, bad = write(tmp_path / "good", ANSWERS), write(tmp_path / "bad", ["A"] * 36)
    named = [f"{path.name}={path}" for path in (bad, good) for _ in range(3)]
    entry = report("--test-file", test, "--predictions", *named)["good", None]
    assert (len(entry["runs"]), entry["difference"], entry["verdict"]) == (3, 1, "better")


def test_an_empty_output_keeps_its_line_and_a_filled_test_file_is_read(test, tmp_path, report):
    gaps = write(tmp_path / "gaps", ["", *ANSWERS[1:-1], ""])
    filled = write(tmp_path / "filled", ROWS)
    found = report("--test-file", test, "--predictions", f"a={gaps}", f"b={filled}")
    assert [found[name, None]["sequence_accuracy"] for name in "ab"] == pytest.approx([34 / 36, 1])


@pytest.mark.parametrize(
    ("head", "form"),
    [
        ([], '{{"source": "{}", "target": "{}"}}'),
        ([], "IN: {} OUT: {}"),
        ([], "{},{}"),
        (["source;target"], "{};{}"),
    ],
)
def test_filled_rows_are_read_in_any_format(head, form, test, tmp_path, report):
    rows = [form.format(*row.split("\t")) for row in ["a a\tno", *ROWS[1:]]]
    filled = write(tmp_path / "filled", head + rows)
    found = report("--test-file", test, "--predictions", f"x={filled}")
    assert found["x", None]["sequence_accuracy"] == pytest.approx(35 / 36)


def test_outputs_may_hold_commas_and_keep_a_tests_blank_lines(tmp_path, report):
    test = write(tmp_path / "test.tsv", ["a\tb, c", "", "b\tb", "c\tc, d", "d\td"])
    files = [write(tmp_path / name, lines) for name, lines in OUTPUTS.items()]
    found = report("--test-file", test, "--predictions", *(f"{f.name}={f}" for f in files))
    assert [entry["sequence_accuracy"] for entry in found.values()] == [0.75, 0.75, 0.5]


@pytest.mark.parametrize("out", ["best.tsv", "best.jsonl", "rows.csv"])
def test_what_predict_writes_gets_the_runs_own_score(run, test, tmp_path, report, out):
    listed = ["--n-best=1"] if out.startswith("best") else []
    cli.main(["predict", str(run.path), f"--input={test}", *listed, f"--out={tmp_path / out}"])
    column = ["--prediction-column", "text"] if out.endswith("jsonl") else []
    found = report(run.path, "--test-file", test, "--predictions", f"x={tmp_path / out}", *column)
    ours, theirs = (entry["sequence_accuracy"] for entry in found.values())
    assert 0 < ours == theirs < 1


def test_a_run_is_scored_on_empty_and_on_several_answers(run, tmp_path, report):
    output = run.predict("a b").text
    test = write(tmp_path / "test.tsv", [f"a b\t{output}", "a b\tF F F", "c d\t"])
    (entry,) = report(run.path, "--test-file", test).values()
    assert (entry["sequence_accuracy"], entry["any_answer_accuracy"]) == (pytest.approx(1 / 3), 0.5)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (
            "--test-file {test} --predictions x={short}",
            "short has 35 lines, and new.tsv has 36 rows",
        ),
        ("--test-file {test} --predictions x={turned}", "row 1 has another source"),
        ("--predictions x={short}", "need one test file"),
        ("--test-file {test} --predictions {short}", "takes NAME=FILE"),
        ("", "Name one or more runs"),
    ],
)
def test_bad_input_gets_one_message(test, tmp_path, words, message):
    short, turned = write(tmp_path / "short", ANSWERS[1:]), write(tmp_path / "turned", ROWS[::-1])
    with pytest.raises(SystemExit, match=message):
        cli.main(["report", *words.format(test=test, short=short, turned=turned).split()])


@pytest.mark.filterwarnings("ignore:new.tsv")
def test_compare_takes_them_as_uploads(run, test, rival, runs_folder):
    shutil.copytree(run.path, runs_folder / "ours")
    app = visit("compare", runs="my-ours")
    task = app.selectbox[0].value
    app.session_state[f"files-test-{task}"] = [(test.name, test.read_bytes())]
    app.session_state[f"files-outputs-{task}"] = [("**r**.1.txt", rival.read_bytes())]
    app.session_state["compare-uploads"] = True
    app.run()
    app.session_state["compare-uploads"] = True
    widget(app.text_input, "Group column").set_value("kind").run()
    assert not app.exception and "same **r** 1 0.0" in " ".join(words(app).split())
    assert "**r** differs from ours (mine)" in words(app) and "NAME.2.txt" in words(app)
    app.session_state[f"files-outputs-{task}"] = [("r.txt", b"A\n")]
    assert "r.txt has 1 lines" in app.run().error[0].value.replace("\\", "")


def test_a_private_run_knows_its_training_file_and_says_that_it_has_no_groups(tmp_path, capsys):
    rows = [f"{row}\tkind" for row in ROWS]
    splits = {"train": rows[:24], "validation": rows[24:30], "test": rows[30:] * 2}
    data = write_data(tmp_path / "data", **{name: "\n".join(r) for name, r in splits.items()})
    run = train_tiny(
        tmp_path / "run", "custom-baseline", data=data, group_column=3, keep_data=False
    )
    cli.main(["report", str(run.path)])
    said = capsys.readouterr().out
    assert "do not keep their rows' groups" in said and "that repeat a source: 6." in said
    cli.main(["report", str(run.path), "--test-file", str(data / "train.tsv")])
    said = capsys.readouterr().out
    assert "also occurs in training: 24." in said and "not known" not in said


def test_models_of_one_preset_are_named_by_how_they_differ(run, tmp_path, report):
    recipe = {"steps": 60, "evaluations": 1, "data": run.path.parent / "data"}
    slower = train_tiny(tmp_path / "slower", "custom-baseline", learning_rate=0.01, **recipe)
    names = [name for name, _ in report(run.path, slower.path)]
    assert names == ["custom-baseline", "custom-baseline (learning_rate 0.01)"]
