"""What biases a table is marked in every format, and the LaTeX fits a page."""

import json
import shutil
import subprocess

import pytest

from agmodel.comparison import report
from agmodel.comparison.existing_runs import compare_runs
from agmodel.comparison.latex import as_latex
from agmodel.comparison.models import named_models
from agmodel.comparison.report_folder import table_file
from agmodel.comparison.table import Comparison
from agmodel.runs.arrays import opened_arrays, write_arrays
from tests.comparison.test_verdicts import copy_of
from tests.conftest import train_tiny, write_data
from tests.ui.test_pages import visit, words

NEWER = ("source", "seen", "validated", "capped")
HELD_OUT = ["c a\tA C\t1 0\n", "c b\tB C\t1 0\n"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Its first test row is a training row, and `shuffled` is its validation file."""
    folder = tmp_path_factory.mktemp("marked")
    splits = {
        "train": "a b\tB A\t1 0\nb c\tC B\t1 0\n",
        "validation": "".join(HELD_OUT),
        "shuffled": "".join(HELD_OUT[::-1]),
        "test": "a b\tB A\nb a\tA B\na c\tC A\na a\tA A\n",
    }
    data = write_data(folder / "data", **splits)
    return train_tiny(folder / "run", "custom-guided", data=data, steps=1, learning_rate=1e-9)


def rows_of(*runs):
    return Comparison.of(named_models(runs)).table.set_index(["model", "split"])


@pytest.mark.parametrize("without", [(), NEWER], ids=["new", "older"])
def test_seen_and_validation_rows_are_marked(run, tmp_path, without):
    rows = rows_of(copy_of(run, tmp_path / "run", 0.5, without)).loc["custom-guided"]
    assert rows.marks.to_dict() == {"shuffled": ["validation rows"], "test": ["seen rows"]}
    assert rows.loc["test", ["sequence_accuracy", "seen_rows"]].tolist() == [0.5, 1]
    assert rows.unseen_accuracy.tolist() == pytest.approx([1, 1 / 3])


def test_an_older_run_without_its_data_is_marked_but_has_no_unseen_score(run, tmp_path):
    path = copy_of(run, tmp_path / "old", 0.5, NEWER).file("run.json")
    record = json.loads(path.read_text())
    record["data"]["kept"] = False
    path.write_text(json.dumps(record))
    row = rows_of(run.open(path.parent)).loc["custom-guided", "test"]
    assert row.marks == ["seen rows"] and row.isna().unseen_accuracy


@pytest.mark.parametrize("recorded", [True, False])
def test_an_output_that_ran_away_is_counted_as_it_was_cut_off(run, tmp_path, recorded):
    copy = copy_of(run, tmp_path / "run", without=["capped"])
    with opened_arrays(copy.file("rows.npz")) as (index, stored):
        arrays = {name: stored[name] for name in stored if name != "index"}
    arrays["edit_distance"][-4:] = [0, 1, 4000, 2]
    if recorded:
        arrays["capped"] = arrays["edit_distance"] == 4000
    write_arrays(copy.file("rows.npz"), index, **arrays)
    row = rows_of(copy).loc["custom-guided", "test"]
    assert (row.edit_distance, row.capped_outputs) == (4003 / 4, 1)


@pytest.fixture
def unfair(run, runs_folder):
    changes = {"oracle": {"attention": "oracle"}, "told": {"stop_token": False}, "own": {}}
    return [copy_of(run, runs_folder / n, 0.5, preset=n, **c) for n, c in changes.items()]


def test_every_format_and_the_page_carry_the_marks(unfair):
    comparison = Comparison.of(named_models(unfair))
    assert "seen rows; given links" in table_file(comparison, "csv").decode()
    shown = [table_file(comparison, form).decode() for form in ("markdown", "latex")]
    for text in [*shown, words(visit("compare", runs=["my-oracle", "my-told", "my-own"]))]:
        assert "b, c" in text and "b, d" in text and "33.3" in text
        assert "chose the checkpoint" in text and "the test's links" in text


def test_being_told_the_length_is_a_caution_only_where_models_differ_in_it(unfair):
    assert "easier: told." in report.findings(Comparison.of(named_models(unfair)))
    alone = Comparison.of(named_models(unfair[1:2]))
    assert "tokens to write" not in report.findings(alone) + " ".join(report.legend(alone))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
@pytest.mark.parametrize("size", ["10pt", "12pt"])
def test_the_latex_fits_an_article_whatever_the_names(unfair, tmp_path, size):
    comparison = Comparison.of(named_models(unfair))
    table = report.readable(comparison).iloc[[*range(6)] * 5]
    splits = ["[v2] test", "*", "a_b & 50% <c>", "W" * 120, "heldout_tables"]
    models = [
        "[x]",
        "custom-bilstm-guided",
        "W" * 40,
        r'a\b{c}#~^$|"--!`',
        "my_long_name_" * 4,
        "é",
    ]
    widest = {"Difference, points": "-100.0 (-100.0 to +100.0)", "95% interval": "100.0 to 100.0"}
    table = table.assign(Split=sorted(splits * 6), Model=models * 5, **widest)
    check_compiles(as_latex(table, report.legend(comparison)), tmp_path, size)


def check_compiles(latex, tmp_path, size="10pt"):
    (tmp_path / "table.tex").write_text(latex, "utf-8")
    start = rf"\documentclass[{size}]{{article}}\usepackage{{booktabs}}\begin{{document}}"
    (tmp_path / "paper.tex").write_text(start + r"\input{table}\end{document}")
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_the_headline_names_a_model_that_beats_the_guided_one_first():
    names = ["requests-baseline", "requests-guided", "requests-coverage"]
    on_guidance = report.headline(compare_runs(names[:2])[0], "longer")
    on_all = report.headline(compare_runs(names)[0], "longer")
    assert "overage" not in on_guidance
    assert "overage is better" in on_all and on_all.endswith(on_guidance)
