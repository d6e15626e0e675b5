"""How each held-out row went, so that two runs can be compared row by row without their weights."""

from pathlib import Path

import pandas as pd

from agmodel.links import Links
from agmodel.runs.arrays import opened_arrays, write_arrays
from agmodel.tasks.base import Task

COLUMNS = ["split", "row", "length", "correct", "edit_distance"]
NEWER_COLUMNS = ["capped", "source", "seen", "validated"]  # older runs lack them
FEATURE_COLUMNS = ["split", "feature", "rows", "right"]

KeptLinks = dict[str, list[Links | None]]
"""By split and row. A run that does not keep its rows keeps the links inferred for them."""


def source_columns(task: Task) -> dict[str, list[int] | list[bool]]:
    """For each held-out row: a number for its source, and whether training or validation has it."""
    trained, validating = ({row.source for row in task.split(n)} for n in task.split_names[:2])
    numbers, seen, validated = [], [], []
    for split in task.split_names[1:]:
        sources = [row.source for row in task.split(split)]
        known = {source: number for number, source in enumerate(dict.fromkeys(sources))}
        numbers += [known[source] for source in sources]
        seen += [source in trained for source in sources]
        validated += [source in validating for source in sources]
    return {"source": numbers, "seen": seen, "validated": validated}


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
