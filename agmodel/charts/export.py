"""Charts, heatmaps and tables as files."""

import csv
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from agmodel.charts.heatmap import GREEN, Cell, Heatmap
from agmodel.charts.heatmap_picture import heatmap_chart
from agmodel.charts.text import not_a_formula, visible
from agmodel.charts.viewer import document

if TYPE_CHECKING:
    import pandas as pd

Spec = dict[str, Any]  # Vega-Lite, as Altair writes it

MAP_FORMATS = ("html", "svg", "png", "pdf", "csv")
LONGEST_PNG = 8000  # pixels; a larger picture gets fewer of them to a point


def map_file(
    heatmap: Heatmap, suffix: str, captions: Sequence[str] = (), color: str = GREEN
) -> bytes:
    """In one of the MAP_FORMATS. The first caption is the title."""
    if suffix == "html":
        return document(heatmap, color, captions).encode()
    if suffix == "csv":
        return to_csv(attention_table(heatmap))
    return convert(heatmap_chart(heatmap, color, captions), suffix)


def convert(chart: Spec, suffix: str) -> bytes:
    """To "svg", "png" or "pdf"."""
    import vl_convert

    spec = _all_visible(chart)
    if suffix == "svg":
        return vl_convert.vegalite_to_svg(spec).encode()
    if suffix == "png":
        side = max(chart.get("width", 1), chart.get("height", 1))
        return vl_convert.vegalite_to_png(spec, scale=min(3, LONGEST_PNG / side))
    return vl_convert.vegalite_to_pdf(spec)


def attention_table(heatmap: Heatmap) -> "pd.DataFrame":
    import pandas as pd

    cells = [cell for row in heatmap.rows for cell in heatmap.cells(row, every=True)]
    table = pd.DataFrame(cells, columns=Cell._fields)
    return table.rename(columns={"guided": "inferred_link"} if heatmap.inferred else {})


def to_csv(table: "pd.DataFrame") -> bytes:
    """For a spreadsheet: marked as UTF-8, with text quoted and no text that it would run."""
    safe = table.map(not_a_formula).rename(columns=not_a_formula)
    return safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).encode("utf-8-sig")


def _all_visible(part: Any) -> Any:
    if isinstance(part, dict):
        return {name: _all_visible(value) for name, value in part.items()}
    if isinstance(part, list):
        return [_all_visible(value) for value in part]
    return visible(part) if isinstance(part, str) else part
