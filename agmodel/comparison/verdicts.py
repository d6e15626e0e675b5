"""The one rule for "is it better": a paired interval over rows, seeds and data samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agmodel.comparison import intervals
from agmodel.comparison.intervals import Interval, Marks
from agmodel.comparison.results import Samples, Scored, by_sample
from agmodel.errors import InputError
from agmodel.runs.run import Run

BETTER, WORSE, NOT_SETTLED, TOO_FEW_SEEDS = "better", "worse", "not settled", "too few seeds"
FEWEST_SEEDS = 3


class Difference(NamedTuple):
    mean: float
    low: float
    high: float
    verdict: str


def accuracy(runs: Sequence[Run], splits: Sequence[str]) -> Interval:
    """The mean of the splits' accuracies, over the runs that have results for each row."""
    return accuracy_of(_samples(runs, splits, runs))


def difference(
    runs: Sequence[Run], baseline_runs: Sequence[Run], splits: Sequence[str]
) -> Difference:
    """On the data samples that both sides have."""
    every = [*runs, *baseline_runs]
    return difference_of(_samples(runs, splits, every), _samples(baseline_runs, splits, every))


def verdict(gain: Interval, seeds: int) -> str:
    """For a difference in which more is better, and the seeds of the side that has fewer."""
    if seeds < FEWEST_SEEDS:
        return TOO_FEW_SEEDS
    return BETTER if gain.low > 0 else WORSE if gain.high < 0 else NOT_SETTLED


def accuracy_of(samples: Samples) -> Interval:
    return intervals.accuracy(list(map(_marks, samples.values())))


def difference_of(samples: Samples, baseline: Samples) -> Difference:
    if not (shared := sorted(samples.keys() & baseline.keys())):
        raise InputError(
            "These models were tested on different rows, so they cannot be paired. "
            "Train them with the same test files, or the same data seeds."
        )
    sides = [[side[rows] for rows in shared] for side in (samples, baseline)]
    gain = intervals.difference(*(list(map(_marks, side)) for side in sides))
    return Difference(*gain, verdict(gain, min(sum(map(len, side)) for side in sides)))


def _samples(runs: Sequence[Run], splits: Sequence[str], peers: Sequence[Run]) -> Samples:
    if not (samples := by_sample(runs, splits, peers)):
        raise InputError(f"No run of a model has results for each row of {', '.join(splits)}.")
    return samples


def _marks(sample: Sequence[Scored]) -> list[Marks]:
    return [
        Marks(np.array([rows.correct for rows in split], float), split[0].source)
        for split in zip(*(scored.rows for scored in sample), strict=True)
    ]
