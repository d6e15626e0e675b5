"""95% intervals for a mean or a paired difference, over test rows, seeds and data samples.

Each of the three adds a variance. The interval is Student's, with the degrees of freedom that
Welch and Satterthwaite give for their sum.
"""

from collections.abc import Iterable, Sequence
from math import inf, sqrt
from statistics import fmean, variance
from typing import NamedTuple

import numpy as np

ANGLES = np.linspace(0, np.pi / 2, 2001)


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


class Marks(NamedTuple):
    """How the runs of one model did on one split."""

    right: np.ndarray  # [run, row]
    source: np.ndarray  # [row]: a number that rows with the same source share


Sample = Sequence[Marks]  # the splits of one data sample, each with the same runs


class Variance(NamedTuple):
    size: float
    doubt: float  # its term in Satterthwaite's sum; the fewer degrees of freedom, the larger


def accuracy(samples: Sequence[Sample]) -> Interval:
    """Samples weigh the same, and so do their splits."""
    by_row = [[Marks(split.right.mean(0), split.source) for split in sample] for sample in samples]
    return _interval(by_row, [_of_seeds(samples)], least=0)


def difference(samples: Sequence[Sample], baseline: Sequence[Sample]) -> Interval:
    """Paired by sample and row. Two models' seeds have nothing in common, so they are not."""
    by_row = [
        [Marks(a.right.mean(0) - b.right.mean(0), a.source) for a, b in zip(*pair, strict=True)]
        for pair in zip(samples, baseline, strict=True)
    ]
    return _interval(by_row, [_of_seeds(samples), _of_seeds(baseline)], least=-1)


def of_runs(values: Iterable[float]) -> Interval:
    """For a figure that has one number a run, such as a loss. One run gives it no bounds."""
    return _welch(list(values))


def between_runs(values: Iterable[float], baseline_values: Iterable[float]) -> Interval:
    return _welch(list(values), [-value for value in baseline_values])


def _welch(*terms: list[float]) -> Interval:
    mean, margin = sum(map(fmean, terms)), inf
    if min(map(len, terms)) > 1:
        margin = _margin([_variance(variance(t) / len(t), len(t) - 1) for t in terms])
    return Interval(mean, mean - margin, mean + margin)


def _interval(by_row: Sequence[Sample], of_seeds: list[Variance], least: int) -> Interval:
    means = [fmean(split.right.mean() for split in sample) for sample in by_row]
    centre, of_rows = _of_rows([split for sample in by_row for split in sample], least)
    mean, parts = fmean(means), [of_rows, *of_seeds]
    if len(means) > 1:  # samples may differ by more than their rows and seeds explain
        whole = variance(means) / len(means)
        beyond = max(whole - sum(part.size for part in parts), 0)
        # With one run a sample, only this tells of the seeds, so all of it is in doubt.
        doubted = beyond if any(part.doubt for part in of_seeds) else whole
        parts.append(Variance(beyond, doubted**2 / (len(means) - 1)))
    margin = _margin(parts)
    low, high = max(centre - margin, least), min(centre + margin, 1)
    return Interval(mean, min(low, mean), max(high, mean))


def _of_rows(splits: Sequence[Marks], least: int) -> tuple[float, Variance]:
    """The interval's centre, and the variance from the choice of sources.

    One source is added at each extreme. Otherwise ten right rows would prove 100%.
    """
    mean = fmean(split.right.mean() for split in splits)
    shares = np.concatenate([_by_source(np.ones(len(s.source)), s.source) for s in splits])
    errors = np.concatenate([_by_source(s.right - s.right.mean(), s.source) for s in splits])
    shares, errors = shares / len(splits), errors / len(splits)
    added = float(shares @ shares)  # the share of a typical row's source
    centre = (mean + added * (least + 1)) / (1 + 2 * added)
    squares = errors @ errors + added**2 * ((least - centre) ** 2 + (1 - centre) ** 2)
    # A few sources with many rows each leave few degrees of freedom.
    return centre, _variance(squares / (1 + 2 * added) ** 2, added**2 / (shares**4).sum())


def _of_seeds(samples: Sequence[Sample]) -> Variance:
    """Seeds also differ by luck on single rows. That is in the rows' variance, so it goes out."""
    squares = luck = 0.0
    for sample in samples:
        apart = [Marks(split.right - split.right.mean(0), split.source) for split in sample]
        squares += (np.mean([split.right.mean(1) for split in apart], axis=0) ** 2).sum()
        for right, source in apart:
            errors = np.array([_by_source(run - run.mean(), source) for run in right])
            luck += (errors**2).sum() / len(sample) ** 2
    runs = [len(sample[0].right) for sample in samples]
    if not (freedom := sum(runs) - len(runs)):
        return Variance(0, 0)
    scale = fmean(1 / count for count in runs) / len(runs) / freedom
    return Variance(max(squares - luck, 0) * scale, (squares * scale) ** 2 / freedom)


def _by_source(values: np.ndarray, source: np.ndarray) -> np.ndarray:
    """What each source adds to the mean of the values."""
    return np.bincount(source, values) / len(values)


def _variance(size: float, freedom: float) -> Variance:
    return Variance(size, size**2 / freedom)


def _margin(parts: Sequence[Variance]) -> float:
    size, doubt = map(sum, zip(*parts, strict=True))
    return student_t(size**2 / doubt) * sqrt(size) if doubt else 0.0


def student_t(freedom: float) -> float:
    """The 97.5% point. With t = √freedom · tan(a), the angle's density is cos(a)^(freedom - 1)."""
    freedom = min(max(freedom, 1), 1000)
    density = np.cos((ANGLES[1:] + ANGLES[:-1]) / 2) ** (freedom - 1)
    angle = np.interp(0.95, density.cumsum() / density.sum(), ANGLES[1:])
    return float(sqrt(freedom) * np.tan(angle))
