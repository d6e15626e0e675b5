"""A model's seeds, decoding as one, in a comparison's table."""

import json

import pytest

import agmodel
from agmodel import cli
from agmodel.errors import InputError
from agmodel.runs.ensemble import ensemble
from tests.conftest import write_data

ROWS = [f"{a} {b}\t{b} {a}\t1 0\n" for a in "abcdefg" for b in "abcdefg"]
BRIEF = {"steps": 12, "hidden": 8, "learning_rate": 0.05, "evaluations": 1, "probe_up_to": 0}
NAME = "custom-guided, ensemble of 3"


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ensembles")
    parts = {"train": ROWS[::2], "validation": ROWS[1:9:2], "test": ROWS[9::2]}
    data = write_data(folder / "data", **{name: "".join(rows) for name, rows in parts.items()})
    options = {"models": "custom-guided", "out": folder / "out", "jobs": 1, "progress": False}
    return folder, agmodel.compare(data, ensemble=True, **options, **BRIEF).set_index("model")


def test_its_row_scores_what_the_seeds_write_together(compared):
    folder, table = compared
    runs = [agmodel.load(path) for path in table.runs["custom-guided"]]
    together, *alone = (
        run.evaluate(folder / "data" / "test.tsv").token_error_rate.item()
        for run in (ensemble(runs), *runs)
    )
    assert table.token_error_rate[NAME] == pytest.approx(together)
    assert together not in alone
    assert (table.marks[NAME], table.verdict[NAME]) == (["ensemble"], "too few seeds")
    assert "seed" not in (folder / "out" / "findings.md").read_text().replace("too few seeds", "")
    assert "--ensemble" in (folder / "out" / "command.txt").read_text()


@pytest.mark.parametrize("on_a_file", [False, True])
def test_report_gives_the_same_row(compared, capsys, on_a_file):
    folder, table = compared
    test = [f"--test-file={folder / 'data' / 'test.tsv'}"] * on_a_file
    cli.main(["report", str(folder / "out"), "--ensemble", "--json", *test])
    _, row = json.loads(capsys.readouterr().out)
    assert row["model"] == NAME
    assert row["token_error_rate"] == pytest.approx(table.token_error_rate[NAME])


@pytest.mark.parametrize("change", [{"seeds": 1}, {"weights": "none"}, {"keep_data": False}])
def test_what_can_have_none_is_refused_before_training(compared, tmp_path, change):
    with pytest.raises(InputError, match="An ensemble needs"):
        agmodel.compare(compared[0] / "data", ensemble=True, out=tmp_path / "out", **change)
    assert not (tmp_path / "out").exists()


def test_seeds_without_weights_are_no_ensemble():
    with pytest.raises(SystemExit, match="inflection-german-transducer has 1"):
        cli.main(["report", "inflection-german-transducer", "--ensemble"])
