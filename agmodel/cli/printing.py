"""Printing to a terminal. Users' text is never read as markup."""

from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    import pandas as pd

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
aside = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def print_scores(scores: "pd.DataFrame") -> None:
    table = Table(box=None, pad_edge=False, collapse_padding=True)
    for column in scores.columns:
        title = column.removesuffix("_accuracy").replace("_", "\n")
        table.add_column(title, justify="left" if column == "name" else "right", overflow="fold")
    for row in scores.itertuples(index=False):
        cells = (
            f"{cell:.3f}".replace("nan", "-") if isinstance(cell, float) else cell for cell in row
        )
        table.add_row(*map(str, cells))
    console.print(table)
