"""Where a model's failures lie: by token, length, group, feature, or unseen tokens."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import pandas as pd

from agmodel.analysis.diagnosis import summary
from agmodel.data.example import Example
from agmodel.inference.diagnosis import CAUSES
from agmodel.runs.run import Run

RANKED = ("token", "group", "feature")  # the slices that have no order of their own
FALSE_ALARM = 0.05  # the probability that any token stands out by luck


@lru_cache(maxsize=64)
def by_slice(run: Run, examples: tuple[Example, ...], by: str, split: str = "") -> pd.DataFrame:
    """Return the share of examples that fail by each cause, in each slice.

    `by` is one of RANKED, "unseen", or a column of lengths. Groups are those of `split`.
    """
    table = summary(run, examples).table
    if by not in table:
        table = table.assign(**{by: _slices_of(run, examples, by, split)})
    rows = table[["cause", "correct"]].assign(slice=table[by])
    rows = rows.explode("slice", ignore_index=True)  # an example may lie in several slices
    shares = pd.DataFrame(
        {cause: (rows.cause == cause).groupby(rows["slice"]).mean() for cause in CAUSES}
    )
    shares["examples"] = rows.groupby("slice").size()
    shares["failures"] = (~rows.correct).groupby(rows["slice"]).sum()
    if by == "token":
        failures = len(table[~table.correct])
        shares = shares.loc[standing_out(shares, len(table), failures)]
    if by in RANKED:
        rates = shares.failures / shares.examples
        shares = shares.loc[rates.sort_values(ascending=False, kind="stable").index]
    return shares.reset_index()


def standing_out(slices: pd.DataFrame, examples: int, failures: int) -> list[Any]:
    """Return the slices that hold more of the failures than luck would give them.

    This is Fisher's exact test, with Bonferroni's correction for the number of slices.
    """
    names = []
    for name, size, failed in zip(slices.index, slices.examples, slices.failures, strict=True):
        by_luck = _probability_of_at_least(failed, size, failures, examples)
        if by_luck * len(slices) < FALSE_ALARM:
            names.append(name)
    return names


def _slices_of(run: Run, examples: Sequence[Example], by: str, split: str) -> list[Any]:
    """Return each example's slice, or a list if it lies in several."""
    data = run.record.data
    sources = [example.source for example in examples]
    if by == "group":
        groups = dict(zip(run.split(split), data.groups[split], strict=True))
        return [groups.get(example, "") for example in examples]
    if by == "feature":
        return list(map(data.tokenizer.features, sources))
    if by == "unseen":
        known = set(data.source_vocabulary)
        return ["All seen" if known.issuperset(source) else "Some unseen" for source in sources]
    return [sorted(set(source) - set(data.tokenizer.features(source))) for source in sources]


def _probability_of_at_least(failed: int, drawn: int, failures: int, examples: int) -> float:
    """Return the probability that examples drawn at random hold at least so many failures."""
    ways_in_all = _log_ways(examples, drawn)
    probability = 0.0
    for count in range(failed, min(drawn, failures) + 1):
        ways = _log_ways(failures, count) + _log_ways(examples - failures, drawn - count)
        probability += math.exp(ways - ways_in_all)
    return probability


def _log_ways(total: int, chosen: int) -> float:
    """Return the logarithm of the binomial coefficient."""
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)
