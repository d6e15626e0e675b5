"""Scoring a file whose rows can be right in more than one way."""

from collections.abc import Sequence

from agmodel.data.example import Example, with_several_targets
from agmodel.inference.metrics import Outcome, Scores, accuracies, outcomes
from agmodel.inference.predictor import Predictor
from agmodel.steering import Steering


def file_scores(
    predictor: Predictor, examples: Sequence[Example], steering: Steering, beam: int
) -> Scores:
    judged = outcomes(predictor, examples, steering, beam)
    scores = accuracies(judged, predictor.batcher.stop_token)
    if with_several_targets(examples):
        scores["any_answer_accuracy"] = any_answer_accuracy(judged)
    return scores


def any_answer_accuracy(judged: Sequence[Outcome]) -> float:
    """The share of sources whose output is one of their targets."""
    right = {outcome.example.source for outcome in judged if outcome.correct}
    return len(right) / len({outcome.example.source for outcome in judged})
