"""What runs have recorded, gathered into long tables. Nothing here needs weights."""

import os
from collections.abc import Sequence
from functools import lru_cache

import pandas as pd

from agmodel.analysis.labels import group_label, split_label
from agmodel.runs.catalog import Group
from agmodel.runs.run import Run


def final_scores(groups: Sequence[Group]) -> pd.DataFrame:
    """Each run's scores by split, with the oracle on only where the run cannot do without."""
    return _gather(tuple(groups), "scores").copy()


def histories(groups: Sequence[Group]) -> pd.DataFrame:
    return _gather(tuple(groups), "history").copy()


def recorded_lengths(groups: Sequence[Group]) -> pd.DataFrame:
    return _gather(tuple(groups), "lengths").copy()


def score_table(scores: pd.DataFrame, measure: str) -> pd.DataFrame:
    """A row for each group of runs and a column for each split: the mean, with the range."""
    table = scores.pivot_table(measure, "run", "split", aggfunc=mean_and_range, sort=False)
    counts = scores.groupby("run").folder.nunique()
    return table.assign(Runs=counts).rename_axis(index="Model", columns=None).reset_index()


def mean_and_range(values: pd.Series) -> str:
    if values.isna().all():
        return "–"
    low, high = f"{100 * values.min():.0f}", f"{100 * values.max():.0f}"
    return f"{values.mean():.1%}" + (f" ({low}–{high})" if low != high else "")


@lru_cache(maxsize=64)
def _gather(groups: tuple[Group, ...], part: str) -> pd.DataFrame:
    keyed = {
        (
            group_label(group),
            run.settings.model,
            run.settings.supervision,
            _folder(group, run),
        ): _part(run, part)
        for group in groups
        for run in group.runs
    }
    table = pd.concat(keyed, names=["run", "model", "supervision", "folder", None])
    table = table.reset_index(level=[0, 1, 2, 3]).reset_index(drop=True)
    return table.assign(split=table.split.map(split_label)) if "split" in table else table


def _part(run: Run, part: str) -> pd.DataFrame:
    """With a column that says whether a row's links were inferred."""
    table = getattr(run, part)
    if part == "scores":
        table = run.unsteered(table).rename(columns={"name": "split"})
    inferred = run.record.data.inferred
    by_split = table.split.isin(inferred) if "split" in table else run.headline_split in inferred
    return table.assign(inferred=by_split)


def _folder(group: Group, run: Run) -> str:
    """A name that no other run of the group has."""
    shared = os.path.commonpath([other.path.parent for other in group.runs])
    return run.path.relative_to(shared).as_posix()
