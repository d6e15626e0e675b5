"""95% intervals for an accuracy or a paired difference, by a bootstrap over rows and seeds.

Rows are reweighted at random (the Bayesian bootstrap). Seeds are too few to resample: three
would give far too narrow an interval. So their part is drawn from Student's t.
"""

from typing import NamedTuple

import numpy as np

DRAWS = 10_000

Marks = np.ndarray  # [seed, row]: whether each run got each row right


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def accuracy(marks: Marks) -> Interval:
    return _interval(marks.mean(0), [marks], least=0)


def difference(marks: Marks, baseline: Marks) -> Interval:
    """Paired by row. The seeds of two models have nothing in common, so they are not paired."""
    return _interval(marks.mean(0) - baseline.mean(0), [marks, baseline], least=-1)


def _interval(by_row: np.ndarray, models: list[Marks], least: int) -> Interval:
    rng, mean = np.random.default_rng(0), float(by_row.mean())
    values, counts = np.unique(by_row, return_counts=True)
    # Half a row is added at each extreme. Otherwise ten right rows would prove 100%.
    draws = rng.dirichlet([*counts, 0.5, 0.5], DRAWS) @ [*values, least, 1]
    for marks in models:
        if len(marks) > 1:
            draws += _seed_error(marks.astype(float)) * rng.standard_t(len(marks) - 1, DRAWS)
    low, high = np.quantile(draws, [0.025, 0.975]).clip(least, 1)
    return Interval(mean, min(float(low), mean), max(float(high), mean))


def _seed_error(marks: np.ndarray) -> float:
    """The standard error of the mean over seeds.

    Seeds also differ by luck on single rows. Reweighting the rows covers that, so it is taken out.
    """
    seeds, rows = marks.shape
    luck = (marks - marks.mean(0)).var(axis=1).sum() / (seeds - 1) / rows
    return float(np.sqrt(max(marks.mean(1).var(ddof=1) - luck, 0) / seeds))
