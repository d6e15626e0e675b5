"""Runs with their results by row, parted by the sample of data that they were tested on."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from agmodel.data.example import with_several_targets
from agmodel.runs.run import Run


class Scored(NamedTuple):
    """One seed of a model: a run, or a file of another system's outputs."""

    path: Path
    seed: int
    rows: list[np.recarray]  # of each split
    run: Run | None = None
    split: str = ""  # as the run names the first, if that is one of its own
    notes: tuple[str, ...] = ()  # on how a file of outputs was read


Samples = dict[tuple[str, ...], list[Scored]]  # by the digests of the splits' rows


def can_be_scored(run: Run) -> bool:
    """Return whether a run has results for each row, or can make them."""
    is_trained = run.record.finished and not run.record.imported
    can_decode = run.has_weights and run.has_rows
    return is_trained and (run.has_row_results or can_decode)


def by_sample(runs: Iterable[Run], splits: Sequence[str], peers: Sequence[Run]) -> Samples:
    """Return the runs' results by data sample. A run that lacks one of the splits is left out."""
    samples: Samples = {}
    for run in filter(can_be_scored, runs):
        names = [own_name(run, split, peers) for split in splits]
        if all(names):
            digests = tuple(run.pair_digest(name) for name in names)
            samples.setdefault(digests, []).append(stored(run, names))
    return samples


def stored(run: Run, splits: Sequence[str]) -> Scored:
    """Return a run's results on some of its own splits."""
    rows = [_row_results(run)[split] for split in splits]
    return Scored(run.path, run.settings.seed, rows, run, splits[0])


def own_name(run: Run, split: str, peers: Sequence[Run]) -> str:
    """Return the run's own name for a split of its peers, or "" if it has no such split.

    A split of the same name counts, or else one with the same rows, since files may be renamed.
    """
    if split in run.record.data.digests:
        return split
    wanted = {peer.pair_digest(split) for peer in peers if split in peer.record.data.digests}
    same_rows = [name for name in run.record.data.digests if run.pair_digest(name) in wanted]
    return same_rows[-1] if same_rows else ""


@lru_cache(maxsize=512)
def _row_results(run: Run) -> dict[str, np.recarray]:
    """Return a run's results by split, with each row's group. Without any, the run decodes."""
    table = run.row_results
    if table.empty:
        from agmodel.training.final_scores import by_split  # loads torch

        _, table = by_split(run.predictor)
        table = table.drop(columns="features")
    results = {}
    for name, rows in table.groupby("split"):
        split = str(name)
        groups = run.record.data.groups.get(split, "")
        rows = rows.drop(columns="split").assign(group=groups, any_correct=np.nan)
        if _has_several_answers(run, split, rows):
            rows = rows.assign(any_correct=any_correct(rows))
        results[split] = rows.to_records(index=False)
    return results


def any_correct(rows: pd.DataFrame) -> pd.Series:
    """Return 1 for each row whose source a run has answered with any of its targets, or else 0."""
    return rows.groupby("source").correct.transform("any").astype(float)


def any_answer_accuracy(one: Scored) -> float:
    """Return the share of sources that got one of their targets, or NaN if none has several."""
    rows = one.rows[0]
    return float(pd.Series(rows.any_correct).groupby(rows.source).mean().mean())


def _has_several_answers(run: Run, split: str, rows: pd.DataFrame) -> bool:
    """Return whether a source of the split repeats with another target."""
    if rows.source.is_unique:
        return False
    if run.has_rows:
        return bool(with_several_targets(run.split(split)))
    # Without the rows, it shows in how the one output fared against each of its targets.
    outcomes = rows[["source", "edit_distance", "target_length"]].drop_duplicates()
    return not outcomes.source.is_unique
