"""How each held-out row went, so that two runs can be compared row by row without their weights."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from agmodel.data.example import Example, Tokens
from agmodel.links import Links
from agmodel.runs.arrays import opened_arrays, write_arrays
from agmodel.tasks.base import Task

COLUMNS = [
    "split",
    "row",
    "length",
    "correct",
    "edit_distance",
    "capped",  # whether the output never stopped
    "source",  # a number that rows with the same source share
    "seen",  # whether training has that source
    "validated",  # whether validation has it
    "target_length",
]
FEATURE_COLUMNS = ["split", "feature", "rows", "right"]

# Whether an output is right, its edits from the answer, and whether it was capped.
RowResult = tuple[bool, int, bool]
KeptLinks = dict[str, list[Links | None]]
"""By split and row. A run that does not keep its rows keeps the links inferred for them."""


def row_table(
    task: Task, rows: Sequence[Example], row_results: Iterable[RowResult]
) -> pd.DataFrame:
    """Return the results of one split, with a line for each of its rows."""
    return pd.DataFrame(row_results, columns=["correct", "edit_distance", "capped"]).assign(
        row=range(len(rows)),
        length=[task.length(row) for row in rows],
        features=pd.Series([task.tokenizer.features(row.source) for row in rows]),
        **row_facts(task, rows),
    )


def row_facts(task: Task, rows: Sequence[Example]) -> dict[str, list[Any]]:
    """Return the columns that depend on the data alone."""
    in_training = _sources(task, "train")
    in_validation = _sources(task, "validation")
    numbers: dict[Tokens, int] = {}
    return {
        "source": [numbers.setdefault(row.source, len(numbers)) for row in rows],
        "seen": [row.source in in_training for row in rows],
        "validated": [row.source in in_validation for row in rows],
        "target_length": [len(task.tokenizer.as_read(row.target)) for row in rows],
    }


def _sources(task: Task, split: str) -> set[Tokens]:
    if split not in task.split_names:
        return set()
    return {row.source for row in task.split(split)}


def write_row_results(path: Path, table: pd.DataFrame, links: KeptLinks) -> None:
    """Write rows.npz. It keeps only totals of `features`, since a row's own are private."""
    split_numbers, splits = table.split.factorize()
    columns = {column: table[column].to_numpy() for column in COLUMNS[1:]}
    by_feature = table.explode("features").groupby(["split", "features"]).correct
    totals = by_feature.agg(["size", "sum"]).reset_index()
    index = {"splits": list(splits), "features": totals.to_numpy().tolist(), "links": links}
    write_arrays(path, index, split=split_numbers, **columns)


def read_feature_results(path: Path) -> pd.DataFrame:
    with opened_arrays(path) as (index, _):
        return pd.DataFrame(index.get("features", []), columns=FEATURE_COLUMNS)


def read_row_results(path: Path) -> pd.DataFrame:
    """Return the columns that the file has, of which the first five cannot be done without."""
    with opened_arrays(path) as (index, arrays):
        columns = COLUMNS[:5] + [column for column in COLUMNS[5:] if column in arrays]
        table = pd.DataFrame({column: arrays[column] for column in columns})
        return table.assign(split=[index["splits"][number] for number in table.split])


def read_links(path: Path, split: str) -> list[Links | None]:
    """Return the inferred links of a split whose rows the run does not keep."""
    with opened_arrays(path) as (index, _):
        rows = index["links"].get(split, [])
        return [links and tuple(map(tuple, links)) for links in rows]
