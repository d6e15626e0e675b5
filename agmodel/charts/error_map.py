"""Where inputs of each length first go wrong."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from agmodel.charts.plotly_base import MARGIN, as_text, figure
from agmodel.charts.style import Palette


def error_map(
    errors: pd.DataFrame, lengths: Sequence[int], unit: str, palette: Palette
) -> go.Figure:
    """Draw the share of inputs of each length that first go wrong at each step."""
    steps = sorted(set(errors.step.tolist()))
    shares = {(length, step): share for length, step, share in errors.itertuples(index=False)}
    rows = []
    for step in steps:
        rows.append([shares.get((length, step)) for length in lengths])
    cells = {
        "type": "heatmap",
        "x": list(lengths),
        "y": steps,
        "z": rows,
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, palette.faded(0.12)], [1, palette.faded(1)]],
        "colorbar": {"title": {"text": "Inputs"}, "tickformat": ".0%", "thickness": 12},
        "hovertemplate": "%{z:.0%} at step %{y}<extra></extra>",
        "hoverongaps": False,
    }
    axis = {"type": "category", "showgrid": False}
    layout = {
        "xaxis": axis | {"title": {"text": as_text(unit.capitalize())}},
        "yaxis": axis | {"title": {"text": "Step of the first error"}, "autorange": "reversed"},
    }
    return figure([cells], layout | {"margin": MARGIN | {"t": 30}, "showlegend": False})
