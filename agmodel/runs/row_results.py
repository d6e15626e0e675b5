"""How each held-out row went, so that two runs can be compared row by row without their weights."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from agmodel.data.example import Example, Tokens
from agmodel.links import Links
from agmodel.runs.arrays import opened_arrays, write_arrays
from agmodel.tasks.base import Task

COLUMNS = ["split", "row", "length", "correct", "edit_distance"]
NEWER_COLUMNS = ["capped", "source", "seen", "validated", "target_length"]  # older runs lack them
FEATURE_COLUMNS = ["split", "feature", "rows", "right"]

Mark = tuple[bool, int, bool]  # whether an output is right, its edits, and whether it was capped
KeptLinks = dict[str, list[Links | None]]
"""By split and row. A run that does not keep its rows keeps the links inferred for them."""


def row_table(task: Task, rows: Sequence[Example], marks: Iterable[Mark]) -> pd.DataFrame:
    """Of one split."""
    return pd.DataFrame(marks, columns=["correct", "edit_distance", "capped"]).assign(
        row=range(len(rows)),
        length=list(map(task.length, rows)),
        features=pd.Series([task.tokenizer.features(row.source) for row in rows]),
        **row_facts(task, rows),
    )


def row_facts(task: Task, rows: Sequence[Example]) -> dict[str, list[Any]]:
    """A number for each row's source, whether training or validation has it, and its length."""
    trained, validating = (
        {row.source for row in task.split(name)} if name in task.split_names else ()
        for name in ("train", "validation")
    )
    numbers: dict[Tokens, int] = {}
    return {
        "source": [numbers.setdefault(row.source, len(numbers)) for row in rows],
        "seen": [row.source in trained for row in rows],
        "validated": [row.source in validating for row in rows],
        "target_length": [len(task.tokenizer.as_read(row.target)) for row in rows],
    }


def write_row_results(path: Path, table: pd.DataFrame, links: KeptLinks) -> None:
    """Of the table's `features`, only totals are kept, since a row's own are part of the data."""
    codes, splits = table.split.factorize()
    numbers = {column: table[column].to_numpy() for column in COLUMNS[1:] + NEWER_COLUMNS}
    marks = table.explode("features").groupby(["split", "features"]).correct
    totals = marks.agg(["size", "sum"]).reset_index().to_numpy().tolist()
    index = {"splits": list(splits), "features": totals, "links": links}
    write_arrays(path, index, split=codes, **numbers)


def read_feature_results(path: Path) -> pd.DataFrame:
    with opened_arrays(path) as (index, _):
        return pd.DataFrame(index.get("features", []), columns=FEATURE_COLUMNS)


def read_row_results(path: Path) -> pd.DataFrame:
    with opened_arrays(path) as (index, arrays):
        columns = COLUMNS + [column for column in NEWER_COLUMNS if column in arrays]
        table = pd.DataFrame({column: arrays[column] for column in columns})
        return table.assign(split=[index["splits"][code] for code in table.split])


def read_links(path: Path, split: str) -> list[Links | None]:
    with opened_arrays(path) as (index, _):
        return [row and tuple(map(tuple, row)) for row in index["links"].get(split, [])]
