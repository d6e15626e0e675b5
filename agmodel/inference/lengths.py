"""Accuracy on inputs of a chosen length."""

import random

from agmodel.inference.metrics import Outcome, Scores, accuracies, outcomes
from agmodel.inference.predictor import Predictor
from agmodel.steering import Steering

INPUTS = 50


def probe(predictor: Predictor, length: int, oracle: bool) -> list[Outcome]:
    """Judge the model on inputs of this length, which are the same for all runs on its data."""
    examples = predictor.task.sample(length, INPUTS, random.Random(f"probe {length}"))
    return outcomes(predictor, examples, Steering.of(oracle))


def summary(judged: list[Outcome], length: int, oracle: bool, stop_token: bool) -> Scores:
    """Return a row of the table of accuracy by length."""
    return {
        "length": length,
        "oracle": oracle,
        "examples": len(judged),
        **accuracies(judged, stop_token),
    }
