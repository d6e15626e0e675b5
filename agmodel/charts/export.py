"""Charts and tables as files."""

import csv
from typing import Any

import pandas as pd

Spec = dict[str, Any]  # Vega-Lite, as Altair writes it


def to_svg(chart: Spec) -> str:
    import vl_convert

    return vl_convert.vegalite_to_svg(chart)


def to_png(chart: Spec) -> bytes:
    import vl_convert

    return vl_convert.vegalite_to_png(chart, scale=3)


def to_pdf(chart: Spec) -> bytes:
    import vl_convert

    return vl_convert.vegalite_to_pdf(chart)


def to_csv(table: pd.DataFrame) -> bytes:
    """For a spreadsheet: marked as UTF-8, with text quoted and no text that it would run."""
    safe = table.map(_not_a_formula).rename(columns=_not_a_formula)
    return safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).encode("utf-8-sig")


def _not_a_formula(cell: Any) -> Any:
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell
