"""What Plotly figures share. Their tables have the columns run, model and supervision."""

import math
from typing import Any
from xml.sax.saxutils import escape

import pandas as pd
import plotly.graph_objects as go

from agmodel.charts.style import Look, looks_of
from agmodel.charts.text import visible
from agmodel.measures import MEASURES

Part = dict[str, Any]

# Wide enough for the usual labels: to grow a margin, Plotly draws everything again.
MARGIN = {"l": 76, "r": 14, "t": 70, "b": 58}
LEGEND_ENTRY, LEGEND_CHARACTER = 50, 7  # pixels
LAYOUT = {
    "height": 320,
    "margin": MARGIN,
    "showlegend": True,
    "legend": {"orientation": "h", "x": 0, "y": 1.12, "yanchor": "bottom", "font": {"size": 14}},
    "template": {"layout": {"hovermode": "closest"}},  # the default one is slow to copy
}


def figure(traces: list[Part], layout: Part) -> go.Figure:
    # Plotly's validation is the slowest part of making a figure, so only the tests run it.
    return go.Figure(traces, LAYOUT | layout, _validate=False)


def as_text(text: object) -> str:
    """Plotly reads tags in any text."""
    return escape(visible(str(text)))


def wrapping(count: int, start: float, least: int) -> Part:
    """Layout that lets `in_rows` cut the x axis into `count` units, each of `least` pixels."""
    return {"meta": {"count": count, "start": start, "least": least}}


def in_rows(whole: go.Figure, width: float) -> list[go.Figure]:
    """The figure as it is or, where its panels or bars lack room, a figure for each row of them."""
    units = whole.layout.meta
    fit = max((width - MARGIN["l"] - MARGIN["r"]) // units["least"], 1) if units else math.inf
    if not units or units["count"] <= fit:
        return [_with_fixed_margins(whole, width) if units else whole]
    each = math.ceil(units["count"] / math.ceil(units["count"] / fit))
    content, rows = whole.to_dict(), []
    layout = content["layout"]
    for first in range(0, units["count"], each):
        low = units["start"] + first
        titles = [title for title in layout.get("annotations", []) if low < title["x"] < low + each]
        row = {"xaxis": layout["xaxis"] | {"range": [low, low + each]}, "annotations": titles}
        if first:
            row |= {"showlegend": False, "height": 240, "margin": MARGIN | {"t": 44}}
        else:
            row |= {"height": 270 + 25 * sum(t.get("showlegend", True) for t in content["data"])}
        rows.append(figure(content["data"], layout | row))
    return rows


def _with_fixed_margins(whole: go.Figure, width: float) -> go.Figure:
    """Plotly draws twice to find its margins, which it need not if the legend fits on a line."""
    content = whole.to_dict()
    layout, names = (
        content["layout"],
        {t["name"] for t in content["data"] if t.get("showlegend", 1)},
    )
    legend = MARGIN["l"] + sum(LEGEND_ENTRY + LEGEND_CHARACTER * len(name) for name in names)
    if legend > width or layout["xaxis"].get("automargin"):
        return whole
    return figure(content["data"], layout | {"margin": layout["margin"] | {"autoexpand": False}})


def looks_in(table: pd.DataFrame) -> dict[str, Look]:
    return looks_of(
        zip(*(table[name].tolist() for name in ("run", "model", "supervision")), strict=True)
    )


def measure_axis(measure: str) -> Part:
    title = {"title": {"text": MEASURES[measure]}}
    if measure.endswith("loss"):
        return title | {"rangemode": "tozero"}
    return title | {"range": [-0.03, 1.04], "tickformat": ".0%", "dtick": 0.25}
