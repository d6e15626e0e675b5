"""Scoring the chosen checkpoint, as it is stored, with the oracle off and on."""

from itertools import product

import pandas as pd

from agmodel.config import Settings
from agmodel.data.example import Example
from agmodel.inference.lengths import probe, summary
from agmodel.inference.metrics import Scores, accuracies, outcomes
from agmodel.inference.predictor import Predictor
from agmodel.runs.record import Score
from agmodel.runs.row_results import row_table
from agmodel.steering import Steering

TRAINING_SAMPLES = 5  # times the rows of a curve; the other splits are scored whole
FITTED = 0.9  # of the training rows


def by_split(predictor: Predictor) -> tuple[list[Score], pd.DataFrame]:
    """Return the scores of each split, and a table of how each held-out row went."""
    task = predictor.task
    oracles = _oracles(predictor)
    scores = []
    row_tables = []
    for name in task.split_names:
        rows = _scored_rows(predictor, name)
        has_guidance = any(row.guidance for row in rows)
        for oracle in oracles:
            gives_score = has_guidance or not oracle
            gives_row_results = name != "train" and oracle == oracles[0]
            if not (gives_score or gives_row_results):
                continue
            judged = outcomes(predictor, rows, Steering.of(oracle), whole=gives_row_results)
            if gives_score:
                measured = accuracies(judged, predictor.batcher.stop_token)
                scores.append(Score(name=name, oracle=oracle, examples=len(rows), **measured))
            if gives_row_results:
                results = (outcome.row_result for outcome in judged)
                row_tables.append(row_table(task, rows, results).assign(split=name))
    return scores, pd.concat(row_tables, ignore_index=True)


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
    """Return a warning if a model that has a known limit gets its own training rows wrong."""
    train = next(score for score in scores if score.name == "train")
    right = train.sequence_accuracy or 0
    if not settings.kind.limit or right >= FITTED:
        return []
    return [
        f"The {settings.model} model gets only {right:.0%} of its own training rows right. Unless "
        f"training was too short, that is because {settings.kind.limit}"
    ]


def _scored_rows(predictor: Predictor, split: str) -> list[Example]:
    """Return the rows on which a split is scored: all of them, or a sample of training's."""
    task = predictor.task
    if split == "train":
        rows = task.subset(split, TRAINING_SAMPLES * predictor.model.settings.kind.sampled_rows)
    else:
        rows = task.split(split)
    return [task.with_guidance(row) for row in rows]


def _oracles(predictor: Predictor) -> list[bool]:
    """Return whether the oracle is on in each scoring. The first is how the model runs alone."""
    return [True] if predictor.model.settings.supervision == "oracle" else [False, True]
