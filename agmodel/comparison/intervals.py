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


class SplitResults(NamedTuple):
    """How the runs of one model did on one split."""

    right: np.ndarray  # [run, row], or [row] once it is averaged over the runs
    source: np.ndarray  # [row]: a number that rows with the same source share


Sample = Sequence[SplitResults]  # the splits of one data sample, each with the same runs


class Variance(NamedTuple):
    size: float
    satterthwaite_term: float  # the size squared, over its degrees of freedom


def accuracy(samples: Sequence[Sample]) -> Interval:
    """Return a model's accuracy. Samples weigh the same, and so do their splits."""
    by_row = [_mean_over_runs(sample) for sample in samples]
    return _interval(by_row, [_seed_variance(samples)], least=0)


def difference(samples: Sequence[Sample], baseline: Sequence[Sample]) -> Interval:
    """Return a model's gain over the baseline, paired by sample and row but not by seed."""
    by_row = [_gain_by_row(ours, theirs) for ours, theirs in zip(samples, baseline, strict=True)]
    return _interval(by_row, [_seed_variance(samples), _seed_variance(baseline)], least=-1)


def of_runs(values: Iterable[float]) -> Interval:
    """Return the mean of a figure that has one number a run, such as a loss."""
    return _welch(list(values))


def between_runs(values: Iterable[float], baseline_values: Iterable[float]) -> Interval:
    """Return the difference of two such means."""
    return _welch(list(values), [-value for value in baseline_values])


def _welch(*terms: list[float]) -> Interval:
    """Return Welch's interval for the sum of the terms' means.

    Each term has a value for each run. If a term has only one, the interval has no bounds.
    """
    mean = sum(map(fmean, terms))
    if min(map(len, terms)) < 2:
        return Interval(mean, -inf, inf)
    variances = [_variance(variance(term) / len(term), len(term) - 1) for term in terms]
    margin = _margin(variances)
    return Interval(mean, mean - margin, mean + margin)


def _mean_over_runs(sample: Sample) -> Sample:
    return [SplitResults(split.right.mean(0), split.source) for split in sample]


def _gain_by_row(sample: Sample, baseline: Sample) -> Sample:
    pairs = zip(_mean_over_runs(sample), _mean_over_runs(baseline), strict=True)
    return [SplitResults(ours.right - theirs.right, ours.source) for ours, theirs in pairs]


def _mean_over_splits(splits: Sequence[SplitResults]) -> float:
    return fmean(split.right.mean() for split in splits)


def _interval(by_row: Sequence[Sample], seed_variances: list[Variance], least: int) -> Interval:
    """Return the interval of the mean over samples, for a figure that goes from `least` to 1.

    In `by_row`, each split's `right` is [row]: it is already averaged over the runs.
    """
    means = [_mean_over_splits(sample) for sample in by_row]
    mean = fmean(means)
    all_splits = [split for sample in by_row for split in sample]
    centre, row_variance = _centre_and_row_variance(all_splits, least)
    variances = [row_variance, *seed_variances]
    if len(means) > 1:
        variances.append(_sample_variance(means, row_variance, seed_variances))
    margin = _margin(variances)
    low = max(centre - margin, least)
    high = min(centre + margin, 1)
    return Interval(mean, min(low, mean), max(high, mean))


def _sample_variance(means: list[float], of_rows: Variance, of_seeds: list[Variance]) -> Variance:
    """Return the variance between data samples, beyond what their rows and seeds explain.

    `means` has the mean of each sample.
    """
    total = variance(means) / len(means)
    explained = sum(part.size for part in (of_rows, *of_seeds))
    unexplained = max(total - explained, 0)
    # With one run a sample, only this tells of the seeds, so all of it is an estimate.
    seeds_are_measured = any(part.satterthwaite_term for part in of_seeds)
    estimated = unexplained if seeds_are_measured else total
    return Variance(unexplained, estimated**2 / (len(means) - 1))


def _centre_and_row_variance(splits: Sequence[SplitResults], least: int) -> tuple[float, Variance]:
    """Return the interval's centre, and the variance from the choice of sources.

    Each split's `right` [row] goes from `least` to 1. Two imagined sources are added, one at each
    of those extremes. Otherwise ten right rows would prove 100%.
    """
    shares_by_split = [_by_source(np.ones(len(source)), source) for _, source in splits]
    errors_by_split = [_by_source(right - right.mean(), source) for right, source in splits]
    shares = np.concatenate(shares_by_split) / len(splits)
    errors = np.concatenate(errors_by_split) / len(splits)

    added = float(shares @ shares)  # the share of a typical row's source
    total_weight = 1 + 2 * added
    centre = (_mean_over_splits(splits) + added * (least + 1)) / total_weight
    added_squares = added**2 * ((least - centre) ** 2 + (1 - centre) ** 2)
    size = (errors @ errors + added_squares) / total_weight**2
    freedom = added**2 / (shares**4).sum()  # low where a few sources have many rows each
    return centre, _variance(size, freedom)


def _seed_variance(samples: Sequence[Sample]) -> Variance:
    """Return the variance that the choice of seeds adds to a model's mean accuracy.

    In each split, `right` [run, row] is 1 where a run got a row right, and `source` [row] numbers
    the rows' sources.

    Runs also differ by luck on single rows. The variance over rows already counts that luck, so it
    is subtracted here. With one run in each sample, nothing can be measured and the result is 0.
    """
    run_counts = [len(sample[0].right) for sample in samples]
    freedom = sum(run_counts) - len(run_counts)
    if not freedom:
        return Variance(0, 0)

    squares = luck = 0.0
    for sample in samples:
        deviations = [SplitResults(right - right.mean(0), source) for right, source in sample]
        by_run = np.mean([split.right.mean(1) for split in deviations], axis=0)
        squares += (by_run**2).sum()
        for right, source in deviations:
            errors = np.array([_by_source(run - run.mean(), source) for run in right])
            luck += (errors**2).sum() / len(sample) ** 2
    # Dividing by `freedom` gives one run's variance. The rest makes it that of the overall mean.
    scale = fmean(1 / count for count in run_counts) / len(run_counts) / freedom
    size = max(squares - luck, 0) * scale
    size_with_luck = squares * scale  # what was measured, and so what is uncertain
    return Variance(size, satterthwaite_term=size_with_luck**2 / freedom)


def _by_source(values: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Return what each source adds to the mean of `values` [row]. `source` [row] numbers them."""
    return np.bincount(source, values) / len(values)


def _variance(size: float, freedom: float) -> Variance:
    return Variance(size, size**2 / freedom)


def _margin(parts: Sequence[Variance]) -> float:
    """Return half the width of the 95% interval for a sum of variances."""
    size = sum(part.size for part in parts)
    terms = sum(part.satterthwaite_term for part in parts)
    if not terms:
        return 0.0
    freedom = size**2 / terms
    return student_t(freedom) * sqrt(size)


def student_t(freedom: float) -> float:
    """Return the 97.5% point of Student's t distribution, without loading SciPy."""
    # With t = √freedom · tan(a), the angle a has the density cos(a)^(freedom - 1).
    freedom = min(max(freedom, 1), 1000)
    midpoints = (ANGLES[1:] + ANGLES[:-1]) / 2
    density = np.cos(midpoints) ** (freedom - 1)
    angle = np.interp(0.95, density.cumsum() / density.sum(), ANGLES[1:])
    return float(sqrt(freedom) * np.tan(angle))
