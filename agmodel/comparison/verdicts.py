"""The one rule for "is it better": a paired interval over rows, seeds and data samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agmodel.comparison import intervals
from agmodel.comparison.intervals import Interval, SplitResults
from agmodel.comparison.results import Samples, Scored, by_sample
from agmodel.errors import InputError
from agmodel.runs.run import Run

BETTER = "better"
WORSE = "worse"
NOT_SETTLED = "not settled"
TOO_FEW_SEEDS = "too few seeds"
FEWEST_SEEDS = 3


class Difference(NamedTuple):
    """A model's gain over the baseline, with its 95% interval and the verdict."""

    mean: float
    low: float
    high: float
    verdict: str


def accuracy(runs: Sequence[Run], splits: Sequence[str]) -> Interval:
    """Return the mean of the splits' accuracies, over the runs that have results for each row."""
    return accuracy_of(_samples(runs, splits, runs))


def difference(
    runs: Sequence[Run], baseline_runs: Sequence[Run], splits: Sequence[str]
) -> Difference:
    """Return the runs' gain over the baseline's, on the data samples that both have."""
    every = [*runs, *baseline_runs]
    return difference_of(_samples(runs, splits, every), _samples(baseline_runs, splits, every))


def verdict(gain: Interval, seeds: int) -> str:
    """Return the verdict on a gain, given the number of seeds of the side that has fewer."""
    if seeds < FEWEST_SEEDS:
        return TOO_FEW_SEEDS
    if gain.low > 0:
        return BETTER
    if gain.high < 0:
        return WORSE
    return NOT_SETTLED


def accuracy_of(samples: Samples) -> Interval:
    """Return the accuracy of a model's results, with its interval."""
    return intervals.accuracy([_as_arrays(seeds) for seeds in samples.values()])


def difference_of(samples: Samples, baseline: Samples) -> Difference:
    """Return the gain of some results over the baseline's, on the samples that both have."""
    shared = sorted(samples.keys() & baseline.keys())
    if not shared:
        raise InputError(
            "These models were tested on different rows, so they cannot be paired. "
            "Train them with the same test files, or the same data seeds."
        )
    ours = [samples[key] for key in shared]
    theirs = [baseline[key] for key in shared]
    gain = intervals.difference(list(map(_as_arrays, ours)), list(map(_as_arrays, theirs)))
    seeds = min(sum(map(len, ours)), sum(map(len, theirs)))
    return Difference(*gain, verdict(gain, seeds))


def _samples(runs: Sequence[Run], splits: Sequence[str], peers: Sequence[Run]) -> Samples:
    samples = by_sample(runs, splits, peers)
    if not samples:
        raise InputError(f"No run of a model has results for each row of {', '.join(splits)}.")
    return samples


def _as_arrays(seeds: Sequence[Scored]) -> list[SplitResults]:
    """Return for each split of one data sample which rows each seed got right."""
    splits = []
    for by_seed in zip(*(seed.rows for seed in seeds), strict=True):
        right = np.array([rows.correct for rows in by_seed], float)
        splits.append(SplitResults(right, by_seed[0].source))
    return splits
