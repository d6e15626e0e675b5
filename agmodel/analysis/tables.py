"""What runs have recorded, gathered into long tables. Nothing here needs weights."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from agmodel.analysis.labels import model_label, split_label
from agmodel.runs.catalog import ModelRuns
from agmodel.runs.run import Run


def final_scores(models: Sequence[ModelRuns]) -> pd.DataFrame:
    """Return each run's scores by split, with the oracle on only for a run that needs it."""
    return _stacked_tables(tuple(models), "scores").copy()


def histories(models: Sequence[ModelRuns]) -> pd.DataFrame:
    """Return every run's learning curves as one table."""
    return _stacked_tables(tuple(models), "history").copy()


def recorded_lengths(models: Sequence[ModelRuns]) -> pd.DataFrame:
    """Return every run's accuracy by length as one table."""
    return _stacked_tables(tuple(models), "lengths").copy()


def score_table(scores: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Return a row for each model and a column for each split, with the mean and the range."""
    # A pivot takes ten times as long.
    cells: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    folders = defaultdict(set)
    columns = [scores[name].tolist() for name in ("run", "folder", "split", measure)]
    for model, folder, split, score in zip(*columns, strict=True):
        cells[model][split].append(score)
        folders[model].add(folder)
    rows = []
    for model, splits in cells.items():
        shown = {split: mean_and_range(values) for split, values in splits.items()}
        rows.append({"Model": model, **shown})
    return pd.DataFrame(rows).assign(Runs=[len(folders[model]) for model in cells])


def mean_and_range(values: Iterable[float]) -> str:
    """Format shares as in "61.2% (55–70)"."""
    known = [value for value in values if pd.notna(value)]
    if not known:
        return "–"
    low = f"{100 * min(known):.0f}"
    high = f"{100 * max(known):.0f}"
    return f"{np.mean(known):.1%}" + (f" ({low}–{high})" if low != high else "")


@lru_cache(maxsize=64)
def _stacked_tables(models: tuple[ModelRuns, ...], part: str) -> pd.DataFrame:
    """Stack one table of every run, with columns that say which run each row is from."""
    tables = {}
    for model in models:
        for run in model.runs:
            settings = run.settings
            key = model_label(model), settings.model, settings.supervision, _folder(model, run)
            tables[key] = _run_table(run, part)
    table = pd.concat(tables, names=["run", "model", "supervision", "folder", None])
    table = table.reset_index(level=[0, 1, 2, 3]).reset_index(drop=True)
    return table.assign(split=table.split.map(split_label)) if "split" in table else table


def _run_table(run: Run, part: str) -> pd.DataFrame:
    """Return one of a run's tables, with a column that says whether a row's links were inferred."""
    table = getattr(run, part)
    if part == "scores":
        table = run.unsteered(table).rename(columns={"name": "split"})
    if part == "lengths":  # longer ones were added later, and only to the seeds with weights
        table = table[table.length <= run.settings.probe_up_to]
        return table.assign(inferred=run.has_inferred_links)
    return table.assign(inferred=table.split.isin(run.record.data.inferred))


def _folder(model: ModelRuns, run: Run) -> str:
    """Return a name that no other run of the model has."""
    shared = os.path.commonpath([other.path.parent for other in model.runs])
    return run.path.relative_to(shared).as_posix()
