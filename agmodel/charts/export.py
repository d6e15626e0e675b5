"""Charts and tables as files."""

import csv
from typing import Any

import pandas as pd

from agmodel.charts.heatmap import Cell, Heatmap
from agmodel.charts.heatmap_picture import convert

Spec = dict[str, Any]  # Vega-Lite, as Altair writes it


def to_svg(chart: Spec) -> str:
    return convert(chart, "svg").decode()


def to_pdf(chart: Spec) -> bytes:
    return convert(chart, "pdf")


def attention_table(heatmap: Heatmap) -> pd.DataFrame:
    cells = [cell for row in heatmap.rows for cell in heatmap.cells(row, every=True)]
    table = pd.DataFrame(cells, columns=Cell._fields)
    return table.rename(columns={"guided": "inferred_link"} if heatmap.inferred else {})


def to_csv(table: pd.DataFrame) -> bytes:
    """For a spreadsheet: marked as UTF-8, with text quoted and no text that it would run."""
    safe = table.map(_not_a_formula).rename(columns=_not_a_formula)
    return safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).encode("utf-8-sig")


def _not_a_formula(cell: Any) -> Any:
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell
