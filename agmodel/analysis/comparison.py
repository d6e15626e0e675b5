"""Does a model beat the baseline? Runs are pooled over seeds, and paired row by row."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import pandas as pd

from agmodel.analysis import intervals
from agmodel.analysis.intervals import Interval
from agmodel.errors import InputError
from agmodel.runs import identity
from agmodel.runs.run import Run

BETTER, WORSE, NOT_SETTLED = "better", "worse", "not settled"


@dataclass(frozen=True)
class Entrant:
    """A model: runs that differ only in seed."""

    name: str
    runs: tuple[Run, ...]

    def by_row(self, split: str, column: str = "correct") -> intervals.Marks:
        tables = (row_results(run) for run in self.runs)
        return pd.DataFrame([t[column][t.split == split].tolist() for t in tables]).to_numpy()


@dataclass(frozen=True)
class Comparison:
    entrants: tuple[Entrant, ...]  # the first is the baseline
    splits: tuple[str, ...]

    @classmethod
    def of(cls, entrants: Sequence[Entrant]) -> "Comparison":
        runs = [run for entrant in entrants for run in entrant.runs]
        for run in runs:
            if run.record.imported:
                raise InputError(
                    f"{run.path.name} was imported, so it has no scores to compare. "
                    "Score it on a file with agmodel evaluate."
                )
            if not run.record.finished:
                raise InputError(f"{run.path.name} has not finished, so it has no scores yet.")
        return cls(tuple(entrants), _shared_splits(runs))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each model and split. Shares go from 0 to 1."""
        rows = []
        for entrant in self.entrants:
            for split in self.splits:
                marks, baseline = entrant.by_row(split), self.entrants[0]
                accuracy, gain = intervals.accuracy(marks), Interval(0.0, 0.0, 0.0)
                if entrant is not baseline:
                    gain = intervals.difference(marks, baseline.by_row(split))
                rows.append(
                    {
                        "model": entrant.name,
                        "split": split,
                        "runs": [str(run.path) for run in entrant.runs],
                        "sequence_accuracy": accuracy.mean,
                        "low": accuracy.low,
                        "high": accuracy.high,
                        "edit_distance": entrant.by_row(split, "edit_distance").mean(),
                        "difference": gain.mean,
                        "difference_low": gain.low,
                        "difference_high": gain.high,
                    }
                )
        return pd.DataFrame(rows)

    def on(self, split: str) -> pd.DataFrame:
        """A split's rows of the table, with the columns that charts take."""
        settings = [entrant.runs[0].settings for entrant in self.entrants]
        rows = self.table[self.table.split == split].rename(columns={"model": "run"})
        return rows.assign(
            model=[s.model for s in settings], supervision=[s.supervision for s in settings]
        )

    def seeds(self, split: str) -> pd.DataFrame:
        return pd.DataFrame(
            {"run": entrant.name, "seed": run.settings.seed, "sequence_accuracy": accuracy}
            for entrant in self.entrants
            for run, accuracy in zip(entrant.runs, entrant.by_row(split).mean(1), strict=True)
        )

    def verdicts(self, split: str, called: str = "") -> list[str]:
        """A sentence for each model but the first."""
        baseline, sentences = self.entrants[0], []
        rows = self.on(split).to_dict("records")
        for entrant, row in zip(self.entrants[1:], rows[1:], strict=True):
            low, gain, high = (100 * row[f"difference{end}"] for end in ("_low", "", "_high"))
            found = verdict(low, high)
            claim = f"{found} {'against' if found == NOT_SETTLED else 'than'} {baseline.name}"
            single = min(len(entrant.runs), len(baseline.runs)) == 1
            sentences.append(
                f"{entrant.name}: {claim} on {called or split}{', with these seeds' * single} "
                f"({gain:+.1f} points; 95% interval {low:+.1f} to {high:+.1f})."
            )
        return sentences

    def differences(self) -> pd.DataFrame:
        """A row for each setting in which the models differ, and a column for each model."""
        columns = {entrant.name: _facts(entrant.runs[0]) for entrant in self.entrants}
        table = pd.DataFrame(columns).fillna("–").rename_axis("setting")
        return table[table.nunique(axis=1) > 1].reset_index()

    def cautions(self) -> list[str]:
        notes, runs = [], [run for entrant in self.entrants for run in entrant.runs]
        if any(len(entrant.runs) == 1 for entrant in self.entrants):
            notes.append(
                "For a model with one seed, variation between seeds is unmeasured: its interval "
                "covers the choice of test rows only."
            )
        if self.splits == ("validation",):
            notes.append(
                "There is no test file. These rows also chose the checkpoints, so the scores are "
                "a little too high."
            )
        if told := [e.name for e in self.entrants if not e.runs[0].settings.stop_token]:
            notes.append(f"With no stop token, {', '.join(told)} was told each output's length.")
        for split in self.splits:
            if seen := max(run.record.data.seen_in_training.get(split, 0) for run in runs):
                notes.append(f"Rows of {split} whose source also occurs in training: {seen:,}.")
        return notes


def verdict(low: float, high: float) -> str:
    return BETTER if low > 0 else WORSE if high < 0 else NOT_SETTLED


def comparable_runs(seeds: Sequence[Run]) -> tuple[Run, ...]:
    """Those that are finished, on the first one's data, and have or can make their row results."""
    done = [run for run in seeds if run.record.finished]
    alike = (run for run in done if run.settings.data_seed == done[0].settings.data_seed)
    return tuple(run for run in alike if run.has_weights or run.has_row_results)


def pooled(runs: Sequence[Run]) -> list[Entrant]:
    """Named after their presets. A seed that comes twice counts once."""
    pools: dict[object, dict[int, Run]] = {}
    for run in runs:
        pool = pools.setdefault((identity.recipe(run.record), run.settings.data_seed), {})
        pool.setdefault(run.settings.seed, run)
    entrants, uses = [], Counter[str]()
    for pool in pools.values():
        seeds = tuple(pool.values())
        record, settings = seeds[0].record, seeds[0].settings
        name = record.preset or f"{settings.task}-{settings.condition}"
        uses[name] += 1
        entrants.append(Entrant(name if uses[name] == 1 else f"{name} ({uses[name]})", seeds))
    return entrants


@lru_cache(maxsize=64)
def row_results(run: Run) -> pd.DataFrame:
    """As recorded; a run of format 1 did not record them, and is decoded again."""
    if len(recorded := run.row_results):
        return recorded
    from agmodel.training.final_scores import by_split

    return by_split(run.predictor)[1]


def _shared_splits(runs: Sequence[Run]) -> tuple[str, ...]:
    """The tests that all runs have. Without any, validation has to do."""
    tests = [[name for name in run.record.data.digests if name != "train"] for run in runs]
    tests = [names[1:] or names for names in tests]
    shared = tuple(name for name in tests[0] if all(name in names for names in tests))
    if not shared:
        raise InputError(
            "These runs have no test split in common, so they cannot be paired. "
            "Train them with the same test files."
        )
    for split in shared:
        for run in runs[1:]:
            if _test_rows(run, split) != _test_rows(runs[0], split):
                raise InputError(
                    f"{runs[0].path} and {run.path} were tested on different rows in {split}, so "
                    "they cannot be paired. Train them with the same test files."
                )
    return shared


def _test_rows(run: Run, split: str) -> str:
    return run.record.data.pair_digests.get(split) or run.task.digest(split, guided=False)


def _facts(run: Run) -> dict[str, str]:
    data, left_out = run.record.data, identity.OF_ONE_RUN - {"data_seed"}
    left_out |= set(run.settings.unused)
    settings = {name: str(value) for name, value in run.settings if name not in left_out}
    if origin := data.tokenizer.pretrained:
        settings["revision"] = origin.revision[:8]
    splits = {f"{name} rows": _test_rows(run, name)[:6] for name in ("train", "validation")}
    return splits | settings | {"origin of guidance": data.guidance}
