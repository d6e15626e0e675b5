from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest

from agmodel.analysis import diagnosis, inspection, lengths
from agmodel.analysis.diagnosis import LOOKED_WRONG, STOPPED_WRONG, UNGUIDED, WROTE_WRONG
from agmodel.analysis.inputs import Typed
from agmodel.analysis.labels import counted
from agmodel.comparison.commands import compare_runs
from agmodel.config import MODELS
from agmodel.inference.metrics import Outcome
from agmodel.inference.predictor import Predictor
from agmodel.runs.catalog import Group, read_catalog
from agmodel.steering import Steering
from agmodel.ui.controls import usual_groups
from agmodel.ui.overview import summary
from tests.inference.test_inference import with_stop_bias


class Faulty(SimpleNamespace):
    """A run with a known fault."""

    __hash__ = object.__hash__


def faulty(run, predictor=None, glances=()):
    """`glances` are places where it looks by itself, which the oracle or an edit overrides."""

    class Glancing(Predictor):
        def links(self, example, wanted):
            own = Steering(edits=(*glances, *wanted.edits))
            return super().links(example, wanted if wanted.control == "oracle" else own)

    glancing = Glancing(**vars(predictor or run.predictor))
    return Faulty(predictor=glancing, task=run.task, record=run.record, settings=run.settings)


@pytest.fixture
def rows(two_part):
    return tuple(two_part.example(f"{bits} t1 t2 t3") for bits in two_part.task.inputs)


@pytest.mark.parametrize(
    ("output", "looked", "cause"),
    [
        ("abc", [0, 0, 0, 0], None),
        ("axc", [0, 2, 2, 3], LOOKED_WRONG),
        ("axx", [0, 1, 0, 0], WROTE_WRONG),
        ("ax", [0, 1, 3, 3], WROTE_WRONG),
        ("ab", [0, 1, 2, 3], STOPPED_WRONG),
        ("abcc", [0, 1, 2, 2], STOPPED_WRONG),
    ],
)
def test_a_failure_is_classed_by_its_first_error(guided, output, looked, cause):
    row = guided.example("011 t1 t2")
    assert diagnosis.cause(Outcome(row, list(output), list("abc"), False, looked)) == cause


def test_without_guidance_looking_is_not_judged(guided):
    row = guided.example("011 t1 t2")._replace(guidance=None)
    assert diagnosis.cause(Outcome(row, list("axc"), list("abc"), False, [0] * 4)) == UNGUIDED


def test_a_wrong_glance_is_found_and_repaired(two_part, rows):
    tables = two_part.task.tables
    rows = tuple(row for row in rows if tables["t1"][row.target[1]] != row.target[2])
    run = faulty(two_part, glances=[(2, 1)])
    table = diagnosis.diagnose(run, rows)
    columns = ["cause", "first_error", "oracle_repairs", "repair_step", "repair_position"]
    assert table[columns].drop_duplicates().to_numpy().tolist() == [[LOOKED_WRONG, 2, True, 2, 2]]
    assert set(diagnosis.failures(table).repair) == {"Step 2 → 2"}
    assert diagnosis.try_edit(run, rows, 2, None) == (len(rows), len(rows), 0)


def test_a_wrong_table_entry_is_not_blamed_on_attention(two_part, rows):
    other = next(bits for bits in two_part.task.inputs if bits != rows[0].target[3])
    wrong = rows[0]._replace(target=(*rows[0].target[:3], other))
    table = diagnosis.diagnose(two_part, (wrong, *rows[1:]))
    assert diagnosis.by_cause(table).to_numpy().tolist() == [
        [LOOKED_WRONG, 0, 0, 0],
        [WROTE_WRONG, 1, 0, 0],
        [STOPPED_WRONG, 0, 0, 0],
    ]
    assert "oracle does not help" in diagnosis.finding(table)
    by_token = diagnosis.by_slice(table, "token").set_index("slice")[WROTE_WRONG]
    assert (by_token.index[0], by_token["000"], by_token["t1"], by_token["001"]) == (
        "000",
        1,
        1 / 8,
        0,
    )
    assert diagnosis.by_slice(table, "length")[["slice", "examples"]].to_numpy().tolist() == [
        [3, 8]
    ]


@pytest.mark.parametrize(("bias", "step"), [(1e4, 0), (-1e4, 3)])
def test_a_model_that_stops_at_once_or_never(stopping, bias, step):
    rows = tuple(stopping.split("validation"))
    table = diagnosis.diagnose(faulty(stopping, with_stop_bias(stopping, bias)), rows)
    assert (set(table.cause), set(table.first_error)) == ({STOPPED_WRONG}, {step})
    assert not table.oracle_repairs.any()


def test_an_output_that_runs_on_is_given_whole(stopping):
    endless, row = with_stop_bias(stopping, -1e4), stopping.example("011 t1 t2")
    output = diagnosis.diagnose(faulty(stopping, endless), (row,)).output[0].split()
    assert output == endless.trace(row, Steering()).output and len(output) > 10


def test_a_token_is_looked_for_before_the_sample_is_drawn(guided):
    rows = inspection.examples_at_length(guided, 4, 50, "101")
    assert len(rows) == 50 and all("101" in row.source for row in rows)


def test_an_edit_that_breaks_is_counted(two_part, rows):
    assert diagnosis.try_edit(two_part, rows, 1, 4) == (8, 0, 8)
    assert diagnosis.try_edit(two_part, rows, 1, 5) == (0, 0, 0)


def test_changed_steps_start_at_the_edit(two_part):
    example = two_part.example("011 t1 t2")
    assert inspection.changed_steps(two_part, example, Steering(edits=((2, 3),))) == {2}


def test_provenance(guided):
    texts = ["000 t1", "000 t7 t1", "000 t1 t1 t1"]
    assert [inspection.provenance(guided, guided.example(text)) for text in texts] == [
        "Trained on",
        "Not trained on: held-out tables",
        "Never trained on",
    ]


@pytest.mark.parametrize(
    "steering", [Steering("oracle", ((1, 2),)), Steering("uniform", ((0, 1),))]
)
def test_the_python_shown_repeats_the_view(awkward_run, steering):
    names = {}
    typed, group = Typed("**b** 猫"), Group("odd", (awkward_run,), False)
    exec(inspection.as_python({group: steering}, typed), names)
    assert names["trace"] == inspection.trace_of(awkward_run, awkward_run.example(*typed), steering)


def test_first_errors_add_up_to_the_failures(guided):
    errors = lengths.first_errors(guided, [3, 4], oracle=False).groupby("length").share.sum()
    accuracy = lengths.by_length(Group("g", (guided,), False), (3, 4), False).own.sequence_accuracy
    assert errors.tolist() == pytest.approx((1 - accuracy).tolist())


@pytest.mark.parametrize(
    ("with_oracle", "words"),
    [
        ([1, 0.12], "The oracle moves the score by under 5 points."),
        ([1, 0.6], "The oracle helps most at 2 tables (10% to 60%)."),
        ([0.3, 0.1], "The oracle hurts most at 1 table (100% to 30%)."),
        ([0.3, 0.6], "(10% to 60%), and hurts most at 1 table"),
        ([1, 0.96], "The oracle keeps it at 96% or more up to 2 tables."),
    ],
)
def test_the_sentence_about_the_oracle_follows_the_numbers(with_oracle, words):
    live = pd.DataFrame(
        {"length": [1, 2] * 2, "oracle": [False, False, True, True], "examples": 50}
    )
    live = live.assign(sequence_accuracy=[1, 0.1, *with_oracle], length_given_accuracy=1.0)
    seeds = pd.DataFrame({"length": [1, 2, 2], "sequence_accuracy": [1, 0.1, 0.7]})
    text = lengths.finding(live, seeds, "tables")
    assert "at 2 tables (10%). Its 2 seeds get 10% to 70% there." in text
    assert words in text
    told = text.endswith("With the length given, it moves the score by under 5 points.")
    assert told == (with_oracle != [1, 0.12])  # it is said only if it differs


def test_a_length_with_few_inputs_is_left_out_of_the_sentence():
    live = pd.DataFrame({"length": [2, 5, 9], "examples": [1, 50, 50], "oracle": False})
    live = live.assign(sequence_accuracy=[0, 0.8, 0.6])
    text = lengths.finding(live, live[:0], "letters")
    assert text == "gets 80% at 5 letters and 60% at 9 letters."


@pytest.mark.parametrize(
    ("plain", "guided", "seeds", "words"),
    [
        ("baseline", "guided", 8, "On held-out tables, guidance helps: Guided gets 9"),
        ("baseline", "guided", 2, "a verdict on guidance needs 3 seeds a model"),
        ("baseline", "gumbel", 8, "On held-out tables, Baseline gets"),
    ],
)
def test_the_overviews_finding_follows_the_rule_of_compare(plain, guided, seeds, words):
    groups = read_catalog().shipped(f"lookup-{plain}", f"lookup-{guided}")
    assert words in summary.finding([replace(g, runs=g.runs[:seeds]) for g in groups])


@pytest.mark.parametrize("task", ["lookup-reversed", "lookup-noisy", "scan-jump", "scan-length"])
def test_overview_and_report_give_one_verdict(task):
    groups = read_catalog().shipped(f"{task}-baseline", f"{task}-guided")
    row = compare_runs([g.name for g in groups]).on(groups[0].first.headline_split).iloc[1]
    words = {"better": "guidance helps", "worse": "guidance hurts", "not settled": "not settled"}
    assert words[row.verdict] in summary.finding(groups)


@pytest.mark.parametrize("task", ["lookup", "lookup-reversed", "rewriting", "scan-length"])
def test_the_overviews_cards_show_the_same_steps_and_say_whether_they_differ(task):
    groups = read_catalog().shipped(
        *(f"{task}-{name}" for name in ("baseline", "guided", "two-part"))
    )
    story = summary.summarise(tuple(groups))
    assert len({(c.heatmap.rows[0].step, c.heatmap.positions) for c in story.cards}) == 1
    differ = len({chapter.trace.correct for chapter in story.cards}) > 1
    assert ("differ on it" in story.about_example) == differ


def test_the_overviews_cards_say_which_heads_they_show():
    names = "lookup-transformer", "lookup-transformer-guided", "lookup-two-part"
    story = summary.summarise(tuple(read_catalog().shipped(*names)))
    said = [chapter.idea.partition("The map is the mean of ")[2] for chapter in story.cards]
    assert said == ["the last layer's heads.", "the guided heads.", ""]


def test_the_overview_says_that_guidance_hurts_on_long_rewriting():
    groups = tuple(read_catalog().shipped("rewriting-baseline", "rewriting-guided"))
    said = summary.summarise(groups).finding
    assert "repeat rows, guidance helps" in said
    assert said.startswith("Guidance hurts on") and "long rows" in said.split(". ")[0]


def test_one_of_a_unit_is_singular():
    assert [counted(count, "source tokens") for count in (1, 2)] == [
        "1 source token",
        "2 source tokens",
    ]


def test_a_finding_says_when_not_every_failure_was_tried(baseline, monkeypatch):
    monkeypatch.setitem(MODELS, "seq2seq", replace(MODELS["seq2seq"], sampled_rows=3))
    table = diagnosis.diagnose(baseline, tuple(baseline.split("new_compositions")))
    assert table.oracle_repairs.count() == 3 and "tried on 3." in diagnosis.finding(table)
    assert table.in_beam.count() == 3 and "of the first 3," in diagnosis.finding(table)


def test_the_overview_credits_guidance_only_within_one_model():
    names = "lookup-baseline", "lookup-transformer-guided", "lookup-transformer"
    groups = read_catalog().shipped(*names)
    assert [group.name for group in usual_groups(groups)] == [names[2], names[1]]
    assert "guidance" in summary.summarise((groups[2], groups[1])).finding
    assert "guidance" not in summary.summarise(tuple(groups[:2])).finding
