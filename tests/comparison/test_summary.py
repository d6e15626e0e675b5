"""One table for several data sets or groups, on copies of runs whose results the test sets."""

import json
import shutil

import pytest

from agmodel import cli
from tests.comparison.test_report import check_compiles
from tests.comparison.test_verdicts import copy_of
from tests.conftest import train_tiny, write_data

PAIRS = [(a, b) for a in "abcdefgh" for b in "abcdefgh"]
RIGHT = {  # the share of the test rows that each model gets right
    "mail.train": {"plain": 0.25, "guided": 1},
    "train": {"plain": 1, "guided": 0.25, "third_&": 1},
}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Two comparisons. The second's files have no name of their own, and other tokens."""
    root = tmp_path_factory.mktemp("summary")
    for (name, models), tokens in zip(RIGHT.items(), ("words", "characters"), strict=True):
        groups = ["first", "odd_%", "odd_%", "odd_%"] * 16
        rows = [f"{a} {b}\t{b} {a}\t{group}\n" for (a, b), group in zip(PAIRS, groups, strict=True)]
        splits = {"train": rows[::9], "validation": rows[1:3]}
        splits["test"] = [row.replace("\t", " x\t", 1) for row in rows]
        data = write_data(root / "data" / name, **{n: "".join(r) for n, r in splits.items()})
        options = {"tokens": tokens, "group_column": 3, "steps": 1, "evaluations": 1}
        run = train_tiny(root / f"run-{tokens}", "custom-baseline", data=data, **options)
        for clip_norm, (model, right) in enumerate(models.items(), 1):
            for seed in (1, 2, 3):
                folder = root / tokens / model / f"seed-{seed}"
                changes = {"guidance_weight": int(model == "guided"), "clip_norm": clip_norm}
                copy_of(run, folder, right, preset=model, seed=seed, **changes)
    return root / "words", root / "characters"


@pytest.fixture
def printed(capsys):
    def report(*words):
        cli.main(["report", *map(str, words)])
        return capsys.readouterr().out

    return report


def cells(markdown):
    lines = [line for line in markdown.splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def test_models_stand_against_data_sets_with_the_best_in_bold(folders, printed):
    assert cells(printed(*folders)) == [
        ["Model", "mail", "characters"],
        ["plain", "25.0", "**100.0**"],
        ["guided", "**100.0** ↑", "25.0 ↓"],
        [r"third\_\&", "–", "**100.0**"],
    ]
    entries = json.loads(printed(folders[0], f"Geo={folders[1]}", "--baseline", "guided", "--json"))
    baselines = [e for e in entries if e["verdict"] == "baseline" and not e["group"]]
    assert [(e["data"], e["model"]) for e in baselines] == [("mail", "guided"), ("Geo", "guided")]


def test_groups_stand_against_models(folders, printed):
    assert cells(printed(folders[0], "--group-column", 3))[:4] == [
        ["Group", "plain", "guided"],
        ["(all)", "25.0", "**100.0** ↑"],
        ["first", "**100.0**", "**100.0**"],
        [r"odd\_%", "0.0", "**100.0** ↑"],
    ]


def test_shipped_models_share_a_row_across_tasks(printed):
    names = "scan-jump-baseline", "scan-jump-guided", "inflection-german-bilstm"
    table = cells(printed(*names, "scan-length-guided", "inflection-english-bilstm"))
    assert [row[0] for row in table] == ["Model", "baseline", "guided", "custom-bilstm"]
    assert [row.count("–") for row in table[1:]] == [3, 2, 2]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
@pytest.mark.parametrize("more", [(), ("--group-column", 3)])
def test_it_is_one_tabular_that_compiles(folders, printed, tmp_path, more):
    latex = printed(f"[a] long_title & more={folders[0]}", folders[1], "--format", "latex", *more)
    assert latex.count(r"\begin{tabular}") == 1 and r"\textbf{100.0}" in latex
    assert latex.isascii()
    check_compiles(latex, tmp_path)


def test_the_figure_has_the_tables_names_and_replaces_no_file(folders, printed, tmp_path):
    figure = tmp_path / "figure.svg"
    printed(*folders, "--figure", figure)
    assert all(f">{name}<" in figure.read_text() for name in ("mail", "characters", "guided"))
    with pytest.raises(SystemExit, match="exists"):
        printed(*folders, "--figure", figure)


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_the_figure_is_drawn_in_each_format(folders, printed, tmp_path, suffix, start):
    figure = tmp_path / f"figure.{suffix}"
    printed(*folders, "--figure", figure)
    assert figure.read_bytes().startswith(start)
