import copy
import random
from dataclasses import replace

import pytest
import torch

import agmodel
from agmodel.data.vocabulary import MARKER
from agmodel.errors import InputError
from agmodel.inference import tracing
from agmodel.inference.metrics import Outcome, accuracies, outcomes, score
from agmodel.steering import Steering
from tests.conftest import train_tiny

RUNS = ["baseline", "guided", "two_part"]


def with_stop_bias(run, bias):
    """The run's predictor, made to stop at once or never."""
    model = copy.deepcopy(run.predictor.model)
    with torch.no_grad():
        model.output.bias[MARKER] += bias
    return replace(run.predictor, model=model)


@pytest.fixture(params=RUNS)
def run(request):
    return request.getfixturevalue(request.param)


def mixed_rows(run):
    return [row for n in (1, 2, 3, 5) for row in run.task.sample(n, 16, random.Random(0))]


def test_the_same_tokens_at_batch_1_and_64(run):
    rows = mixed_rows(run)
    for row, batched in zip(rows, outcomes(run.predictor, rows, Steering()), strict=True):
        alone = run.predict(" ".join(row.source))
        assert alone.output[: len(row.target) + 1] == batched.output
        assert alone.correct == batched.correct


def test_targets_and_guidance_do_not_change_predictions(run):
    rows = mixed_rows(run)
    scrambled = [row._replace(target=row.target[::-1], guidance=row.guidance[::-1]) for row in rows]
    before, after = (outcomes(run.predictor, r, Steering()) for r in (rows, scrambled))
    assert [o.output for o in before] == [o.output for o in after]
    assert [o.correct for o in before] != [o.correct for o in after]


def test_under_the_oracle_attention_equals_the_guidance(run):
    trace = run.predict("011 t1 t2", oracle=True)
    steps = 3 + run.settings.stop_token
    assert trace.attention == torch.eye(steps, 4).tolist()
    assert trace.forced == list(range(steps))


def test_an_edit_holds_at_its_step_and_leaves_earlier_ones(run):
    plain, edited = run.predict("011 t1 t2"), run.predict("011 t1 t2", attend={1: 2})
    assert edited.attention[:2] == [plain.attention[0], [0, 0, 1, 0]]
    assert edited.candidates[1] != plain.candidates[1]


def test_an_edit_makes_the_two_part_model_use_the_other_table(two_part):
    output = two_part.predict("011 t1 t2", attend={1: 2}).output
    assert output == ["011", two_part.task.tables["t2"]["011"]]


def test_controls_and_their_layers(guided):
    assert guided.predict("011 t1 t2", attend="uniform").attention[0] == [0.25] * 4
    assert guided.predict("011 t1 t2", attend="shifted").attention[0] == [0, 1, 0, 0]
    layered = guided.predict("011 t1 t2", oracle=True, attend=["uniform", {0: 2}])
    assert layered.attention[:2] == [[0, 0, 1, 0], [0.25] * 4]


@pytest.mark.parametrize("attend", [{0: 4}, {-1: 0}, {10**9: 0}, {"a": 0}, {1.0: 0}, "sideways", 3])
def test_an_impossible_edit_is_refused(guided, attend):
    with pytest.raises(InputError):
        guided.predict("011 t1 t2", attend=attend)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("000 t9", "'t9' is not.*Nearest: t1"),
        (" ", "empty"),
        ("t1 000", "where the bit string belongs"),
    ],
)
def test_bad_input_is_told_what_is_valid(guided, text, message):
    with pytest.raises(InputError, match=f"{message}.*such as 011 t1 t2"):
        guided.predict(text)


def test_a_model_that_never_stops_is_capped_and_says_so(stopping):
    predictor, row = with_stop_bias(stopping, -1e4), stopping.example("011 t1 t2")
    trace = tracing.trace(predictor, row, Steering())
    assert (trace.capped, trace.correct, len(trace.output)) == (True, False, 10 + 3 * 2)
    scores = score(predictor, [row], Steering())
    assert (scores["sequence_accuracy"], scores["length_given_accuracy"]) == (0, 1)


def test_the_cap_waits_for_the_given_attention(stopping):
    predictor = replace(with_stop_bias(stopping, -1e4), length_ratio=0.01)
    assert (
        len(
            tracing.trace(
                predictor, stopping.example("011" + " t1" * 20), Steering("oracle")
            ).output
        )
        == 22
    )


def test_a_right_answer_that_is_longer_than_the_step_limit_is_right(stopping, monkeypatch):
    predictor, row = stopping.predictor, stopping.split("train")[-1]
    monkeypatch.setattr(predictor.model, "most_steps", lambda *_, asked: 1)
    assert score(predictor, [row], Steering())["sequence_accuracy"] == 1
    assert tracing.trace(predictor, row, Steering()).correct
    assert tracing.trace(predictor, row._replace(target=()), Steering()).capped


def test_metrics_by_hand(guided):
    row = guided.example("011 t1 t2")
    answer = ["a", "b", "c"]
    judged = [
        Outcome(row, ["a", "b", "c"], answer, True, [0, 1, 2, 3]),
        Outcome(row, ["a", "b"], answer, True, [0, 1, 3, 3]),
        Outcome(row, ["a", "x", "c"], answer, False, [0, 0, 0, 0]),
        Outcome(row._replace(guidance=None), [], answer, False, [0, 0, 0, 0]),
    ]
    assert accuracies(judged, stop_token=True) == pytest.approx(
        {
            "sequence_accuracy": 1 / 4,
            "length_given_accuracy": 2 / 4,
            "final_accuracy": 2 / 4,
            "token_accuracy": 7 / 12,
            "attention_accuracy": 8 / 12,
        }
    )


def test_without_a_stop_token_the_length_is_given(tmp_path):
    run = train_tiny(tmp_path / "run", stop_token=False)
    trace = run.predict("011 t1 t2")
    assert (trace.ending, len(trace.output), len(trace.attention)) == ("length-given", 3, 3)
    assert all(s.sequence_accuracy == s.length_given_accuracy for s in run.record.scores)


def test_an_oracle_trained_run_always_has_the_oracle():
    assert agmodel.load("lookup-oracle").predict("011 t1 t2").attention == torch.eye(3, 4).tolist()


def test_on_own_data_the_oracle_needs_a_row(awkward_run):
    assert awkward_run.predict("<i> 猫", oracle=True).attention[0] == [0, 1, 0]
    assert awkward_run.predict("<i> 猫 猫").answer is None
    with pytest.raises(InputError, match="no guidance"):
        awkward_run.predict("<i> 猫 猫", oracle=True)


def test_unknown_tokens_are_scored_and_counted(guided, tmp_path):
    right = " ".join(guided.example("000 t1").target)
    (tmp_path / "odd.tsv").write_text(f"000 t1\t{right}\n000 t9\t000 222\n")
    row = guided.evaluate(tmp_path / "odd.tsv").iloc[0]
    assert (row["name"], row.examples, row.unknown_tokens, row.sequence_accuracy) == (
        "odd",
        2,
        2,
        0.5,
    )
