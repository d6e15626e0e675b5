"""Accuracy on inputs of a chosen length."""

import random

from agmodel.data.example import Example
from agmodel.inference.metrics import Outcome, Scores, accuracies, outcomes
from agmodel.inference.predictor import Predictor
from agmodel.steering import Steering
from agmodel.tasks.base import Task

INPUTS = 50


def probe_inputs(task: Task, length: int) -> list[Example]:
    """Return the inputs that stand for a length. They are the same for all runs on this data."""
    return task.sample(length, INPUTS, random.Random(f"probe {length}"))


def probe(
    predictor: Predictor, length: int, oracle: bool, first: int | None = None
) -> list[Outcome]:
    """Judge the model on the inputs of this length, or only on the `first` so many."""
    examples = probe_inputs(predictor.task, length)[:first]
    return outcomes(predictor, examples, Steering.of(oracle))


def summary(judged: list[Outcome], length: int, oracle: bool, stop_token: bool) -> Scores:
    """Return a row of the table of accuracy by length."""
    return {
        "length": length,
        "oracle": oracle,
        "examples": len(judged),
        **accuracies(judged, stop_token),
    }
