"""Checks on what runs measure, under one rule that keeps noise from deciding a verdict."""

from collections.abc import Callable, Sequence
from math import inf
from statistics import fmean
from typing import NamedTuple

FEWEST_SEEDS = 3
RULE = (
    f"A check is settled only if each side has at least {FEWEST_SEEDS} seeds, and it comes out the "
    "same whichever of their runs are taken. A claim holds if all its checks pass. If one fails, "
    "it does not hold, or holds in part if another passes. Otherwise it is not settled."
)


class Measured(NamedTuple):
    """One number from each of several runs."""

    label: str
    values: list[float]
    seeds: int  # runs that share a seed start alike, so they count once
    form: str = ".0%"
    summary: Callable[[list[float]], float] = fmean

    @property
    def mean(self) -> float:
        return fmean(self.values)

    @property
    def low(self) -> float:
        return min(self.values)

    @property
    def high(self) -> float:
        return max(self.values)

    def spread(self) -> "Measured":
        """The range of all runs, and that of their closest half, since a range is noisy too."""
        ordered, reach = sorted(self.values), (len(self.values) - 1) // 2
        closest = min(high - low for low, high in zip(ordered, ordered[reach:], strict=False))
        ranges = [closest, self.high - self.low]
        return self._replace(label=f"{self.label}, spread", values=ranges, summary=max)

    def __str__(self) -> str:
        figures = self.low, self.summary(self.values), self.high
        low, summary, high = (f"{figure:{self.form}}" for figure in figures)
        seeds = f"{self.seeds} seed" + "s" * (self.seeds > 1)
        return f"{self.label}: {summary} ({f'{low} to {high}, ' * (low != high)}{seeds})"


class Check(NamedTuple):
    passed: bool | None  # None: not settled
    measured: Sequence[Measured]

    def __str__(self) -> str:
        return "; ".join(map(str, self.measured))


def above(measured: Measured, bound: float) -> Check:
    return _settle(measured.low, measured.high, bound, inf, [measured])


def below(measured: Measured, bound: float) -> Check:
    return _settle(measured.low, measured.high, -inf, bound, [measured])


def ahead(first: Measured, second: Measured, by: float = 0.0, at_most: float = inf) -> Check:
    return _settle(first.low - second.high, first.high - second.low, by, at_most, [first, second])


def alike(first: Measured, second: Measured, within: float) -> Check:
    return ahead(first, second, -within, within)


def verdict(checks: Sequence[Check]) -> str:
    outcomes = {check.passed for check in checks}
    if not outcomes:
        return "not measured"
    if False in outcomes:
        return "holds in part" if True in outcomes else "does not hold"
    return "not settled" if None in outcomes else "holds"


def _settle(low: float, high: float, start: float, end: float, sides: list[Measured]) -> Check:
    """Whether all that was seen, from low to high, lies between start and end, or none of it."""
    inside, outside = start < low and high < end, high < start or end < low
    enough = all(side.seeds >= FEWEST_SEEDS for side in sides)
    return Check(inside if enough and (inside or outside) else None, sides)
