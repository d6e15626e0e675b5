"""Does a model beat the baseline? Runs are pooled over seeds, and paired row by row."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan
from statistics import fmean

import numpy as np
import pandas as pd

from agmodel.comparison import results as samples
from agmodel.comparison import verdicts
from agmodel.comparison.models import ComparedModel, distinct_seeds, trained_alike
from agmodel.comparison.results import Samples, Scored, can_be_scored
from agmodel.comparison.verdicts import BETTER, FEWEST_SEEDS, TOO_FEW_SEEDS, WORSE, Difference
from agmodel.errors import InputError
from agmodel.runs import identity
from agmodel.runs.run import Run

BASELINE = "baseline"  # in place of a verdict
VALIDATION, SEEN, LINKS, LENGTH = "validation rows", "seen rows", "given links", "told length"
NOTABLE = 0.05  # of a test's rows; fewer are in validation by chance, and choose no checkpoint


@dataclass(frozen=True)
class Comparison:
    models: tuple[ComparedModel, ...]  # the first is the baseline
    splits: tuple[str, ...]
    left_out: tuple[Run, ...] = ()  # they have no results for each row

    @classmethod
    def of(cls, models: Sequence[ComparedModel]) -> "Comparison":
        kept = [ComparedModel(e.name, tuple(filter(can_be_scored, e.runs))) for e in models]
        for model, usable in zip(models, kept, strict=True):
            if not usable.runs:
                raise InputError(_why_unscored(model.runs[0]))
        left_out = tuple(run for e in models for run in e.runs if not can_be_scored(run))
        return cls(tuple(kept), _shared_splits([run for e in kept for run in e.runs]), left_out)

    @property
    def runs(self) -> list[Run]:
        return [run for model in self.models for run in model.runs]

    def samples(self, model: ComparedModel, split: str) -> Samples:
        return samples.by_sample(model.runs, [split], self.runs)

    def results(self, model: ComparedModel, split: str) -> list[Scored]:
        return [one for sample in self.samples(model, split).values() for one in sample]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each model and split. Shares go from 0 to 1."""
        return pd.DataFrame(self._row(e, split) for e in self.models for split in self.splits)

    def _row(self, model: ComparedModel, split: str) -> dict[str, object]:
        samples, baseline = self.samples(model, split), self.models[0]
        accuracy, gain = verdicts.accuracy_of(samples), Difference(0.0, 0.0, 0.0, BASELINE)
        if model is not baseline:
            gain = verdicts.difference_of(samples, self.samples(baseline, split))
        results = self.results(model, split)
        rows = [one.rows[0] for one in results]
        capped = np.concatenate([one.capped for one in rows])
        distances = np.concatenate([one.edit_distance for one in rows])[~capped]
        seen = max(map(_seen_rows, results))
        marks = {
            VALIDATION: any(one.validated.mean() >= NOTABLE for one in rows),
            SEEN: seen,
            LINKS: model.runs[0].needs_oracle,
            LENGTH: model in self._told_lengths(),
        }
        return {
            "model": model.name,
            "split": split,
            "runs": [str(run.path) for run in model.runs],
            "sequence_accuracy": accuracy.mean,
            "low": accuracy.low,
            "high": accuracy.high,
            "edit_distance": distances.mean() if len(distances) else nan,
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
        told = [e for e in self.models if not e.runs[0].settings.stop_token]
        return told if len(told) < len(self.models) else []

    def on(self, split: str) -> pd.DataFrame:
        """A split's rows of the table, with the columns that charts take."""
        settings = [model.runs[0].settings for model in self.models]
        rows = self.table[self.table.split == split].rename(columns={"model": "run"})
        judged = rows.verdict != TOO_FEW_SEEDS  # a bar would be read as a verdict
        return rows.assign(
            difference_low=rows.difference_low.where(judged, rows.difference),
            difference_high=rows.difference_high.where(judged, rows.difference),
            model=[s.model for s in settings],
            supervision=[s.supervision for s in settings],
        )

    def seeds(self, split: str) -> pd.DataFrame:
        return pd.DataFrame(
            {"run": e.name, "seed": one.run.settings.seed, "sequence_accuracy": right.mean()}
            for e in self.models
            for one in self.results(e, split)
            for right in [one.rows[0].correct]
        )

    def verdicts(self, split: str, called: str = "") -> list[str]:
        """A sentence for each model but the first."""
        baseline, sentences = self.models[0].name, []
        for row in self.on(split).to_dict("records")[1:]:
            low, gain, high = (100 * row[f"difference{end}"] for end in ("_low", "", "_high"))
            found, where = row["verdict"], f"{baseline} on {called or split}"
            figure = f"{gain:+.1f} points; 95% interval {low:+.1f} to {high:+.1f}"
            claim = (
                f"{found} {'than' if found in (BETTER, WORSE) else 'against'} {where} ({figure})"
            )
            if found == TOO_FEW_SEEDS:
                claim = f"{gain:+.1f} points against {where}, with too few seeds for a verdict"
            sentences.append(f"{row['run']}: {claim}.")
        return sentences

    def differences(self) -> pd.DataFrame:
        """A row for each setting in which the models differ, and a column for each model."""
        columns = {model.name: _facts(model.runs[0]) for model in self.models}
        table = pd.DataFrame(columns).fillna("–").rename_axis("setting")
        return table[table.nunique(axis=1) > 1].reset_index()

    def cautions(self) -> list[str]:
        return [*self._too_few_seeds(), *self._what_is_left_out(), *self._what_is_unfair()]

    def _too_few_seeds(self) -> list[str]:
        notes = []
        if TOO_FEW_SEEDS in set(self.table.verdict):
            notes.append(
                f"A verdict needs {FEWEST_SEEDS} seeds of each model. Add some with compare "
                f"--seeds {FEWEST_SEEDS}, with train --seed N, or under Number of seeds on Train."
            )
        if any(len(e.runs) == 1 for e in self.models):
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
            ours, theirs = model.runs[0], baseline.runs[0]
            if ours.settings.model == theirs.settings.model and not trained_alike(ours, theirs):
                notes.append(
                    f"{model.name} was given {ours.record.total_steps:,} steps of training, "
                    f"and {baseline.name} {theirs.record.total_steps:,}."
                )
        for split, seen in self.table.groupby("split", sort=False).seen_rows.max().items():
            if seen:
                notes.append(f"Rows of {split} whose source also occurs in training: {seen:,}.")
        return notes

    def _what_is_left_out(self) -> list[str]:
        notes, baseline = [], self.models[0]
        if self.left_out:
            notes.append(
                f"Runs left out for being unfinished or without results for each row: "
                f"{len(self.left_out)} of {len(self.left_out) + len(self.runs)}."
            )
        for model in self.models[1:]:
            unpaired = {
                one.run
                for split in self.splits
                for sides in [(self.samples(model, split), self.samples(baseline, split))]
                for rows in sides[0].keys() ^ sides[1].keys()
                for one in (sides[0] | sides[1])[rows]
            }
            if seeds := sorted({run.settings.data_seed for run in unpaired}):
                notes.append(
                    f"The difference between {model.name} and {baseline.name} leaves out the "
                    f"data seeds that only one of them has: {', '.join(map(str, seeds))}. "
                    "The accuracies are of all runs."
                )
        return notes


def pooled(runs: Sequence[Run]) -> list[ComparedModel]:
    """Named after their presets."""
    pools: dict[object, list[Run]] = {}
    data = identity.datasets([run.record for run in runs], tests=False)
    for run, name in zip(runs, data, strict=True):
        pools.setdefault(identity.recipe(run.record, name), []).append(run)
    models, uses = [], Counter[str]()
    for pool in pools.values():
        record, settings = pool[0].record, pool[0].settings
        name = record.preset or f"{settings.task}-{settings.condition}"
        uses[name] += 1
        name = name if uses[name] == 1 else f"{name} ({uses[name]})"
        models.append(ComparedModel(name, distinct_seeds(pool)))
    return models


def _seen_rows(one: Scored) -> int:
    """An older run that does not keep its data has counted them, but cannot tell them apart."""
    counted = one.run.record.data.seen_in_training.get(one.splits[0], 0)
    return int(one.rows[0].seen.sum()) or counted


def _on_unseen_rows(one: Scored) -> float:
    rows = one.rows[0]
    known = rows.seen.any() or not _seen_rows(one)
    return rows.correct[~rows.seen].mean() if known and not rows.seen.all() else nan


def _why_unscored(run: Run) -> str:
    if run.record.imported:
        return (
            f"{run.path.name} was imported, so it has no scores to compare. "
            "Score it on a file with agmodel evaluate."
        )
    if not run.record.finished:
        return f"{run.path.name} has not finished, so it has no scores yet."
    return f"{run.path} keeps neither results for each row nor weights to make them with."


def _shared_splits(runs: Sequence[Run]) -> tuple[str, ...]:
    """The tests that all runs have. Without any, validation has to do."""
    held_out = list(runs[0].record.data.digests)[1:]
    tests = held_out[1:] or held_out
    shared = tuple(name for name in tests if all(samples.own_name(run, name, runs) for run in runs))
    if not shared:
        raise InputError(
            "These runs have no test split in common, so they cannot be paired. "
            "Train them with the same test files."
        )
    on_files = [run for run in runs if run.record.data.fingerprint]  # a task's may be other samples
    for split in shared:
        first, *others = list(samples.by_sample(on_files, [split], runs).values()) or [[]]
        if others:
            raise InputError(
                f"{first[0].run.path} and {others[0][0].run.path} were tested on different rows "
                f"in {split}, so they cannot be paired. Train them with the same test files."
            )
    return shared


def _facts(run: Run) -> dict[str, str]:
    data, left_out = (
        run.record.data,
        identity.OF_ONE_RUN | identity.OF_READING | set(run.settings.unused),
    )
    settings = {name: str(value) for name, value in run.settings if name not in left_out}
    if data.tokenizer.revision:
        settings["revision"] = data.tokenizer.revision[:8]
    from_files = ("train", "validation") if data.fingerprint else ()
    splits = {f"{name} rows": samples.digest(run, name)[:6] for name in from_files}
    return splits | settings | {"origin of guidance": data.guidance}
