"""Bars: final scores by split, and failures by cause."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from agmodel.charts.plotly_base import (
    MARGIN,
    Part,
    as_text,
    figure,
    looks_in,
    measure_axis,
    wrapping,
)

CAUSE_LOOKS = [("#e08a00", "/"), ("#8f5fd6", ""), ("#17a2b0", "."), ("#8c8c99", "x")]


def score_bars(scores: pd.DataFrame, measure: str) -> go.Figure:
    """The mean by split, with whiskers to the worst and the best run."""
    splits, bars = list(scores.split.unique()), []
    summary = scores.groupby(["run", "split"], sort=False)[measure].agg(["mean", "min", "max"])
    summary = summary.assign(up=summary["max"] - summary["mean"])
    summary = summary.assign(down=summary["mean"] - summary["min"])
    for label, look in looks_in(scores).items():
        rows = summary.xs(label)
        places = [splits.index(split) for split in rows.index]
        whiskers = {"array": rows.up.tolist(), "arrayminus": rows.down.tolist()}
        bar = _bars(label, places, rows["mean"].tolist(), look.color, look.pattern)
        bars.append(bar | {"error_y": whiskers | {"color": "gray", "thickness": 1.2}})
    x_axis = _named_axis(splits) | {"tickangle": 0}
    return figure(
        bars, {"xaxis": x_axis, "yaxis": measure_axis(measure)} | wrapping(len(splits), -0.5, 84)
    )


def cause_bars(slices: pd.DataFrame, causes: Sequence[str], title: str) -> go.Figure:
    """The share of each slice's examples that fail, stacked by cause."""
    bars = [
        _bars(cause, list(range(len(slices))), slices[cause].tolist(), *look)
        for cause, look in zip(causes, CAUSE_LOOKS, strict=True)
        if slices[cause].any()
    ]
    x_axis = _named_axis(slices["slice"].tolist()) | {"title": {"text": as_text(title)}}
    x_axis |= {"automargin": True, "autotickangles": [0, -90]}
    y_axis = {"title": {"text": "Examples that fail"}, "tickformat": ".0%", "range": [0, 1.02]}
    legend = {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"}
    layout = {"barmode": "stack", "legend": legend, "height": 280, "margin": MARGIN | {"t": 52}}
    layout |= wrapping(len(slices), -0.5, 13)
    return figure(bars, {"xaxis": x_axis, "yaxis": y_axis | {"dtick": 0.25}} | layout)


def _bars(name: str, places: list[int], heights: list[float], color: str, pattern: str) -> Part:
    hatching = {"shape": pattern, "bgcolor": color, "fgcolor": "white", "solidity": 0.15}
    marker = {"color": color, "pattern": hatching}
    return {"type": "bar", "name": as_text(name), "x": places, "y": heights, "marker": marker}


def _named_axis(names: Sequence[object]) -> Part:
    """Numbered places with names on them: Plotly would read a category `011` as 11."""
    labels = [as_text(name).replace(" ", "<br>") for name in names]
    return {"tickvals": list(range(len(names))), "ticktext": labels}
