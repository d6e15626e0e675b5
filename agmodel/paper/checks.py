"""Checks on what runs measure. Each rests on a 95% interval, as every verdict of ours does."""

from collections.abc import Sequence
from math import inf, sqrt
from statistics import fmean
from typing import NamedTuple

from agmodel.analysis.labels import counted
from agmodel.comparison import intervals, verdicts
from agmodel.comparison.intervals import Interval
from agmodel.runs.run import Run

RULE = (
    "A check is settled when its 95% interval lies on one side of the bound, with at least "
    f"{verdicts.FEWEST_SEEDS} seeds a model. The interval is the one on Compare: it covers the "
    "choice of seeds and, for an accuracy, of test rows. A claim holds if all its checks pass. If "
    "one fails, it does not hold, or holds in part if another passes."
)


class Measured(NamedTuple):
    """One number from each of several runs."""

    label: str
    values: list[float]
    seeds: int  # runs that share a seed start alike, so they count once
    form: str = ".0%"
    runs: Sequence[Run] = ()  # with the splits, if it is an accuracy that is known row by row
    splits: Sequence[str] = ()

    @property
    def mean(self) -> float:
        return fmean(self.values)

    @property
    def interval(self) -> Interval:
        if self.splits:
            return verdicts.accuracy(self.runs, self.splits)
        return intervals.of_runs(self.values)

    def minus(self, other: "Measured") -> Interval:
        if self.splits and self.splits == other.splits:
            return Interval(*verdicts.difference(self.runs, other.runs, self.splits)[:3])
        return intervals.between_runs(self.values, other.values)

    def spread(self) -> "Measured":
        """Each run's distance from the mean, as in Levene's test."""
        count = len(self.values)
        unbiased = sqrt(count / max(count - 1, 1))  # a run pulls the mean towards itself
        distances = [unbiased * abs(value - self.mean) for value in self.values]
        return Measured(f"{self.label}, distance from the mean", distances, self.seeds, ".1%")

    def __str__(self) -> str:
        return f"{self.label}: {self.mean:{self.form}} ({counted(self.seeds, 'seeds')})"


class Check(NamedTuple):
    passed: bool | None  # None: not settled
    measured: Sequence[Measured]
    interval: Interval | None = None  # of the one figure, or of the first less the second

    def __str__(self) -> str:
        figures = "; ".join(map(str, self.measured))
        if not self.interval:
            return f"{figures}. Too few seeds."
        low, high = (f"{end:z{self.measured[0].form}}" for end in self.interval[1:])
        return f"{figures}. {'Difference' if self.measured[1:] else 'Interval'}: {low} to {high}."


def above(measured: Measured, bound: float) -> Check:
    return _settle([measured], bound, inf)


def below(measured: Measured, bound: float) -> Check:
    return _settle([measured], -inf, bound)


def ahead(first: Measured, second: Measured, by: float = 0.0, at_most: float = inf) -> Check:
    return _settle([first, second], by, at_most)


def alike(first: Measured, second: Measured, within: float) -> Check:
    return ahead(first, second, -within, within)


def verdict(checks: Sequence[Check]) -> str:
    outcomes = {check.passed for check in checks}
    if not outcomes:
        return "not measured"
    if False in outcomes:
        return "holds in part" if True in outcomes else "does not hold"
    return "not settled" if None in outcomes else "holds"


def _settle(sides: list[Measured], start: float, end: float) -> Check:
    """Whether all of the interval lies between start and end, or none of it."""
    if any(side.seeds < verdicts.FEWEST_SEEDS for side in sides):
        return Check(None, sides)
    interval = sides[0].minus(sides[1]) if sides[1:] else sides[0].interval
    inside = start < interval.low and interval.high < end
    outside = interval.high <= start or end <= interval.low  # so a tie is no win
    return Check(inside if inside or outside else None, sides, interval)
