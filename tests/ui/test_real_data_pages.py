"""Compare, and Diagnose where there is no true guidance."""

import shutil

import pytest

import agmodel
from agmodel.analysis import failure_slices, mistakes
from agmodel.comparison import slices
from agmodel.comparison.models import named_models
from agmodel.comparison.table import Comparison
from agmodel.inference.diagnosis import KIND_LABELS
from agmodel.inference.predictions import in_beam
from tests.conftest import train_tiny, write_data
from tests.ui.test_pages import charts, visit, widget, words

STEMS = [a + b for a in "abcd" for b in "abcd"]
TEST = "ab\tab\tSG\ncd\tcds\tPL\nabc\tabcen\tPL\naz\tzzz\tSG\n"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Two seeds of a model that has learned, and one of a model that has not."""
    folder = tmp_path_factory.mktemp("plurals")
    rows = "".join(f"{stem}\t{stem}\tSG\n{stem}\t{stem}s\tPL\n" for stem in STEMS)
    options = {"data": write_data(folder / "data", train=rows, validation=rows, test=TEST)}
    options |= {"features_column": 3, "tokens": "characters", "guidance": "diagonal"}
    options |= {"evaluations": 1, "hidden": 32, "learning_rate": 0.02}
    train_tiny(folder / "runs" / "weak", "custom-baseline", steps=1, **options)
    for seed in (1, 2):
        train_tiny(
            folder / f"runs/good/seed-{seed}", "custom-guided", steps=120, seed=seed, **options
        )
    return folder / "runs"


@pytest.fixture
def served(trained, runs_folder):
    return shutil.copytree(trained, runs_folder)


@pytest.mark.parametrize(
    ("answer", "output", "shown", "edits"),
    [
        ("Häusern", "Hauser", "H[ä → a]user[n → ∅]", ["ä → a", "n → ∅"]),
        ("gab ab", "gabab", "gab[␣ → ∅]ab", ["␣ → ∅"]),
        ("ab", "abxy", "ab[∅ → xy]", ["∅ → xy"]),
        ("ab", "", "[ab → ∅]", ["ab → ∅"]),
        ("ab", "ab", "ab", []),
    ],
)
def test_a_diff_names_what_was_written_in_place_of_what(answer, output, shown, edits):
    assert mistakes.diff(answer, output, "".join) == (shown, edits)


def test_with_inferred_links_no_look_is_called_wrong(trained):
    run = agmodel.load(trained / "good" / "seed-1")
    failed = run.diagnose("test").query("not correct")
    assert failed.cause.tolist() == failed.error.map(KIND_LABELS).tolist()
    assert set(failed.source) == {"abc", "az"}
    rows = tuple(run.split("test"))
    assert failure_slices.by_slice(run, rows, "feature").examples.tolist() == [2, 2]
    unseen = failure_slices.by_slice(run, rows, "unseen").set_index("slice")
    assert unseen.examples.to_dict() == {"All seen": 3, "Some unseen": 1}


def test_the_beam_holds_its_winner_and_other_outputs_but_not_all(trained):
    run = agmodel.load(trained / "good" / "seed-1")
    row = run.example("ab", "SG")
    rows = [row._replace(target=tuple(text)) for text in ("ab", "abs", "dcdcd")]
    assert in_beam(run.predictor, rows, 1) == [True, False, False]
    assert in_beam(run.predictor, rows, 20) == [True, True, False]


def test_slices_and_rows_add_up(trained):
    runs = [agmodel.load(trained / name) for name in ("weak", "good/seed-1", "good/seed-2")]
    comparison = Comparison.of(named_models(runs))
    columns = ["slice", "sequence_accuracy"]
    lengths = slices.by_length(comparison, "test")[columns].tail(2)
    assert lengths.to_numpy().tolist() == [["3 (n=3)", pytest.approx(2 / 3)], ["4 (n=1)", 0]]
    features = slices.by_feature(comparison, "test")[columns].tail(2)
    assert features.to_numpy().tolist() == [["[PL] (n=2)", 0.5], ["[SG] (n=2)", 0.5]]
    weak, good = comparison.models
    rows = slices.disagreements(comparison, good, weak, "test", runs[1].split("test"))
    assert rows.to_numpy().tolist()[1] == ["cd", "PL", "cds", "2 of 2", "0 of 1"]


@pytest.mark.parametrize(
    ("view", "shown"),
    [
        ("table", "seeds is unmeasured"),
        ("length", "By length"),
        ("feature", "By feature, with"),
        ("rows", "wrong on 2 rows"),
        ("settings", "Guidance weight"),
    ],
)
def test_every_view_of_compare(served, view, shown):
    app = visit("compare", runs=["my-weak", "my-good"], compared_by=view)
    assert not app.error and not app.warning and len(app.get("vega_lite_chart")) == 2
    assert "+50.0 points" in words(app) and "A verdict needs 3 seeds" in words(app)
    assert shown in words(app)


def test_compare_calls_splits_by_their_labels():
    app = visit("compare", task="lookup-noisy")
    assert "Held-out inputs" in widget(app.selectbox, "Test").options
    assert not app.warning and "heldout_" not in words(app)


def test_compare_opens_on_a_verdict():
    assert "Guidance helps here: +" in words(visit("compare"))
    assert "but it hurts on long rows." in words(visit("compare", task="rewriting"))


@pytest.mark.parametrize("view", ["feature", "unseen", "edits", "inputs"])
def test_diagnose_on_files_takes_the_whole_split_and_blames_no_look(served, view):
    app = visit("diagnose", runs="my-good", view=view)
    assert widget(app.selectbox, "At most").value == 10_000
    assert "fails on 2 of 4 inputs" in words(app) and "wrong place" not in words(app)
    assert charts(app) > 1 or app.dataframe or "Answer → output" in words(app).replace("\u2060", "")
