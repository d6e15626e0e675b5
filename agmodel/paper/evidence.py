"""A claim's checks as sentences and as a table to draw, so that both agree with its verdict."""

from collections.abc import Sequence
from math import inf, nan

import pandas as pd

from agmodel.analysis.labels import counted
from agmodel.paper.checks import Check, Measured

SYMBOLS = {True: "✓", False: "✕", None: "?"}
MOST_DECIMALS = 5


def figures(check: Check) -> str:
    """Return a sentence that gives a check's figures, and names each model."""
    first = check.measured[0]
    quantity = first.quantity.capitalize()
    if _is_of_one_model(check):
        scores = [f"{_mean(side)} {side.where}" for side in check.measured]
        return f"{quantity} is {' and '.join(scores)} for {_model(first)}."
    scores = [f"{_mean(side)} for {_model(side)}" for side in check.measured]
    return f"{quantity} {first.where} is {' and '.join(scores)}."


def reasoning(check: Check) -> str:
    """Return a sentence that sets a check's interval against its bounds."""
    if not check.interval:
        return "There are too few seeds to judge."
    first = check.measured[0]
    decimals = _telling_decimals(check)
    sign = "%" if first.is_share and not check.is_gap else ""

    def shown(value: float) -> str:
        return _number(value, first, decimals) + sign

    if check.least == -inf:
        needed = f"under {shown(check.most)}"
    elif check.most == inf:
        needed = f"over {shown(check.least)}"
    else:
        needed = f"between {shown(check.least)} and {shown(check.most)}"
    interval = f"{shown(check.interval.low)} to {shown(check.interval.high)}"
    if check.is_gap and first.is_share:
        interval += " points"
    subject = "The gap's interval" if check.is_gap else "Its interval"
    return f"{subject} is {interval}, and the claim needs it {needed}."


def seeds_overlap(check: Check) -> bool:
    """Return whether a model is ahead on average, though not in every run."""
    if not check.passed or not check.is_gap or check.least < 0:
        return False
    first, second = check.measured
    return min(first.values) < max(second.values)


def table(checks: Sequence[Check]) -> pd.DataFrame:
    """Return a row for each run of each side of each check, with the interval and its bounds.

    A gap's interval and bounds are counted from the second side's mean, so that they lie on the
    same axis as the runs.
    """
    rows = []
    for number, check in enumerate(checks, 1):
        first = check.measured[0]
        origin = check.measured[1].mean if check.is_gap else 0.0
        _, low, high = check.interval or (nan, nan, nan)
        against_itself = check.is_gap and _is_of_one_model(check)
        title = first.quantity if against_itself else first.where.removeprefix("on ")
        of_check = {
            "check": number,
            "title": f"{SYMBOLS[check.passed]} {title.capitalize()}",
            "low": origin + low,
            "high": origin + high,
            "least": origin + check.least,
            "most": origin + check.most,
        }
        for place, side in enumerate(check.measured):
            name = f"{side.label} {side.where}" if against_itself else side.label
            of_side = of_check | {"side": place, "run": name}
            rows += [of_side | row for row in _row_for_each_run(side)]
    return pd.DataFrame(rows)


def _row_for_each_run(side: Measured) -> list[dict[str, object]]:
    return [
        {
            "label": side.label,
            "model": run.settings.model,
            "supervision": run.settings.supervision,
            "seed": run.settings.seed,
            "quantity": side.quantity,
            "value": value,
        }
        for run, value in zip(side.runs, side.values, strict=True)
    ]


def _is_of_one_model(check: Check) -> bool:
    return len({side.label for side in check.measured}) == 1


def _model(side: Measured) -> str:
    return f"{side.label} ({counted(side.seeds, 'seeds')})"


def _mean(side: Measured) -> str:
    return _number(side.mean, side, side.decimals) + ("%" if side.is_share else "")


def _number(value: float, side: Measured, decimals: int) -> str:
    """Return a value in the unit of that side, which is points for a share."""
    scale = 100 if side.is_share else 1
    return f"{scale * value:z,.{decimals}f}".replace("-", "−")


def _telling_decimals(check: Check) -> int:
    """Return the fewest decimals that tell the interval's ends and the bounds apart."""
    assert check.interval
    first = check.measured[0]
    numbers = {check.least, check.most, check.interval.low, check.interval.high}
    for decimals in range(first.decimals, MOST_DECIMALS):
        shown = {_number(number, first, decimals) for number in numbers}
        if len(shown) == len(numbers):
            return decimals
    return MOST_DECIMALS
