"""Measurements over the shipped runs, and the checks that claims are made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import pandas as pd

from agmodel.analysis.labels import group_label, split_label
from agmodel.runs.catalog import Catalog
from agmodel.runs.run import Run

# The paper's lookup models had no stop token, so its figures compare with length-given accuracy.
PAPER_MEASURE = {"lookup": "length_given_accuracy", "rewriting": "sequence_accuracy"}


class NotMeasured(Exception):
    """The runs that a claim needs are not there."""


class Measured(NamedTuple):
    """One number from each of several runs."""

    label: str
    values: list[float]
    form: str = ".0%"

    @property
    def mean(self) -> float:
        return fmean(self.values)

    @property
    def spread(self) -> float:
        return max(self.values) - min(self.values)

    def __str__(self) -> str:
        low, mean, high = (
            f"{x:{self.form}}" for x in (min(self.values), self.mean, max(self.values))
        )
        count = len(self.values)
        return f"{self.label}: {mean} " + (
            f"({count} runs, {low} to {high})" if count > 1 else "(1 run)"
        )


class Check(NamedTuple):
    passed: bool
    measured: Sequence[Measured]

    def __str__(self) -> str:
        return "; ".join(map(str, self.measured))


def at_least(measured: Measured, bound: float) -> Check:
    return Check(measured.mean >= bound, [measured])


def below(measured: Measured, bound: float) -> Check:
    return Check(measured.mean < bound, [measured])


def ahead(first: Measured, second: Measured, margin: float = 0.0) -> Check:
    return Check(first.mean > second.mean + margin, [first, second])


def steadier(first: Measured, second: Measured) -> Check:
    if min(len(first.values), len(second.values)) < 2:
        raise NotMeasured
    return Check(first.spread <= second.spread, [first, second])


@dataclass(frozen=True)
class Runs:
    """Some of the shipped runs, and what can be measured on them."""

    label: str
    runs: Sequence[Run]

    @classmethod
    def shipped(cls, catalog: Catalog, name: str) -> "Runs":
        groups = catalog.shipped(name)
        if not groups:
            raise NotMeasured
        return cls(group_label(groups[0]), groups[0].runs)

    def where(self, label: str, **settings: Any) -> "Runs":
        chosen = [
            r for r in self.runs if all(getattr(r.settings, k) == v for k, v in settings.items())
        ]
        if not chosen:
            raise NotMeasured
        return Runs(label, chosen)

    def each(self, what: str, measure: Callable[[Run], float], form: str = ".0%") -> Measured:
        return Measured(f"{self.label}, {what}", [measure(run) for run in self.runs], form)

    def score(self, *splits: str, measure: str | None = None) -> Measured:
        """The mean over splits."""

        def of(run: Run) -> float:
            scores = {s.name: s for s in run.record.scores if s.oracle == run.needs_oracle}
            name = measure or PAPER_MEASURE[run.settings.task]
            return fmean(getattr(scores[split], name) for split in splits)

        what = split_label(splits[0]).lower() if len(splits) == 1 else "all held-out sets"
        return self.each(_described(what, measure, oracle=False), of)

    def at_length(self, length: int, measure: str | None = None, oracle: bool = False) -> Measured:
        def of(run: Run) -> float:
            rows = run.lengths[run.lengths.oracle == run.needs_oracle].set_index("length")
            return float(rows[measure or PAPER_MEASURE[run.settings.task]][length])

        return self.each(_described(f"{length} tables", measure, oracle), of)

    def curve(
        self, what: str, split: str, column: str, summary: Callable[[pd.Series], float], form: str
    ) -> Measured:
        def of(run: Run) -> float:
            return summary(run.history[run.history.split == split].set_index("step")[column])

        return self.each(what, of, form)


def _described(what: str, measure: str | None, oracle: bool) -> str:
    attention = "attention accuracy on " if measure == "attention_accuracy" else ""
    return attention + what + ", oracle on" * oracle
