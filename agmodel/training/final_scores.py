"""Scoring the chosen checkpoint, as it is stored, with the oracle off and on."""

from itertools import product

import pandas as pd

from agmodel.config import Settings
from agmodel.inference.lengths import probe, summary
from agmodel.inference.metrics import Scores, accuracies, outcomes
from agmodel.inference.predictor import Predictor
from agmodel.runs.record import Score
from agmodel.runs.row_results import row_table
from agmodel.steering import Steering

TRAINING_SAMPLES = 5  # times the rows of a curve; the other splits are scored whole
FITTED = 0.9  # of the training rows


def by_split(predictor: Predictor) -> tuple[list[Score], pd.DataFrame]:
    """The scores of each split, and how each held-out row went."""
    task, oracles, stop_token = predictor.task, _oracles(predictor), predictor.batcher.stop_token
    sampled = TRAINING_SAMPLES * predictor.model.settings.kind.sampled_rows
    scores, results = [], []
    for name in task.split_names:
        rows = task.subset(name, sampled) if name == "train" else task.split(name)
        rows = [task.with_guidance(row) for row in rows]
        for oracle in oracles:
            by_row = name != "train" and oracle == oracles[0]
            if oracle and not by_row and not any(row.guidance for row in rows):
                continue
            judged = outcomes(predictor, rows, Steering.of(oracle), whole=by_row)
            if not oracle or any(row.guidance for row in rows):
                measured = accuracies(judged, stop_token)
                scores.append(Score(name=name, oracle=oracle, examples=len(rows), **measured))
            if by_row:
                marks = (one.mark for one in judged)
                results.append(row_table(task, rows, marks).assign(split=name))
    return scores, pd.concat(results, ignore_index=True)


def by_length(predictor: Predictor) -> list[Scores]:
    """Return the scores at each length worth probing, up to the limit in the settings."""
    limit = predictor.model.settings.probe_up_to
    return at_lengths(predictor, [length for length in predictor.task.lengths() if length <= limit])


def at_lengths(predictor: Predictor, lengths: list[int]) -> list[Scores]:
    """Return the scores at these lengths, with the oracle off and on."""
    rows = []
    for length, oracle in product(lengths, _oracles(predictor)):
        judged = probe(predictor, length, oracle)
        if not oracle or any(outcome.example.guidance for outcome in judged):
            rows.append(summary(judged, length, oracle, predictor.batcher.stop_token))
    return rows


def fit_notes(settings: Settings, scores: list[Score]) -> list[str]:
    """A warning if a model that is known to have a limit gets its own training rows wrong."""
    train = next(score for score in scores if score.name == "train")
    right = train.sequence_accuracy or 0
    if not settings.kind.limit or right >= FITTED:
        return []
    return [
        f"The {settings.model} model gets only {right:.0%} of its own training rows right. Unless "
        f"training was too short, that is because {settings.kind.limit}"
    ]


def _oracles(predictor: Predictor) -> list[bool]:
    return [True] if predictor.model.settings.supervision == "oracle" else [False, True]
