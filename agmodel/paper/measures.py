"""What the paper's claims measure on shipped runs. Nothing here needs weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import log2
from statistics import fmean
from typing import Any

import pandas as pd

from agmodel.analysis.labels import group_label, split_label
from agmodel.paper.checks import Measured
from agmodel.runs.catalog import Catalog
from agmodel.runs.pooling import pool
from agmodel.runs.run import Run

ACCURACY, ATTENTION = "sequence_accuracy", "attention_accuracy"


class NotMeasured(Exception):
    """The runs that a claim needs are not there."""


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

    def by_recipe(self) -> list["Runs"]:
        """Return a grid's points, each with its seeds."""
        return [Runs(self.label, seeds) for seeds in pool(self.runs)]

    def each(self, what: str, measure: Callable[[Run], float], form: str = ".0%") -> Measured:
        seeds = len({run.settings.seed for run in self.runs})
        return Measured(f"{self.label}, {what}", [measure(run) for run in self.runs], seeds, form)

    def score(self, *splits: str, measure: str = ACCURACY) -> Measured:
        """The mean over splits."""
        what = _described(_named(splits), measure)
        measured = self.each(what, lambda run: fmean(_scores(run, splits, measure)))
        by_row = measure == ACCURACY and "train" not in splits
        if by_row and all(run.has_row_results for run in self.runs):
            return measured._replace(runs=self.runs, splits=splits)
        return measured

    def worst(self, *splits: str) -> Measured:
        return self.each("worst test set", lambda run: min(_scores(run, splits)))

    def at_length(self, length: int, measure: str = ACCURACY, oracle: bool = False) -> Measured:
        def of(run: Run) -> float:
            table = run.lengths[run.lengths.oracle] if oracle else run.unsteered(run.lengths)
            return float(table.set_index("length")[measure][length])

        return self.each(
            _described(f"{length} tables", measure) + (", oracle on" if oracle else ""), of
        )

    def entropy(self, *splits: str) -> Measured:
        """The mean over the steps of the examples that each checkpoint recorded."""

        def of(run: Run) -> float:
            shots = (s for s in run.snapshots if s.step == run.record.best_step)
            return fmean(bits(row) for s in shots if s.split in splits for row in s.trace.attention)

        return self.each(f"bits of entropy on {_named(splits)}", of, ".2f")

    def rise_in_loss(self, split: str) -> Measured:
        """From the lowest task loss to the last."""

        def of(run: Run) -> float:
            losses = _curve(run, split, "task_loss")
            return float(losses.iloc[-1] - losses.min())

        return self.each("rise in loss", of, ".2f")

    def later_fall(self, split: str) -> Measured:
        """The share of a split's task loss that goes after the training loss has settled."""

        def of(run: Run) -> float:
            training, losses = (_curve(run, name, "task_loss") for name in ("train", split))
            settled = _first_step(training <= 0.05 * training.iloc[0])
            return float(1 - losses.iloc[-1] / losses[settled])

        return self.each(f"later fall on {_named([split])}", of)

    def step_of_reaching(self, accuracy: float, split: str) -> Measured:
        def of(run: Run) -> float:
            return _first_step(_curve(run, split, ACCURACY) >= accuracy)

        return self.each(f"step of reaching {accuracy:.0%}", of, ".0f")


def bits(weights: Sequence[float]) -> float:
    """The entropy of one step's attention. Stored weights are rounded, so may not sum to 1."""
    total = sum(weights)
    return sum(weight / total * log2(total / weight) for weight in weights if weight)


def _scores(run: Run, splits: Sequence[str], measure: str = ACCURACY) -> list[float]:
    return _by_split(run)[measure][list(splits)].tolist()


@lru_cache(maxsize=256)
def _by_split(run: Run) -> pd.DataFrame:
    return run.unsteered(run.scores).set_index("name")


def _curve(run: Run, split: str, column: str) -> pd.Series:
    return run.history[run.history.split == split].set_index("step")[column]


def _first_step(reached: pd.Series) -> int:
    """A run that never gets there counts as getting there at its last step."""
    return int(min(reached.index[reached], default=reached.index[-1]))


def _named(splits: Sequence[str]) -> str:
    return split_label(splits[0]).lower() if len(splits) == 1 else f"{len(splits)} test sets"


def _described(what: str, measure: str) -> str:
    return ("attention accuracy on " if measure == ATTENTION else "") + what
