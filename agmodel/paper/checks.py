"""Checks on what runs measure. Each rests on a 95% interval, as every verdict of ours does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, sqrt
from statistics import fmean
from typing import NamedTuple

from agmodel.comparison import intervals, verdicts
from agmodel.comparison.intervals import Interval
from agmodel.runs.run import Run

RULE = (
    "A check is settled when its 95% interval lies on one side of the bound, with at least "
    f"{verdicts.FEWEST_SEEDS} seeds a model. The interval is the one on Compare: it covers the "
    "choice of seeds and, for an accuracy, of test rows. A claim holds if all its checks pass. If "
    "one fails, it does not hold, or holds in part if another passes."
)


@dataclass(frozen=True)
class Measured:
    """One number from each of a model's runs."""

    label: str  # the model's name
    quantity: str  # such as "accuracy"
    where: str  # such as "on held-out tables"
    values: list[float]
    seeds: int  # runs that share a seed start alike, so they count once
    runs: Sequence[Run] = ()
    splits: Sequence[str] = ()  # if it is an accuracy that is known row by row
    is_share: bool = True  # and so is shown as a percentage
    decimals: int = 0

    @property
    def mean(self) -> float:
        return fmean(self.values)

    @property
    def interval(self) -> Interval:
        if self.splits:
            return verdicts.accuracy(self.runs, self.splits)
        mean, low, high = intervals.of_runs(self.values)
        if self.is_share and min(self.values) >= 0:  # a share of a loss can be negative
            return Interval(mean, max(low, 0), min(high, 1))
        return Interval(mean, low, high)

    def minus(self, other: "Measured") -> Interval:
        """Return the interval of the gap to another, paired by row where both have the same."""
        if self.splits and self.splits == other.splits:
            gap = verdicts.difference(self.runs, other.runs, self.splits)
            return Interval(gap.mean, gap.low, gap.high)
        return intervals.between_runs(self.values, other.values)

    def spread(self) -> "Measured":
        """Return each run's distance from the mean, as in Levene's test."""
        count = len(self.values)
        unbiased = sqrt(count / max(count - 1, 1))  # a run pulls the mean towards itself
        distances = [unbiased * abs(value - self.mean) for value in self.values]
        quantity = f"distance from the mean {self.quantity}"
        return replace(self, quantity=quantity, values=distances, splits=(), decimals=1)


class Check(NamedTuple):
    """Whether one figure, or the first less the second, lies between `least` and `most`."""

    passed: bool | None  # None: not settled
    measured: Sequence[Measured]
    interval: Interval | None = None  # None: too few seeds
    least: float = -inf
    most: float = inf

    @property
    def is_gap(self) -> bool:
        return len(self.measured) > 1


def above(measured: Measured, bound: float) -> Check:
    return _settle([measured], bound, inf)


def below(measured: Measured, bound: float) -> Check:
    return _settle([measured], -inf, bound)


def ahead(first: Measured, second: Measured, by: float = 0.0, at_most: float = inf) -> Check:
    """Check that the first exceeds the second by over `by`, and by under `at_most`."""
    return _settle([first, second], by, at_most)


def alike(first: Measured, second: Measured, within: float) -> Check:
    return ahead(first, second, -within, within)


def verdict(checks: Sequence[Check]) -> str:
    """Return the verdict on a claim that has these checks."""
    outcomes = {check.passed for check in checks}
    if not outcomes:
        return "not measured"
    if False in outcomes:
        return "holds in part" if True in outcomes else "does not hold"
    return "not settled" if None in outcomes else "holds"


def deciding(checks: Sequence[Check]) -> Check:
    """Return the check that decides the verdict.

    That is the first that fails, or else the first that is not settled. If all pass, it is the one
    that passes most narrowly.
    """

    def room_to_spare(check: Check) -> float:
        assert check.interval  # a check that passes has one
        return min(check.interval.low - check.least, check.most - check.interval.high)

    failed = [check for check in checks if check.passed is False]
    unsettled = [check for check in checks if check.passed is None]
    against = failed + unsettled
    return against[0] if against else min(checks, key=room_to_spare)


def _settle(sides: list[Measured], least: float, most: float) -> Check:
    """Return the check of whether a figure, or the gap between two, lies between the bounds.

    It passes if its whole interval lies between them, and fails if none of it does. Otherwise, or
    with too few seeds, it is not settled.
    """
    if any(side.seeds < verdicts.FEWEST_SEEDS for side in sides):
        return Check(None, sides, None, least, most)
    interval = sides[0].minus(sides[1]) if len(sides) > 1 else sides[0].interval
    inside = least < interval.low and interval.high < most
    outside = interval.high <= least or most <= interval.low  # so a tie is no win
    passed = inside if inside or outside else None
    return Check(passed, sides, interval, least, most)
