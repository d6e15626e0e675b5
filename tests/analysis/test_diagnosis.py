import json
import random
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import agmodel
from agmodel import cli
from agmodel.analysis import diagnosis, failure_slices, repairs
from agmodel.config import MODELS
from agmodel.inference.diagnosis import (
    KIND_LABELS,
    LOOKED_WRONG,
    STOPPED_WRONG,
    WROTE_WRONG,
    guided_cause,
)
from agmodel.inference.metrics import Outcome
from agmodel.inference.predictor import Predictor
from agmodel.inference.tracing import trace
from agmodel.steering import Steering
from tests.conftest import train_tiny, write_data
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
    assert guided_cause(Outcome(row, list(output), list("abc"), False, looked)) == cause


def test_without_guidance_looking_is_not_judged(guided):
    row = guided.example("011 t1 t2")._replace(guidance=None)
    assert guided_cause(Outcome(row, list("axc"), list("abc"), False, [0] * 4)) is None


def test_a_wrong_glance_is_found_and_repaired(two_part, rows):
    tables = two_part.task.tables
    rows = tuple(row for row in rows if tables["t1"][row.target[1]] != row.target[2])
    run = faulty(two_part, glances=[(2, 1)])
    failed = repairs.with_repairs(run, rows)
    columns = ["cause", "first_error", "oracle_repairs", "repair_step", "repair_position"]
    assert failed[columns].drop_duplicates().to_numpy().tolist() == [[LOOKED_WRONG, 2, True, 2, 2]]
    assert set(repairs.in_words(failed)) == {"Step 2 → 2"}
    assert repairs.try_edit(run, rows, 2, None) == (len(rows), len(rows), 0)


def test_a_wrong_table_entry_is_not_blamed_on_attention(two_part, rows):
    other = next(bits for bits in two_part.task.inputs if bits != rows[0].target[3])
    rows = (rows[0]._replace(target=(*rows[0].target[:3], other)), *rows[1:])
    failed = repairs.with_repairs(two_part, rows)
    assert repairs.by_cause(failed).to_numpy().tolist() == [
        [LOOKED_WRONG, 0, 0, 0, 0],
        [WROTE_WRONG, 1, 1, 0, 0],
        [STOPPED_WRONG, 0, 0, 0, 0],
    ]
    assert "oracle repairs 0 of 1 failure." in repairs.finding(failed)
    finding = diagnosis.summary(two_part, rows).finding
    assert finding == "fails on 1 of 8 inputs. Each time it looked right but wrote wrong."
    assert failure_slices.by_slice(two_part, rows, "token").empty
    for by, length in ("length", 3), ("answer_length", 4):
        slices = failure_slices.by_slice(two_part, rows, by)
        assert slices[["slice", "examples", WROTE_WRONG]].values.tolist() == [[length, 8, 1 / 8]]


def test_a_token_that_always_fails_is_listed(two_part, rows):
    more = [two_part.example(f"{bits} t4 t2 t3") for bits in two_part.task.inputs]
    rows += tuple(row._replace(target=(*row.target[:3], "x")) for row in more)
    assert failure_slices.by_slice(two_part, rows, "token")["slice"].tolist() == ["t4"]


@pytest.mark.parametrize(("bias", "step"), [(1e4, 0), (-1e4, 3)])
def test_a_model_that_stops_at_once_or_never(stopping, bias, step):
    rows = tuple(stopping.split("validation"))
    failed = repairs.with_repairs(faulty(stopping, with_stop_bias(stopping, bias)), rows)
    assert (set(failed.cause), set(failed.first_error)) == ({STOPPED_WRONG}, {step})
    assert not failed.oracle_repairs.any()


def test_an_output_that_runs_on_is_given_whole(stopping):
    endless, row = with_stop_bias(stopping, -1e4), stopping.example("011 t1 t2")
    table = diagnosis.summary(faulty(stopping, endless), (row,)).table
    assert table.output[0].split() == trace(endless, row, Steering()).output
    assert table.output_length[0] > 10 and table.error[0] == "addition"


def test_an_edit_that_breaks_is_counted(two_part, rows):
    assert repairs.try_edit(two_part, rows, 1, 4) == (8, 0, 8)
    assert repairs.try_edit(two_part, rows, 1, 5) == (0, 0, 0)


def test_repairs_are_counted_against_the_failures_that_were_tried(baseline, monkeypatch):
    monkeypatch.setitem(MODELS, "seq2seq", replace(MODELS["seq2seq"], sampled_rows=3))
    failed = repairs.with_repairs(baseline, tuple(baseline.split("new_compositions")))
    counts = repairs.by_cause(failed).sum()
    assert counts.failures == len(failed) > 3 == counts.tried == failed.in_beam.count()
    assert repairs.finding(failed).count("of the first 3 failures") == 2


@pytest.mark.parametrize(
    ("failures", "said", "shown"),
    [
        ("omission 3, omission 4, several 4", "In 2 of 3 failures it leaves something out.", 0),
        ("order 5", "Each time it writes the right tokens in the wrong order.", 0),
        ("several 4, several 5, several 6", "Each time it makes several kinds of mistake.", 0),
        (
            "several 3, several 4, omission 4, addition 6",
            "In 3 of 4 failures it leaves something out, in 2 of them along with other mistakes.",
            2,
        ),
    ],
)
def test_the_headline_is_the_commonest_kind(failures, said, shown):
    failed = pd.DataFrame(map(str.split, failures.split(", ")), columns=["error", "output_length"])
    failed = failed.astype({"output_length": int})
    failed = failed.assign(cause=failed.error.map(KIND_LABELS), answer_length=5)
    described, sentence = diagnosis.commonest_failure(failed)
    assert (sentence, described.index[0]) == (said, shown)


def test_a_token_stands_out_only_beyond_chance():
    counts = {"always": (12, 12), "rare": (2, 2), "a little": (100, 55), "everywhere": (400, 200)}
    slices = pd.DataFrame(counts.values(), list(counts), columns=["examples", "failures"])
    assert failure_slices.standing_out(slices, 400, 200) == ["always"]
    rng = random.Random(0)
    luck = [(20, sum(rng.choices((0, 1), k=20))) for _ in range(200)]
    slices = pd.DataFrame(luck, columns=["examples", "failures"])
    assert failure_slices.standing_out(slices, 4000, 2000) == []


@pytest.fixture(scope="module")
def skipper(tmp_path_factory):
    """It copies all but `x`, which the test's answers want too. Its links are inferred."""
    folder = tmp_path_factory.mktemp("skipper")
    pairs = [(a, b) for a in "abcd" for b in "abcd"]
    train = "".join(f"{a} x {b}\t{a} {b}\n" for a, b in pairs)
    test = "a x b\ta x b\n" * 2 + "c x d\tc x d\nd x a\td a\nb x a\ta b\n"
    data = write_data(folder / "data", train=train, validation=train, test=test)
    recipe = {"steps": 80, "evaluations": 1, "hidden": 32, "learning_rate": 0.02}
    return train_tiny(folder / "run", "custom-guided", data=data, guidance="diagonal", **recipe)


def test_a_split_and_its_file_get_one_diagnosis(skipper):
    table = skipper.diagnose()
    assert table.error.tolist() == ["omission"] * 3 + ["none", "order"]
    assert table.loc[0, ["source", "answer", "output"]].tolist() == ["a x b", "a x b", "a b"]
    assert table.unread.tolist() == [[1], [1], [1], [], []]
    assert table.equals(skipper.diagnose("test"))
    assert table.equals(skipper.diagnose(skipper.path.parent / "data" / "test.tsv"))
    assert diagnosis.trained_answer_lengths(skipper) == (2, 2)
    assert diagnosis.training_limits(skipper) == {"Training's longest answer": 2}


def test_a_few_long_training_answers_do_not_hide_where_the_rest_end(skipper, monkeypatch):
    monkeypatch.setattr(diagnosis, "_answer_lengths", lambda run: [5] * 99 + [18])
    assert list(diagnosis.training_limits(skipper).values()) == [18, 5]


def test_the_example_is_one_whose_unread_word_got_least_weight(skipper):
    rows = tuple(skipper.split("test")[1:3])
    traces = skipper.predict(["a x b", "c x d"])
    weights = [np.array(each.attention)[:, 1].max() for each in traces]
    faintest = rows[weights.index(min(weights))]
    for order in rows, rows[::-1]:
        assert order[diagnosis.summary(skipper, order).typical] == faintest


def test_a_new_file_is_diagnosed_with_the_links_that_it_has(skipper, tmp_path):
    (tmp_path / "new.tsv").write_text("d x c\td x c\t0 1 2\nc x c\tc\t\nb x d\tb a\t\n")
    table = skipper.diagnose(tmp_path / "new.tsv")
    assert table.error.tolist() == ["omission", "addition", "substitution"]
    assert table.unread.tolist() == [[1], [], []]
    assert table.has_links.tolist() == [True, False, False]
    with pytest.raises(agmodel.InputError, match="no file or split 'tets'"):
        skipper.diagnose("tets")


def test_the_command_prints_the_finding_with_an_example(skipper, capsys):
    cli.main(["diagnose", str(skipper.path)])
    printed = capsys.readouterr().out
    assert "fails on 4 of 5 inputs. In 3 of 4 failures it leaves something out." in printed
    assert "It never looked at “x”." in printed
    cli.main(["diagnose", str(skipper.path), "validation", "--json"])
    assert json.loads(capsys.readouterr().out)["example"] is None
    cli.main(["diagnose", str(skipper.path), "--json"])
    report = json.loads(capsys.readouterr().out)
    assert (report["errors"]["omission"], report["example"]["unread"]) == (3, [1])
