"""Charts and tables as files."""

import csv
from typing import Any

import altair as alt
import pandas as pd

Chart = alt.Chart | alt.LayerChart


def to_spec(chart: Chart) -> dict[str, Any]:
    return chart.to_dict(validate=False)


def to_svg(chart: Chart) -> str:
    import vl_convert

    return vl_convert.vegalite_to_svg(to_spec(chart))


def to_png(chart: Chart) -> bytes:
    import vl_convert

    return vl_convert.vegalite_to_png(to_spec(chart), scale=3)


def to_pdf(chart: Chart) -> bytes:
    import vl_convert

    return vl_convert.vegalite_to_pdf(to_spec(chart))


def to_csv(table: pd.DataFrame) -> bytes:
    """For a spreadsheet: marked as UTF-8, with text quoted and no text that it would run."""
    safe = table.map(_not_a_formula).rename(columns=_not_a_formula)
    return safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).encode("utf-8-sig")


def _not_a_formula(cell: Any) -> Any:
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell
