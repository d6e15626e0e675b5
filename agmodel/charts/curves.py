"""Curves over groups of runs: the mean, with the range over their folders."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, median
from textwrap import wrap

import pandas as pd
import plotly.graph_objects as go

from agmodel.charts.plotly_base import (
    LABELS,
    MARGIN,
    Part,
    as_text,
    facets,
    figure,
    looks_in,
    measure_axis,
)
from agmodel.charts.style import Look
from agmodel.measures import OF_LINKS

LABEL_LETTERS, LETTER_WIDTH = 16, 8.5  # the most on a line; pixels
LINE_HEIGHT = 0.07  # as a share of the y axis
ROUND_LENGTHS = (1, 2, 3, 4, 6, 10, 20, 50, 100, 200, 500, 1000)
PLAYER_LINE = {"color": "#f5a300", "width": 2}


def learning_curves(
    history: pd.DataFrame,
    measure: str,
    singles: bool = False,
    marks: Sequence[int] = (),
    last_step: int = 1,
) -> go.Figure:
    """With several splits, a panel for each. `singles` draws each run in place of their range.

    At each of the `marks` lies an unseen line, for a player to show. The axis reaches `last_step`.
    """
    x_axis = {"title": {"text": "Training step"}, "tickformat": ",d", "nticks": 6}
    x_axis |= {"range": [0, max(history.step.max(), last_step) * 1.01]}
    lines = [_stripe(step, step) | {"line": PLAYER_LINE, "opacity": 0} for step in marks]
    layout = {"xaxis": x_axis, "yaxis": _y_axis(history, measure), "shapes": lines}
    if history.split.nunique() > 1:
        return facets(_by_split(history, "step", measure, singles), layout)
    return _labelled(_curves(history, "step", measure, singles), layout)


def length_curves(
    table: pd.DataFrame, unit: str, trained: tuple[int, int], measure: str = "sequence_accuracy"
) -> go.Figure:
    """Where a model has both, its curve without the oracle stays as a ghost."""
    lengths = sorted({*table.length.tolist(), *trained})
    low, high = lengths[0] * 0.93, lengths[-1] * 1.03
    x_axis: Part = {"title": {"text": as_text(unit.capitalize())}, "range": [low, high]}
    if lengths[-1] > 3 * median(lengths):  # or the short ones would crowd together
        span = [math.log10(max(low, 0.5)), math.log10(high)]
        x_axis |= {"type": "log", "range": span, "tickvals": ROUND_LENGTHS}
    ghosts = table.run.isin(table.run[table.oracle]) & ~table.oracle
    looks = looks_in(table)
    faint = {"opacity": 0.3, "showlegend": False, "hoverinfo": "skip", "hovertemplate": None}
    traces = [
        t | faint for t in _curves(table[ghosts], "length", measure, looks=looks) if "marker" in t
    ]
    traces += _curves(table[~ghosts], "length", measure, markers=True, looks=looks)
    title = {"text": "Trained", "textposition": "middle center"}
    shade = _stripe(trained[0] * 0.93, trained[1] * 1.05) | {"fillcolor": "rgba(128,128,128,0.14)"}
    shapes = [shade | {"label": title}]
    return _labelled(traces, {"xaxis": x_axis, "yaxis": _y_axis(table, measure), "shapes": shapes})


def setting_curves(table: pd.DataFrame, setting: str, title: str, measure: str) -> go.Figure:
    """Final scores against a setting that is a share."""
    layout = {"xaxis": {"title": {"text": title}, "tickformat": ".0%", "range": [-0.02, 1.02]}}
    traces = _curves(table, setting, measure, markers=True)
    return _labelled(traces, layout | {"yaxis": measure_axis(measure)})


def _y_axis(table: pd.DataFrame, measure: str) -> Part:
    axis = measure_axis(measure)
    if measure in OF_LINKS and table.inferred.any():
        axis["title"]["text"] += " (inferred links)"
    return axis


def _stripe(low: float, high: float) -> Part:
    sides = {"x0": low, "x1": high, "y0": 0, "y1": 1, "yref": "y domain"}
    return sides | {"type": "rect", "layer": "below", "line": {"width": 0}}


def _by_split(table: pd.DataFrame, x: str, y: str, singles: bool) -> dict[str, list[Part]]:
    looks, splits = looks_in(table), table.groupby("split", sort=False)
    return {str(split): _curves(rows, x, y, singles, looks=looks) for split, rows in splits}


def _curves(
    table: pd.DataFrame,
    x: str,
    y: str,
    singles: bool = False,
    markers: bool = False,
    looks: dict[str, Look] | None = None,
) -> list[Part]:
    """The ranges or the single runs, and over them the means."""
    # Plain Python, which at this size is far quicker than pandas.
    runs: dict[str, dict[str, dict[float, float]]] = defaultdict(lambda: defaultdict(dict))
    for label, folder, at, value in zip(
        *(table[c].tolist() for c in ("run", "folder", x, y)), strict=True
    ):
        if not math.isnan(value):
            runs[label][folder][at] = value
    looks, behind, means = looks or looks_in(table), [], []
    for label, folders in runs.items():
        look, xs = looks[label], sorted({at for points in folders.values() for at in points})
        ys = [[points[at] for points in folders.values() if at in points] for at in xs]
        common = {"type": "scatter", "name": as_text(label), "legendgroup": label, "mode": "lines"}
        quiet = common | {"hoverinfo": "skip", "showlegend": False}
        if singles:
            each = [points.get(at) for points in folders.values() for at in [*xs, math.nan]]
            thin = {"color": look.faded(0.5), "width": 1}
            behind.append(quiet | {"x": [*xs, None] * len(folders), "y": each, "line": thin})
        elif len(folders) > 1:
            band = {"x": xs + xs[::-1], "y": [*map(max, ys), *map(min, ys[::-1])], "fill": "toself"}
            behind.append(quiet | band | {"fillcolor": look.faded(0.14), "line": {"width": 0}})
        mean = {
            "x": xs,
            "y": [*map(fmean, ys)],
            "mode": "lines+markers" if markers or len(xs) == 1 else "lines",
            "line": {"color": look.color, "dash": look.dash, "width": 3.5},
            "marker": {"symbol": look.symbol, "size": 9},
            "hovertemplate": "%{y} at %{x}",
        }
        means.append(common | mean)
    return behind + means


def _labelled(traces: list[Part], layout: Part) -> go.Figure:
    """With each line's name at the right edge, as near to its end as the other names allow."""
    named = sorted((t for t in traces if t.get("showlegend", True)), key=lambda t: -t["y"][-1])
    if not named:
        return figure(traces, layout)
    names = [wrap(t["legendgroup"], LABEL_LETTERS, max_lines=3, placeholder="…") for t in named]
    top = layout["yaxis"].get("range", [max(y or 0 for t in traces for y in t["y"])])[-1]
    halves = [top * LINE_HEIGHT * len(name) / 2 for name in names]
    if sum(halves) > top / 2:  # too many names for the chart's height
        return figure(traces, layout | {"margin": MARGIN | {"t": 64}})
    places, ceiling, floor = [], top, 0.0
    for trace, half in zip(named, halves, strict=True):
        places.append(min(trace["y"][-1], ceiling - half))
        ceiling = places[-1] - half
    for index, half in reversed(list(enumerate(halves))):
        places[index] = max(places[index], floor + half)
        floor = places[index] + half
    labels = {
        "type": "scatter",
        "name": LABELS,
        "mode": "text",
        "x": [max(t["x"][-1] for t in named)] * len(named),
        "y": places,
        "text": ["<br>".join(f"   {as_text(line)}" for line in name) for name in names],
        "textposition": "middle right",
        "textfont": {"color": [t["line"]["color"] for t in named], "weight": 600},
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    room = 16 + LETTER_WIDTH * max((len(line) for name in names for line in name), default=0)
    return figure([*traces, labels], layout | {"showlegend": False, "margin": MARGIN | {"r": room}})
