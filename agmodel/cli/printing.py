"""Printing to a terminal. Users' text is never read as markup."""

import math
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table

from agmodel.measures import ORACLE_MARKS

if TYPE_CHECKING:
    import pandas as pd

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
aside = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def print_scores(scores: "pd.DataFrame") -> None:
    """Print a table of scores, and under it what their marks mean and which rows have them."""
    figures = scores.drop(columns="marks", errors="ignore")
    table = Table(box=None, pad_edge=False, collapse_padding=True)
    for column in figures.columns:
        title = column.removesuffix("_accuracy").replace("_", "\n")
        table.add_column(title, justify="left" if column == "name" else "right", overflow="fold")
    for row in figures.itertuples(index=False):
        table.add_row(*map(_as_text, row))
    console.print(table)
    if "marks" in scores:
        _print_marks(scores)


def _print_marks(scores: "pd.DataFrame") -> None:
    for mark, meaning in ORACLE_MARKS.items():
        has_mark = [mark in marks for marks in scores["marks"]]
        names = scores["name"][has_mark].unique()
        if len(names):
            console.print(f"{mark.capitalize()} on {', '.join(names)}. {meaning}")


def _as_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return "-" if math.isnan(cell) else f"{cell:.3f}"
