"""Does a model beat the baseline? Runs are pooled over seeds, and paired row by row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import nan
from statistics import fmean

import numpy as np
import pandas as pd

from agmodel.comparison import verdicts
from agmodel.comparison.models import ComparedModel, trained_alike
from agmodel.comparison.results import Samples, Scored, by_sample, can_be_scored, own_name
from agmodel.comparison.verdicts import TOO_FEW_SEEDS, Difference
from agmodel.errors import InputError, run_name
from agmodel.runs import identity
from agmodel.runs.ensemble import EnsembleRun
from agmodel.runs.run import Run

BASELINE = "baseline"  # in place of a verdict
VALIDATION, SEEN, LINKS, LENGTH = "validation rows", "seen rows", "given links", "told length"
ENSEMBLE = "ensemble"
NOTABLE = 0.05  # of a test's rows; fewer are in validation by chance, and choose no checkpoint


@dataclass(frozen=True, eq=False)
class Comparison:
    models: tuple[ComparedModel, ...]  # the first is the baseline
    splits: tuple[str, ...]
    left_out: tuple[Run, ...] = ()  # they have no results for each row

    @classmethod
    def of(cls, models: Sequence[ComparedModel]) -> "Comparison":
        kept = [ComparedModel(m.name, tuple(filter(can_be_scored, m.runs))) for m in models]
        for model, usable in zip(models, kept, strict=True):
            if not usable.runs:
                raise InputError(_why_unscored(model.runs[0]))
        left_out = tuple(run for m in models for run in m.runs if not can_be_scored(run))
        return cls(tuple(kept), _shared_splits([run for m in kept for run in m.runs]), left_out)

    def against(self, baseline: str) -> "Comparison":
        return replace(self, models=tuple(sorted(self.models, key=lambda m: m.name != baseline)))

    @property
    def runs(self) -> list[Run]:
        return [run for model in self.models for run in model.runs]

    def samples(self, model: ComparedModel, split: str, group: str | None = None) -> Samples:
        found: Samples = {(split,): model.on_files[split]} if model.on_files else {}
        found = found or by_sample(model.runs, [split], self.runs)
        if not group:
            return found
        within = self.labels[split] == group
        return {
            rows: [one._replace(rows=[one.rows[0][within].view(np.recarray)]) for one in sample]
            for rows, sample in found.items()
        }

    def results(self, model: ComparedModel, split: str, group: str | None = None) -> list[Scored]:
        return [one for sample in self.samples(model, split, group).values() for one in sample]

    def groups(self, split: str) -> list[str]:
        return sorted(set(self.labels[split]) - {""})

    @cached_property
    def labels(self) -> dict[str, np.ndarray]:
        """Each row's group. All runs have the same rows, so one that knows them speaks for all."""
        return {
            split: max(
                (one.rows[0].group for m in self.models for one in self.results(m, split)), key=any
            )
            for split in self.splits
        }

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
        samples, baseline = self.samples(model, split, group), self.models[0]
        accuracy, gain = verdicts.accuracy_of(samples), Difference(0.0, 0.0, 0.0, BASELINE)
        if model is not baseline:
            gain = verdicts.difference_of(samples, self.samples(baseline, split, group))
        results = self.results(model, split, group)
        capped, edits, tokens = (
            np.concatenate([one.rows[0][column] for one in results])
            for column in ("capped", "edit_distance", "target_length")
        )
        seen = max(map(_seen_rows, results))
        marks = {
            VALIDATION: any(one.rows[0].validated.mean() >= NOTABLE for one in results),
            SEEN: seen,
            LINKS: any(run.needs_oracle for run in model.runs),
            LENGTH: model in self._told_lengths(),
            ENSEMBLE: model.is_ensemble,
        }
        return {
            "model": model.name,
            "split": split,
            "group": group,
            "runs": [str(one.path) for one in results],
            "sequence_accuracy": accuracy.mean,
            "low": accuracy.low,
            "high": accuracy.high,
            "edit_distance": nan if capped.all() else edits[~capped].mean(),
            "token_error_rate": edits.sum() / tokens.sum(),
            "difference": gain.mean,
            "difference_low": gain.low,
            "difference_high": gain.high,
            "verdict": gain.verdict,
            "capped_outputs": int(capped.sum()),
            "seen_rows": seen,
            "unseen_accuracy": fmean(fmean(map(_on_unseen_rows, s)) for s in samples.values()),
            "marks": [mark for mark, applies in marks.items() if applies],
        }

    def _told_lengths(self) -> list[ComparedModel]:
        """Those without a stop token, unless that is all of them, which is fair."""
        told = [m for m in self.models if not all(run.settings.stop_token for run in m.runs)]
        return told if len(told) < len(self.models) else []

    def on(self, split: str) -> pd.DataFrame:
        """A split's rows of the table, with the columns that charts take."""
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
        return pd.DataFrame(
            {"run": model.name, "seed": one.seed, "sequence_accuracy": one.rows[0].correct.mean()}
            for model in self.models
            for one in self.results(model, split)
        )

    def differences(self) -> pd.DataFrame:
        """A row for each setting in which the models differ, and a column for each model."""
        own = (model for model in self.models if model.runs and not model.is_ensemble)
        columns = {model.name: _facts(model.runs[0]) for model in own}
        table = pd.DataFrame(columns).fillna("–").rename_axis("setting")
        return table[table.nunique(axis=1) > 1].reset_index()

    def cautions(self) -> list[str]:
        notes = [*self._what_is_left_out(), *self._what_is_unfair()]
        if (self.without_ensembles.runs.map(len) == 1).any():
            notes.append(
                "For a model with one seed, variation between seeds is unmeasured: its interval "
                "covers the choice of test rows only."
            )
        return notes

    def _what_is_unfair(self) -> list[str]:
        notes, baseline = [], self.models[0]
        if self.splits == ("validation",):
            notes.append("There is no test file, so the validation rows stand in for one.")
        if told := self._told_lengths():
            notes.append(
                f"Only some of these models are told how many tokens to write, which makes their "
                f"task easier: {'; '.join(model.name for model in told)}."
            )
        for model in self.models[1:]:
            for ours, theirs in zip(model.runs[:1], baseline.runs[:1], strict=False):
                if ours.settings.model == theirs.settings.model and not trained_alike(ours, theirs):
                    notes.append(
                        f"{model.name} was given {ours.record.total_steps:,} steps of training, "
                        f"and {baseline.name} {theirs.record.total_steps:,}."
                    )
        if blind := [m.name for m in self.models if not all(map(_knows_seen, m.on_files.values()))]:
            notes.append(f"Whether training saw these rows is not known for: {'; '.join(blind)}.")
        for split, seen in self.table.groupby("split", sort=False).seen_rows.max().items():
            if seen:
                notes.append(f"Rows of {split} whose source also occurs in training: {seen:,}.")
            sources = self.results(baseline, str(split))[0].rows[0].source
            if (repeats := len(sources) - len(set(sources))) >= NOTABLE * len(sources):
                notes.append(
                    f"Rows of {split} that repeat a source: {repeats:,}. They count in the scores, "
                    "but narrow no interval."
                )
        return notes

    def _what_is_left_out(self) -> list[str]:
        notes, baseline = [], self.models[0]
        if self.left_out:
            notes.append(
                "Runs left out for being unfinished, or without weights or results for these rows: "
                f"{len(self.left_out)} of {len(self.left_out) + len(self.runs)}."
            )
        grouped = any(run.settings.group_column and not run.settings.keep_data for run in self.runs)
        if grouped and not (baseline.on_files or any(map(self.groups, self.splits))):
            notes.append("These runs do not keep their rows' groups. For those, give a test file.")
        for model in self.models[1:]:
            unpaired = {
                one.run.settings.data_seed
                for split in self.splits
                for sides in [(self.samples(model, split), self.samples(baseline, split))]
                for rows in sides[0].keys() ^ sides[1].keys()
                for one in (sides[0] | sides[1])[rows]
                if one.run
            }
            if seeds := sorted(unpaired):
                notes.append(
                    f"The difference between {model.name} and {baseline.name} leaves out the "
                    f"data seeds that only one of them has: {', '.join(map(str, seeds))}. "
                    "The accuracies are of all runs."
                )
        return notes


def _seen_rows(one: Scored) -> int:
    """Return how many rows have a source in training: as marked, or else as the run counted."""
    rows = one.rows[0]
    if rows.seen.any() or not one.run or any(rows.group):
        return int(rows.seen.sum())
    return one.run.record.data.seen_in_training.get(one.split, 0)


def _knows_seen(seeds: Sequence[Scored]) -> bool:
    return all(one.run and (one.split or one.run.has_rows) for one in seeds)


def _on_unseen_rows(one: Scored) -> float:
    rows = one.rows[0]
    known = rows.seen.any() or not _seen_rows(one)
    return rows.correct[~rows.seen].mean() if known and not rows.seen.all() else nan


def _why_unscored(run: Run) -> str:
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
    """The tests that all runs have. Without any, validation has to do."""
    held_out = list(runs[0].record.data.digests)[1:]
    tests = held_out[1:] or held_out
    shared = tuple(name for name in tests if all(own_name(run, name, runs) for run in runs))
    if not shared:
        raise InputError(
            "These runs have no test split in common, so they cannot be paired. "
            "Train them with the same test files."
        )
    on_files = [run for run in runs if run.record.data.fingerprint]  # a task's may be other samples
    for split in shared:
        first, *others = list(by_sample(on_files, [split], runs).values()) or [[]]
        if others:
            raise InputError(
                f"{first[0].path} and {others[0][0].path} were tested on different rows "
                f"in {split}, so they cannot be paired. Train them with the same test files."
            )
    return shared


def _facts(run: Run) -> dict[str, str]:
    data = run.record.data
    left_out = identity.OF_ONE_RUN | identity.OF_READING | set(run.settings.unused)
    settings = {name: str(value) for name, value in run.settings if name not in left_out}
    if data.tokenizer.revision:
        settings["revision"] = data.tokenizer.revision[:8]
    from_files = ("train", "validation") if data.fingerprint and data.digests else ()
    splits = {f"{name} rows": run.pair_digest(name)[:6] for name in from_files}
    return splits | settings | {"origin of guidance": data.guidance}
