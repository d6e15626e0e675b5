"""What runs have recorded, gathered into long tables. Nothing here needs weights."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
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
    cells: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    folders = defaultdict(set)
    columns = (scores[name].tolist() for name in ("run", "folder", "split", measure))
    for run, folder, split, score in zip(*columns, strict=True):  # a pivot takes ten times as long
        cells[run][split].append(score)
        folders[run].add(folder)
    rows = [
        {"Model": run, **{split: mean_and_range(values) for split, values in splits.items()}}
        for run, splits in cells.items()
    ]
    return pd.DataFrame(rows).assign(Runs=[len(folders[run]) for run in cells])


def mean_and_range(values: Iterable[float]) -> str:
    known = [value for value in values if pd.notna(value)]
    if not known:
        return "–"
    low, high = f"{100 * min(known):.0f}", f"{100 * max(known):.0f}"
    return f"{np.mean(known):.1%}" + (f" ({low}–{high})" if low != high else "")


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
    if part == "lengths":  # longer ones were added later, and only to the seeds with weights
        table = table[table.length <= run.settings.probe_up_to]
    inferred = run.record.data.inferred
    by_split = table.split.isin(inferred) if "split" in table else run.has_inferred_links
    return table.assign(inferred=by_split)


def _folder(group: Group, run: Run) -> str:
    """A name that no other run of the group has."""
    shared = os.path.commonpath([other.path.parent for other in group.runs])
    return run.path.relative_to(shared).as_posix()
