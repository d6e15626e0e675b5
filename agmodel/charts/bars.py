"""Bars: final scores by split, and failures by cause. They lie flat, so their names can be read."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from agmodel.charts.plotly_base import (
    GRID,
    MARGIN,
    Part,
    as_text,
    figure,
    measure_axis,
    palettes_in,
)

CAUSE_STYLES = [  # a colour and a pattern for each cause
    ("#e08a00", "/"),
    ("#8f5fd6", ""),
    ("#17a2b0", "."),
    ("#e0604a", ""),
    ("#2f7fe0", "+"),
    ("#8c8c99", "x"),
    ("#a3a31a", "-"),
    ("#5d7f96", "\\"),
]
BAR = 22  # pixels


def score_bars(scores: pd.DataFrame, measure: str) -> go.Figure:
    """Draw the mean by split, with whiskers to the worst and the best run."""
    splits = list(scores.split.unique())
    summary = scores.groupby(["run", "split"], sort=False)[measure].agg(["mean", "min", "max"])
    bars = []
    for label, palette in palettes_in(scores).items():
        rows = summary.xs(label)
        places = [splits.index(split) for split in rows.index]
        means = rows["mean"]
        whiskers = {"array": [*rows["max"] - means], "arrayminus": [*means - rows["min"]]}
        bar = _bars(label, places, means.tolist(), palette.color, palette.pattern)
        bars.append(bar | {"error_x": whiskers | {"color": "gray", "thickness": 2.5}})
    return _horizontal_figure(bars, splits, measure_axis(measure) | {"range": [0, 1.02]}, len(bars))


def cause_bars(slices: pd.DataFrame, causes: Sequence[str], title: str) -> go.Figure:
    """Draw the share of each slice's examples that fail, stacked by cause."""
    bars = [
        _bars(cause, list(range(len(slices))), slices[cause].tolist(), *style)
        for cause, style in zip(causes, CAUSE_STYLES, strict=True)
        if slices[cause].any()
    ]
    share = {"title": {"text": "Examples that fail"}, "tickformat": ".0%", "range": [0, 1.02]}
    return _horizontal_figure(bars, slices["slice"].tolist(), share | {"dtick": 0.25}, 1, title)


def _bars(name: str, places: list[int], lengths: list[float], color: str, pattern: str) -> Part:
    hatching = {"shape": pattern, "bgcolor": color, "fgcolor": "white", "solidity": 0.08}
    bar = {"type": "bar", "orientation": "h", "name": as_text(name), "x": lengths, "y": places}
    return bar | {"marker": {"color": color, "pattern": hatching}, "hovertemplate": "%{x:.1%}"}


def _horizontal_figure(
    bars: list[Part], names: Sequence[object], x_axis: Part, abreast: int, title: str = ""
) -> go.Figure:
    """Return a figure of horizontal bars, with a place for each of the names.

    `abreast` bars stand side by side at each place. If it is 1, the bars are stacked.
    """
    # Numbered places with names on them: Plotly would read a category `011` as 11.
    texts = [as_text(name) for name in names]
    if abreast > 1:  # there is room for two lines
        texts = [text.replace(" ", "<br>", 1) for text in texts]
    y_axis = {"tickvals": list(range(len(names))), "ticktext": texts, "showgrid": False}
    y_axis |= {
        "range": [len(names) - 0.5, -0.5],
        "title": {"text": as_text(title) if title else ""},
    }
    layout = {
        "xaxis": x_axis | {"showgrid": True, "gridcolor": GRID},
        "yaxis": y_axis | {"automargin": True, "ticklabelstandoff": 6},
        "barmode": "group" if abreast > 1 else "stack",
        "margin": MARGIN | {"l": 110, "t": 56},
        "height": 150 + len(names) * (abreast * BAR + 8),
    }
    return figure(bars, layout)
