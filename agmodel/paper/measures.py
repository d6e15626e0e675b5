"""What the paper's claims measure on shipped runs. Nothing here needs weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import log2
from statistics import fmean
from typing import Any

import pandas as pd

from agmodel.analysis.labels import as_rows, model_label
from agmodel.paper.checks import Measured
from agmodel.runs.catalog import Catalog
from agmodel.runs.run import Run
from agmodel.runs.seeds_to_models import pool

ACCURACY, ATTENTION = "sequence_accuracy", "attention_accuracy"
QUANTITIES = {ACCURACY: "accuracy", ATTENTION: "attention accuracy"}


class NotMeasured(Exception):
    """The runs that a claim needs are not there."""


@dataclass(frozen=True)
class Runs:
    """Some of the shipped runs, and what can be measured on them."""

    label: str
    runs: Sequence[Run]

    @classmethod
    def shipped(cls, catalog: Catalog, name: str) -> "Runs":
        """Return the runs of the shipped experiment with this name."""
        models = catalog.shipped(name)
        if not models:
            raise NotMeasured
        return cls(model_label(models[0]), models[0].runs)

    def where(self, label: str, **settings: Any) -> "Runs":
        """Return the runs that have these settings, under a new label."""

        def matches(run: Run) -> bool:
            return all(getattr(run.settings, name) == value for name, value in settings.items())

        chosen = [run for run in self.runs if matches(run)]
        if not chosen:
            raise NotMeasured
        return Runs(label, chosen)

    def by_recipe(self) -> list["Runs"]:
        """Return a grid's points, each with its seeds."""
        return [Runs(self.label, seeds) for seeds in pool(self.runs)]

    def score(self, *splits: str, measure: str = ACCURACY) -> Measured:
        """Measure each run's mean score over the splits."""

        def of(run: Run) -> float:
            return fmean(_scores(run, splits, measure))

        measured = self._measure_each_run(QUANTITIES[measure], _on(splits), of)
        by_row = measure == ACCURACY and "train" not in splits
        if by_row and all(run.has_row_results for run in self.runs):
            return replace(measured, splits=splits)
        return measured

    def worst(self, *splits: str) -> Measured:
        """Measure each run's lowest accuracy among the splits."""

        def of(run: Run) -> float:
            return min(_scores(run, splits))

        return self._measure_each_run("accuracy", "on the worst test set", of)

    def at_length(self, length: int, measure: str = ACCURACY, oracle: bool = False) -> Measured:
        """Measure each run's score on inputs of this many tables."""

        def of(run: Run) -> float:
            table = run.lengths[run.lengths.oracle] if oracle else run.unsteered(run.lengths)
            return float(table.set_index("length")[measure][length])

        measured = self._measure_each_run(QUANTITIES[measure], f"at {length} tables", of)
        return replace(measured, label=f"{self.label}, oracle on") if oracle else measured

    def entropy(self, *splits: str) -> Measured:
        """Measure the mean entropy over the steps of the examples that a checkpoint recorded."""

        def of(run: Run) -> float:
            shots = [shot for shot in run.snapshots if shot.step == run.record.best_step]
            traces = [shot.trace for shot in shots if shot.split in splits]
            return fmean(bits(row) for trace in traces for row in trace.attention)

        measured = self._measure_each_run("entropy of attention (bits)", _on(splits), of)
        return replace(measured, is_share=False, decimals=2)

    def rise_in_loss(self, split: str) -> Measured:
        """Measure the rise from the lowest task loss to the last."""

        def of(run: Run) -> float:
            losses = _curve(run, split, "task_loss")
            return float(losses.iloc[-1] - losses.min())

        measured = self._measure_each_run("rise in task loss", _on([split]), of)
        return replace(measured, is_share=False, decimals=2)

    def later_fall(self, split: str) -> Measured:
        """Measure the share of a split's task loss that goes after training loss has settled."""

        def of(run: Run) -> float:
            training_losses = _curve(run, "train", "task_loss")
            settled = _first_step(training_losses <= 0.05 * training_losses.iloc[0])
            losses = _curve(run, split, "task_loss")
            return float(1 - losses.iloc[-1] / losses[settled])

        return self._measure_each_run("later fall in task loss", _on([split]), of)

    def step_of_reaching(self, accuracy: float, split: str) -> Measured:
        """Measure the training step of the first evaluation with this accuracy."""

        def of(run: Run) -> float:
            return _first_step(_curve(run, split, ACCURACY) >= accuracy)

        quantity = f"first step at {accuracy:.0%} accuracy"
        measured = self._measure_each_run(quantity, _on([split]), of)
        return replace(measured, is_share=False)

    def _measure_each_run(
        self, quantity: str, where: str, measure: Callable[[Run], float]
    ) -> Measured:
        """Take a measure of each run. The label says if the runs decode with the oracle."""
        values = [measure(run) for run in self.runs]
        seeds = len({run.settings.seed for run in self.runs})
        is_steered = all(run.needs_oracle for run in self.runs)
        label = f"{self.label}, oracle on" if is_steered else self.label
        return Measured(label, quantity, where, values, seeds, self.runs)


def bits(weights: Sequence[float]) -> float:
    """Return the entropy of one step's attention, whose rounded weights may not sum to 1."""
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
    """Return the first step at which this is true, or the last step if it never is."""
    return int(min(reached.index[reached], default=reached.index[-1]))


def _on(splits: Sequence[str]) -> str:
    return f"on {as_rows(splits[0])}" if len(splits) == 1 else f"on {len(splits)} test sets"
