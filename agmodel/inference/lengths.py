"""Accuracy on inputs of a chosen length."""

import random

from agmodel.inference.decoding import Predictor
from agmodel.inference.metrics import Outcome, outcomes
from agmodel.trace import Steering

INPUTS = 50


def probe(predictor: Predictor, length: int, oracle: bool, count: int = INPUTS) -> list[Outcome]:
    """Every run on the same data meets the same inputs."""
    examples = predictor.task.sample(length, count, random.Random(f"probe {length}"))
    return outcomes(predictor, examples, Steering.of(oracle))
