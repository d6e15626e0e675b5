"""Does a model beat the baseline? Runs are pooled over seeds, and paired row by row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import nan
from statistics import fmean

import numpy as np
import pandas as pd

from agmodel.comparison import data_sets, verdicts
from agmodel.comparison.models import ComparedModel
from agmodel.comparison.results import (
    Samples,
    Scored,
    any_answer_accuracy,
    by_sample,
    can_be_scored,
    own_name,
)
from agmodel.comparison.verdicts import TOO_FEW_SEEDS, Difference
from agmodel.errors import InputError, run_name
from agmodel.measures import GIVEN_LINKS
from agmodel.runs import identity
from agmodel.runs.ensemble import EnsembleRun
from agmodel.runs.run import Run

BASELINE = "baseline"  # in place of a verdict

# The marks of a score that is flattered, beside GIVEN_LINKS.
VALIDATION = "validation rows"
SEEN = "seen rows"
LENGTH = "told length"
ENSEMBLE = "ensemble"

FILE_LINKS = "links of the files"  # among the settings that differ
NOTABLE = 0.05  # of a test's rows; fewer are in validation by chance, and choose no checkpoint


@dataclass(frozen=True, eq=False)
class Comparison:
    """Several models on the tests of one data set."""

    models: tuple[ComparedModel, ...]  # the first is the baseline
    splits: tuple[str, ...]
    left_out: tuple[Run, ...] = ()  # they have no results for each row
    title: str = ""  # of the data set, if not the name that its runs store

    @classmethod
    def of(cls, models: Sequence[ComparedModel]) -> "Comparison":
        """Return the comparison of these models on the tests that all their runs have."""
        kept = []
        for model in models:
            usable = tuple(filter(can_be_scored, model.runs))
            if not usable:
                raise InputError(_why_unscored(model.runs[0]))
            kept.append(ComparedModel(model.name, usable))
        runs = [run for model in models for run in model.runs]
        left_out = tuple(run for run in runs if not can_be_scored(run))
        splits = _shared_splits([run for run in runs if run not in left_out])
        return cls(tuple(kept), splits, left_out)

    def against(self, baseline: str) -> "Comparison":
        """Return the comparison with the model of this name as its baseline."""
        models = sorted(self.models, key=lambda model: model.name != baseline)
        return replace(self, models=tuple(models))

    @property
    def runs(self) -> list[Run]:
        return [run for model in self.models for run in model.runs]

    @property
    def data_name(self) -> str:
        if self.title or not self.runs:
            return self.title or self.splits[0]
        record = self.runs[0].record
        return data_sets.data_name(record) or record.data.name

    def samples(self, model: ComparedModel, split: str, group: str | None = None) -> Samples:
        """Return a model's results by data sample, on a test or on one group of its rows."""
        if model.on_files:
            samples: Samples = {(split,): model.on_files[split]}
        else:
            samples = by_sample(model.runs, [split], self.runs)
        if not group:
            return samples
        in_group = self.labels[split] == group
        return {key: _restricted(results, in_group) for key, results in samples.items()}

    def results(self, model: ComparedModel, split: str, group: str | None = None) -> list[Scored]:
        """Return the results of all a model's seeds, whatever their data sample."""
        return [one for sample in self.samples(model, split, group).values() for one in sample]

    def groups(self, split: str) -> list[str]:
        """Return the labels of the groups that a test's rows are in."""
        return sorted(set(self.labels[split]) - {""})

    @property
    def has_groups(self) -> bool:
        return any(map(self.groups, self.splits))

    @cached_property
    def labels(self) -> dict[str, np.ndarray]:
        """Each row's group. All runs have the same rows, so one that knows them speaks for all."""
        labels = {}
        for split in self.splits:
            results = [one for model in self.models for one in self.results(model, split)]
            labels[split] = max((one.rows[0].group for one in results), key=any)
        return labels

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each model and split, and for each group in it. Shares go from 0 to 1."""
        return pd.DataFrame(
            self._row(model, split, group)
            for model in self.models
            for split in self.splits
            for group in [None, *self.groups(split)]
        )

    @property
    def without_ensembles(self) -> pd.DataFrame:
        """The rows of the table to which a user can add seeds."""
        return self.table[[ENSEMBLE not in marks for marks in self.table.marks]]

    def _row(self, model: ComparedModel, split: str, group: str | None) -> dict[str, object]:
        """Return a model's scores and verdict on a split, or on one group of its rows."""
        samples = self.samples(model, split, group)
        results = self.results(model, split, group)
        accuracy = verdicts.accuracy_of(samples)
        baseline = self.models[0]
        if model is baseline:
            gain = Difference(0.0, 0.0, 0.0, BASELINE)
        else:
            gain = verdicts.difference_of(samples, self.samples(baseline, split, group))
        edits = _of_all_seeds(results, "edit_distance")
        unseen_by_sample = [fmean(map(_on_unseen_rows, seeds)) for seeds in samples.values()]
        any_answer_by_sample = [
            fmean(map(any_answer_accuracy, seeds)) for seeds in samples.values()
        ]
        return {
            "model": model.name,
            "data": self.data_name,
            "split": split,
            "group": group,
            "runs": [str(one.path) for one in results],
            "sequence_accuracy": accuracy.mean,
            "low": accuracy.low,
            "high": accuracy.high,
            "any_answer_accuracy": fmean(any_answer_by_sample),
            "validation_accuracy": nan if group else model.validation_accuracy,
            "edit_distance": edits.mean(),
            "token_error_rate": edits.sum() / _of_all_seeds(results, "target_length").sum(),
            "difference": gain.mean,
            "difference_low": gain.low,
            "difference_high": gain.high,
            "verdict": gain.verdict,
            "capped_outputs": int(_of_all_seeds(results, "capped").sum()),
            "seen_rows": max(map(_seen_rows, results)),
            "unseen_accuracy": fmean(unseen_by_sample),
            "marks": self._marks(model, results),
        }

    def _marks(self, model: ComparedModel, results: list[Scored]) -> list[str]:
        """Return the reasons why a model's score on these rows is flattered."""
        applying = {
            VALIDATION: any(one.rows[0].validated.mean() >= NOTABLE for one in results),
            SEEN: any(map(_seen_rows, results)),
            GIVEN_LINKS: any(run.needs_oracle for run in model.runs),
            LENGTH: model in self.told_lengths(),
            ENSEMBLE: model.is_ensemble,
        }
        return [mark for mark, applies in applying.items() if applies]

    def told_lengths(self) -> list[ComparedModel]:
        """Return the models that are told how much to write, since they have no stop token.

        If all models are told, none has an advantage, and the list is empty.
        """
        told = [model for model in self.models if not model.has_stop_token]
        return told if len(told) < len(self.models) else []

    def on(self, split: str) -> pd.DataFrame:
        """Return a split's rows of the table, with the columns that charts take."""
        whole = (self.table.split == split) & self.table.group.isna()
        rows = self.table[whole].rename(columns={"model": "run"})
        judged = rows.verdict != TOO_FEW_SEEDS  # a bar would be read as a verdict
        return rows.assign(
            difference_low=rows.difference_low.where(judged, rows.difference),
            difference_high=rows.difference_high.where(judged, rows.difference),
            model=[model.kind[0] for model in self.models],
            supervision=[model.kind[1] for model in self.models],
        )

    def seeds(self, split: str) -> pd.DataFrame:
        """Return the accuracy of each model's seeds on a split."""
        return pd.DataFrame(
            {"run": model.name, "seed": one.seed, "sequence_accuracy": one.rows[0].correct.mean()}
            for model in self.models
            for one in self.results(model, split)
        )

    def differences(self) -> pd.DataFrame:
        """Return a row for each setting in which the models differ, and a column for each model."""
        trained = [model for model in self.models if model.runs and not model.is_ensemble]
        columns = {model.name: _distinguishing_facts(model.runs[0]) for model in trained}
        table = pd.DataFrame(columns).rename_axis("setting")
        if FILE_LINKS in table.index and table.loc[FILE_LINKS].nunique() == 1:
            table = table.drop(index=FILE_LINKS)  # that a baseline has none is no news
        table = table.fillna("–")
        return table[table.nunique(axis=1) > 1].reset_index()


def _restricted(results: list[Scored], wanted: np.ndarray) -> list[Scored]:
    """Return each seed's results on the wanted rows alone."""
    return [one._replace(rows=[one.rows[0][wanted].view(np.recarray)]) for one in results]


def _of_all_seeds(results: list[Scored], column: str) -> np.ndarray:
    return np.concatenate([one.rows[0][column] for one in results])


def _seen_rows(one: Scored) -> int:
    """Return how many of the rows have a source that training has too.

    Older results do not mark such rows. For a whole split, the count in the run's record is then
    used.
    """
    rows = one.rows[0]
    if rows.seen.any() or not one.run or any(rows.group):
        return int(rows.seen.sum())
    return one.run.record.data.seen_in_training.get(one.split, 0)


def _on_unseen_rows(one: Scored) -> float:
    """Return the accuracy on the rows whose source training lacks.

    It is NaN if there are no such rows, or if the results do not mark which they are.
    """
    rows = one.rows[0]
    are_told_apart = rows.seen.sum() == _seen_rows(one)
    if not are_told_apart or rows.seen.all():
        return nan
    return rows.correct[~rows.seen].mean()


def _why_unscored(run: Run) -> str:
    """Return the message for a run that has no results to compare."""
    if run.record.imported:
        return (
            f"{run_name(run.path)} was imported, so it has no scores to compare. Give a test file."
        )
    if isinstance(run, EnsembleRun):
        return f"{run.path} does not keep its rows, so an ensemble needs a --test-file to decode."
    if not run.record.finished:
        return f"{run_name(run.path)} has not finished, so it has no scores yet."
    return f"{run.path} keeps neither results for each row nor weights to make them with."


def _shared_splits(runs: Sequence[Run]) -> tuple[str, ...]:
    """Return the tests that all runs have. If the first has none, validation has to do."""
    _, validation, *tests = runs[0].record.data.digests
    shared = []
    for split in tests or [validation]:
        if all(own_name(run, split, runs) for run in runs):
            _check_same_rows(runs, split)
            shared.append(split)
    if not shared:
        raise InputError(
            "These runs have no test split in common, so they cannot be paired. "
            "Train them with the same test files."
        )
    return tuple(shared)


def _check_same_rows(runs: Sequence[Run], split: str) -> None:
    """Refuse runs on files whose tests differ. A task's own runs may have several samples."""
    on_files = [run for run in runs if run.record.data.fingerprint]
    samples = list(by_sample(on_files, [split], runs).values())
    if len(samples) > 1:
        raise InputError(
            f"{samples[0][0].path} and {samples[1][0].path} were tested on different rows "
            f"in {split}, so they cannot be paired. Train them with the same test files."
        )


def _distinguishing_facts(run: Run) -> dict[str, str]:
    """Return all that can make a run another model: its rows, its settings and its links."""
    data = run.record.data
    facts = {}
    if data.fingerprint and data.digests:
        facts = {f"{split} rows": run.pair_digest(split)[:6] for split in ("train", "validation")}
    left_out = identity.OF_ONE_RUN | identity.OF_READING | set(run.settings.unused)
    facts |= {name: str(value) for name, value in run.settings if name not in left_out}
    if data.tokenizer.revision:
        facts["revision"] = data.tokenizer.revision[:8]
    facts["origin of guidance"] = identity.links_origin(run.record)
    if links := identity.file_links_digest(run.record):
        facts[FILE_LINKS] = links[:6]
    return facts
