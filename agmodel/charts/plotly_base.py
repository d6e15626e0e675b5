"""What Plotly figures share. Their tables have the columns run, model and supervision."""

import math
from collections.abc import Mapping
from typing import Any
from xml.sax.saxutils import escape

import pandas as pd
import plotly.graph_objects as go

from agmodel.charts.style import Palette, palettes_of
from agmodel.charts.text import visible
from agmodel.measures import MEASURES

Part = dict[str, Any]

FONT = 15  # pixels; margins and heights are given for this size
# Wide enough for the usual labels: to grow a margin, Plotly draws everything again.
MARGIN = {"l": 70, "r": 14, "t": 34, "b": 58}
CLEAR, GRID = "rgba(0,0,0,0)", "rgba(128,128,128,0.22)"
AXIS = {"gridcolor": GRID, "zeroline": False, "fixedrange": True}  # so that a swipe scrolls
LAYOUT = {
    "height": 340,
    "margin": MARGIN,
    "showlegend": True,
    "legend": {"orientation": "h", "x": 0, "y": 1, "yref": "container", "yanchor": "top"},
    "dragmode": False,
    "plot_bgcolor": CLEAR,
    # The default template is slow to copy.
    "template": {"layout": {"xaxis": AXIS | {"showgrid": False}, "yaxis": AXIS}},
}
LABELS = "labels"  # names the trace that writes at the lines' ends


def figure(traces: list[Part], layout: Part) -> go.Figure:
    # Plotly's validation is the slowest part of making a figure, so only the tests run it.
    return go.Figure(traces, LAYOUT | layout, _validate=False)


def facets(panels: Mapping[str, list[Part]], layout: Part) -> go.Figure:
    """Make titled panels with the same axes, in Plotly's grid. `fitted` wraps them."""
    traces: list[Part] = []
    grid: Part = {"annotations": [], "grid": {"pattern": "independent", "xgap": 0.16}}
    for number, (title, parts) in enumerate(panels.items(), 1):
        suffix = str(number) if number > 1 else ""  # Plotly's axes are x, x2, x3 and so on
        on_panel: Part = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
        y_axis = layout["yaxis"]
        if number > 1:  # the first panel has the key and the axis title for all
            on_panel["showlegend"] = False
            y_axis = y_axis | {"title": None, "matches": "y"}
        traces += [part | on_panel for part in parts]
        grid[f"xaxis{suffix}"] = layout["xaxis"]
        grid[f"yaxis{suffix}"] = y_axis
        corner = {"x": 0, "xref": f"x{suffix} domain", "y": 1, "yref": f"y{suffix} domain"}
        heading = {"text": f"<b>{as_text(title)}</b>", "yanchor": "bottom", "showarrow": False}
        grid["annotations"].append(corner | heading)
    return figure(traces, layout | grid | {"margin": MARGIN | {"t": 64}})


def fitted(whole: go.Figure, font: int, narrow: bool) -> go.Figure:
    """Scale a figure to a font size. A narrow screen gets one panel a row, and a key for lines."""
    content = whole.to_dict()
    traces, layout = content["data"], content["layout"]
    if "grid" in layout:
        panels = len(layout["annotations"])
        columns = 1 if narrow else _columns(panels)
        rows = math.ceil(panels / columns)
        layout["grid"] |= {"rows": rows, "columns": columns, "ygap": 0.38}
        layout["height"] = 70 + 260 * rows
    if narrow and any(trace.get("name") == LABELS for trace in traces):
        traces = [trace for trace in traces if trace.get("name") != LABELS]
        layout |= {"showlegend": True, "margin": MARGIN | {"t": 64}}
    scale = font / FONT
    layout["margin"] = {side: round(scale * layout["margin"][side]) for side in "lrtb"}
    if not layout["showlegend"] and not layout.get("yaxis", {}).get("automargin"):
        layout["margin"]["autoexpand"] = False
    sized = {"font": {"size": font}, "height": round(scale * layout["height"])}
    return figure(traces, layout | sized)


def _columns(panels: int) -> int:
    return 2 if panels == 4 else min(panels, 3)


def as_text(text: object) -> str:
    """Escape a text, since Plotly reads tags in any."""
    return escape(visible(str(text)))


def palettes_in(table: pd.DataFrame) -> dict[str, Palette]:
    """Return the palette of each model in a table, by its label."""
    columns = [table[name].tolist() for name in ("run", "model", "supervision")]
    return palettes_of(zip(*columns, strict=True))


def measure_axis(measure: str) -> Part:
    title = {"title": {"text": MEASURES[measure]}}
    if measure.endswith("loss"):
        return title | {"rangemode": "tozero"}
    return title | {"tickformat": ".0%", "range": [-0.03, 1.04], "dtick": 0.25}
