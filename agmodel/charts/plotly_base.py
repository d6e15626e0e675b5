"""What Plotly figures share. Their tables have the columns run, model and supervision."""

from typing import Any

import pandas as pd
import plotly.graph_objects as go

from agmodel.analysis.labels import MEASURES
from agmodel.charts.style import Look, looks_of

Part = dict[str, Any]

# Wide enough for the usual labels: to grow a margin, Plotly draws everything again.
MARGIN = {"l": 76, "r": 14, "t": 70, "b": 58}
LAYOUT = {
    "height": 320,
    "margin": MARGIN,
    "showlegend": True,
    "legend": {"orientation": "h", "x": 0, "y": 1.12, "yanchor": "bottom", "font": {"size": 14}},
    "template": {"layout": {"hovermode": "closest"}},  # the default one is slow to copy
}


def figure(traces: list[Part], layout: Part) -> go.Figure:
    # Checking takes longer than all else on the server, so the tests do it instead.
    return go.Figure(traces, LAYOUT | layout, _validate=False)


def looks_in(table: pd.DataFrame) -> dict[str, Look]:
    return looks_of(
        zip(*(table[name].tolist() for name in ("run", "model", "supervision")), strict=True)
    )


def measure_axis(measure: str) -> Part:
    title = {"title": {"text": MEASURES[measure]}}
    if measure.endswith("loss"):
        return title | {"rangemode": "tozero"}
    return title | {"range": [-0.03, 1.04], "tickformat": ".0%", "dtick": 0.25}
