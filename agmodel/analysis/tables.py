"""What runs have recorded, gathered into long tables. Nothing here needs weights."""

import os
from collections.abc import Sequence
from functools import lru_cache

import pandas as pd

from agmodel.analysis.labels import group_label, split_label
from agmodel.runs.catalog import Group
from agmodel.runs.run import Run
from agmodel.trace import Trace


def final_scores(groups: Sequence[Group]) -> pd.DataFrame:
    """Each run's scores by split, with the oracle on only where the run cannot do without."""
    table = _gather(tuple(groups), "scores")
    return table[table.oracle == (table.supervision == "oracle")]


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


def recorded_traces(run: Run, step: int) -> dict[tuple[str, str], Trace]:
    """The attention recorded at the last evaluation up to `step`, by split and input."""
    last = max((shot.step for shot in run.snapshots if shot.step <= step), default=None)
    shots = (shot for shot in run.snapshots if shot.step == last)
    return {(shot.split, " ".join(shot.trace.source[:-1])): shot.trace for shot in shots}


@lru_cache(maxsize=64)
def _gather(groups: tuple[Group, ...], part: str) -> pd.DataFrame:
    keyed = {
        (
            group_label(group),
            run.settings.model,
            run.settings.supervision,
            _folder(group, run),
        ): getattr(run, part)
        for group in groups
        for run in group.runs
    }
    table = pd.concat(keyed, names=["run", "model", "supervision", "folder", None])
    table = (
        table.reset_index(level=[0, 1, 2, 3])
        .reset_index(drop=True)
        .rename(columns={"name": "split"})
    )
    return table.assign(split=table.split.map(split_label)) if "split" in table else table


def _folder(group: Group, run: Run) -> str:
    """A name that no other run of the group has."""
    shared = os.path.commonpath([other.path.parent for other in group.runs])
    return run.path.relative_to(shared).as_posix()
