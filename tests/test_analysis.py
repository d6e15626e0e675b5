from types import SimpleNamespace

import pandas as pd
import pytest

from agmodel.analysis import diagnosis, inspection, lengths
from agmodel.analysis.diagnosis import LOOKED_WRONG, STOPPED_WRONG, UNGUIDED, WROTE_WRONG
from agmodel.inference.metrics import Outcome
from agmodel.runs.catalog import Group
from agmodel.steering import Steering
from tests.test_inference import with_stop_bias


class Faulty(SimpleNamespace):
    """A run with a known fault."""

    __hash__ = object.__hash__


def faulty(run, predictor=None, glances=()):
    """`glances` are places where it looks by itself, which the oracle or an edit overrides."""

    def steering(wanted):
        return wanted if wanted.control == "oracle" else Steering(edits=(*glances, *wanted.edits))

    return Faulty(predictor=predictor or run.predictor, task=run.task, steering=steering)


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
def test_a_model_that_stops_at_once_or_never(guided, bias, step):
    rows = tuple(guided.split("validation"))
    table = diagnosis.diagnose(faulty(guided, with_stop_bias(guided, bias)), rows)
    assert (set(table.cause), set(table.first_error)) == ({STOPPED_WRONG}, {step})
    assert not table.oracle_repairs.any()


def test_an_edit_that_breaks_is_counted(two_part, rows):
    assert diagnosis.try_edit(two_part, rows, 1, 4) == (8, 0, 8)
    assert diagnosis.try_edit(two_part, rows, 1, 5) == (0, 0, 0)


def test_changed_steps_start_at_the_edit(two_part):
    assert inspection.changed_steps(two_part, "011 t1 t2", Steering(edits=((2, 3),))) == [2]


def test_a_hidden_answer_is_nowhere_in_the_trace(guided):
    hidden = inspection.so_far(guided.predict("011 t1 t2"), looked=2, wrote=1)
    assert hidden.steps == hidden.expected == ["011", "?", "?", "?"]
    assert [any(row) for row in hidden.attention] == [True, True, False, False]


def test_provenance(guided):
    texts = ["000 t1", "000 t7 t1", "000 t1 t1 t1"]
    assert [inspection.provenance(guided, text) for text in texts] == [
        "Trained on",
        "Not trained on: held-out tables",
        "Never trained on",
    ]


@pytest.mark.parametrize(
    "steering", [Steering("oracle", ((1, 2),)), Steering("uniform", ((0, 1),))]
)
def test_the_python_shown_repeats_the_view(awkward_run, steering):
    names = {}
    exec(inspection.as_python([Group("odd", (awkward_run,), False)], "**b** 猫", steering), names)
    assert names["trace"] == inspection.trace_of(awkward_run, "**b** 猫", steering)


def test_first_errors_add_up_to_the_failures(guided):
    errors = lengths.first_errors(guided, [2, 4], oracle=False).groupby("length").share.sum()
    accuracy = lengths.accuracy_by_length(guided, [2, 4], oracle=False).sequence_accuracy
    assert errors.tolist() == pytest.approx((1 - accuracy).tolist())


@pytest.mark.parametrize(("with_oracle", "words"), [(0.12, "does not help"), (0.6, "by 50 points")])
def test_the_sentence_about_the_oracle_follows_the_numbers(with_oracle, words):
    scores = [1, 0.1, 1, with_oracle]
    table = pd.DataFrame({"length": [2, 3] * 2, "oracle": [False, False, True, True]})
    text = lengths.finding(
        table.assign(sequence_accuracy=scores, length_given_accuracy=scores), "tables"
    )
    assert "at 3 tables (10%)" in text
    assert words in text
