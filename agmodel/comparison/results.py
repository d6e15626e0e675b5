"""Runs with their results by row, parted by the sample of data that they were tested on."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agmodel.runs.row_results import NEWER_COLUMNS, row_facts
from agmodel.runs.run import Run


class Scored(NamedTuple):
    """One seed of a model: a run, or a file of another system's outputs."""

    path: Path
    seed: int
    rows: list[np.recarray]  # of each split
    run: Run | None = None
    split: str = ""  # as the run names the first, if that is one of its own


Samples = dict[tuple[str, ...], list[Scored]]  # by the digests of the splits' rows


def can_be_scored(run: Run) -> bool:
    """Whether it has results for each row, or can make them."""
    done = run.record.finished and not run.record.imported
    return done and (run.has_row_results or (run.has_weights and run.has_rows))


def by_sample(runs: Iterable[Run], splits: Sequence[str], peers: Sequence[Run]) -> Samples:
    """A run that lacks results or one of the splits is left out."""
    samples: Samples = {}
    for run in filter(can_be_scored, runs):
        names = [own_name(run, split, peers) for split in splits]
        if all(names):
            digests = tuple(digest(run, name) for name in names)
            samples.setdefault(digests, []).append(stored(run, names))
    return samples


def stored(run: Run, splits: Sequence[str]) -> Scored:
    rows = [_row_results(run)[split] for split in splits]
    return Scored(run.path, run.settings.seed, rows, run, splits[0])


def own_name(run: Run, split: str, peers: Sequence[Run]) -> str:
    """What a run calls its peers' split, whose file may have been renamed. Empty if it has none."""
    if split in run.record.data.digests:
        return split
    wanted = {digest(peer, split) for peer in peers if split in peer.record.data.digests}
    return next((n for n in reversed(run.record.data.digests) if digest(run, n) in wanted), "")


def digest(run: Run, split: str) -> str:
    return run.record.data.pair_digests.get(split) or run.task.digest(split, guided=False)


@lru_cache(maxsize=512)
def _row_results(run: Run) -> dict[str, np.recarray]:
    """What an older run did not record is found again, as far as it has its data."""
    table = run.row_results
    if table.empty:
        from agmodel.training.final_scores import by_split

        table = by_split(run.predictor)[1].drop(columns="features")
    if "capped" not in table:
        # Only an output that ran on to about its cap is this far from its answer.
        far = table.edit_distance >= 9.5 + run.record.data.length_ratio * table.length
        table = table.assign(capped=far & run.settings.stop_token)
    if not set(NEWER_COLUMNS) <= set(table):
        table = pd.concat(
            t.assign(**row_facts(run.task, run.task.split(str(n))))
            if run.has_rows
            else _no_data(run, t)
            for n, t in table.groupby("split")
        )
    groups = run.record.data.groups
    labels = [
        groups[n][row] if n in groups else "" for n, row in zip(table.split, table.row, strict=True)
    ]
    splits = table.pop("split").to_numpy()
    records = table.assign(group=labels).to_records(index=False)
    return {split: records[splits == split].view(np.recarray) for split in set(splits)}


def _no_data(run: Run, table: pd.DataFrame) -> pd.DataFrame:
    validation = digest(run, "validation")
    validated = [digest(run, split) == validation for split in table.split]
    unknown: dict[str, Any] = {
        "source": table.row,
        "seen": False,
        "validated": validated,
        "target_length": np.nan,
    }
    return table.assign(**{name: value for name, value in unknown.items() if name not in table})
