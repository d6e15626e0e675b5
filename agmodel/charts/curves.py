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
    measure_axis,
    palettes_in,
)
from agmodel.charts.style import Palette
from agmodel.measures import OF_LINKS

LABEL_LETTERS = 16  # the most on a line
LETTER_WIDTH = 9.5  # pixels
LINE_HEIGHT = 0.07  # as a share of the y axis
ROUND_LENGTHS = (1, 2, 3, 4, 6, 10, 20, 50, 100, 200, 500, 1000)
PLAYER_LINE = {"color": "#f5a300", "width": 2}
RING = {"symbol": "circle-open", "size": 22, "color": "#f5a300", "line": {"width": 3}}
SHADE = "rgba(128,128,128,0.14)"
BACKGROUND = {"hoverinfo": "skip", "showlegend": False}  # of a trace with no name and no tooltip
# After a click Plotly fades every other point and text, unless it is given styles for them.
NEVER_FADED = {
    "selected": {"textfont": {"color": "gray"}},
    "unselected": {"marker": {"opacity": 1}},
}

Points = dict[float, float]  # one run's y by x


def learning_curves(
    history: pd.DataFrame,
    measure: str,
    singles: bool = False,
    player_steps: Sequence[int] = (),
    last_step: int = 1,
) -> go.Figure:
    """Draw a measure by training step, with a panel for each split if there are several.

    `singles` draws each run in place of their range. At each of the `player_steps` lies an unseen
    line, for a player to show. The axis reaches `last_step`.
    """
    x_axis = {"title": {"text": "Training step"}, "tickformat": ",d", "nticks": 6}
    x_axis |= {"range": [0, max(history.step.max(), last_step) * 1.01]}
    lines = [_stripe(step, step) | {"line": PLAYER_LINE, "opacity": 0} for step in player_steps]
    layout = {"xaxis": x_axis, "yaxis": _y_axis(history, measure), "shapes": lines}
    if history.split.nunique() == 1:
        return _figure_with_line_names(_curves(history, "step", measure, singles), layout)
    palettes = palettes_in(history)
    panels = {
        str(split): _curves(rows, "step", measure, singles, palettes=palettes)
        for split, rows in history.groupby("split", sort=False)
    }
    return facets(panels, layout)


def length_curves(
    table: pd.DataFrame,
    unit: str,
    trained: tuple[int, int] | None,
    measure: str = "sequence_accuracy",
    reach: int = 0,
    ringed: tuple[str, int] | None = None,
) -> go.Figure:
    """Draw a measure by length. A model's curve without the oracle stays faintly beside its other.

    The axis goes on to `reach`, and `ringed` is the model and the length of a point to mark.
    """
    furthest = max(reach, table.length.max())
    lengths = sorted({*table.length.tolist(), *(trained or ()), furthest})
    low = lengths[0] * 0.93
    high = lengths[-1] * 1.03
    x_axis: Part = {"title": {"text": as_text(unit.capitalize())}, "range": [low, high]}
    if lengths[-1] > 3 * median(lengths):  # or the short ones would crowd together
        span = [math.log10(max(low, 0.5)), math.log10(high)]
        x_axis |= {"type": "log", "range": span, "tickvals": ROUND_LENGTHS}

    palettes = palettes_in(table)
    models_with_oracle = table.run[table.oracle]
    is_faint = table.run.isin(models_with_oracle) & ~table.oracle
    faint = BACKGROUND | {"opacity": 0.3, "hovertemplate": None}
    without_oracle = _curves(table[is_faint], "length", measure, palettes=palettes)
    traces = [trace | faint for trace in without_oracle if "marker" in trace]  # no bands
    traces += _curves(table[~is_faint], "length", measure, markers=True, palettes=palettes)
    if ringed:
        traces += _ring(table[~is_faint], *ringed, measure)

    layout: Part = {"xaxis": x_axis, "yaxis": _y_axis(table, measure)}
    if trained:
        title = {"text": "Trained", "textposition": "middle center"}
        stripe = _stripe(trained[0] * 0.93, trained[1] * 1.05)
        layout["shapes"] = [stripe | {"fillcolor": SHADE, "label": title}]
    return _figure_with_line_names(traces, layout)


def setting_curves(table: pd.DataFrame, setting: str, title: str, measure: str) -> go.Figure:
    """Draw final scores against a setting that is a share."""
    layout = {"xaxis": {"title": {"text": title}, "tickformat": ".0%", "range": [-0.02, 1.02]}}
    traces = _curves(table, setting, measure, markers=True)
    return _figure_with_line_names(traces, layout | {"yaxis": measure_axis(measure)})


def _y_axis(table: pd.DataFrame, measure: str) -> Part:
    axis = measure_axis(measure)
    if measure in OF_LINKS and table.inferred.any():
        axis["title"]["text"] += " (inferred links)"
    return axis


def _stripe(low: float, high: float) -> Part:
    """Return a shape of the chart's full height between two values of x."""
    sides = {"x0": low, "x1": high, "y0": 0, "y1": 1, "yref": "y domain"}
    return sides | {"type": "rect", "layer": "below", "line": {"width": 0}}


def _ring(table: pd.DataFrame, label: str, length: int, measure: str) -> list[Part]:
    """Return a ring around a model's point, or nothing if that point is not drawn."""
    scores = table[measure][(table.run == label) & (table.length == length)]
    if scores.empty:
        return []
    ring = {"type": "scatter", "mode": "markers", "marker": RING, "cliponaxis": False}
    return [ring | BACKGROUND | NEVER_FADED | {"x": [length], "y": [scores.mean()]}]


def _curves(
    table: pd.DataFrame,
    x: str,
    y: str,
    singles: bool = False,
    markers: bool = False,
    palettes: dict[str, Palette] | None = None,
) -> list[Part]:
    """Return the Plotly traces of `y` against `x`: each model's mean, over its runs' range.

    With `singles`, each run is a thin line in place of the range.
    """
    palettes = palettes or palettes_in(table)
    behind, means = [], []
    for label, runs in _points(table, x, y).items():
        palette = palettes[label]
        by_x = _values_by_x(runs)
        xs = list(by_x)
        common = {"type": "scatter", "name": as_text(label), "legendgroup": label, "mode": "lines"}
        if singles:
            behind.append(common | BACKGROUND | _single_runs(runs, xs, palette))
        elif len(runs) > 1:
            behind.append(common | BACKGROUND | _band(by_x, palette))
        mean = {
            "x": xs,
            "y": [fmean(values) for values in by_x.values()],
            "mode": "lines+markers" if markers or len(xs) == 1 else "lines",
            "line": {"color": palette.color, "dash": palette.dash, "width": 3.5},
            "marker": {"symbol": palette.symbol, "size": 9},
            "hovertemplate": "%{y} at %{x}",
        }
        means.append(common | NEVER_FADED | mean)
    return behind + means


def _points(table: pd.DataFrame, x: str, y: str) -> dict[str, list[Points]]:
    """Return the points of each model's runs. At this size plain Python is quicker than pandas."""
    models: dict[str, dict[str, Points]] = defaultdict(lambda: defaultdict(dict))
    columns = [table[name].tolist() for name in ("run", "folder", x, y)]
    for label, folder, at, value in zip(*columns, strict=True):
        if not math.isnan(value):
            models[label][folder][at] = value
    return {label: list(runs.values()) for label, runs in models.items()}


def _values_by_x(runs: list[Points]) -> dict[float, list[float]]:
    """Return the runs' values at each x, from left to right."""
    by_x = defaultdict(list)
    for points in runs:
        for x, value in points.items():
            by_x[x].append(value)
    return dict(sorted(by_x.items()))


def _single_runs(runs: list[Points], xs: list[float], palette: Palette) -> Part:
    """Return all runs as one thin line, which None breaks between them."""
    ys: list[float | None] = []
    for points in runs:
        ys += [*map(points.get, xs), None]
    return {
        "x": [*xs, None] * len(runs),
        "y": ys,
        "line": {"color": palette.faded(0.5), "width": 1},
    }


def _band(by_x: dict[float, list[float]], palette: Palette) -> Part:
    """Return the area between the lowest and the highest run."""
    xs = list(by_x)
    highs = [max(values) for values in by_x.values()]
    lows = [min(values) for values in by_x.values()]
    outline = {"x": xs + xs[::-1], "y": highs + lows[::-1], "line": {"width": 0}}
    return outline | {"fill": "toself", "fillcolor": palette.faded(0.14)}


def _figure_with_line_names(traces: list[Part], layout: Part) -> go.Figure:
    """Make the figure, with each line's name at the right edge in place of a key."""
    lines = [trace for trace in traces if trace.get("showlegend", True)]
    if not lines:
        return figure(traces, layout)
    lines.sort(key=lambda line: -line["y"][-1])
    names = [
        wrap(line["legendgroup"], LABEL_LETTERS, max_lines=3, placeholder="…") for line in lines
    ]
    top = _top(traces, layout["yaxis"])
    heights = [top * LINE_HEIGHT * len(name) for name in names]
    if sum(heights) > top:  # too many names for the chart's height
        return figure(traces, layout | {"margin": MARGIN | {"t": 64}})
    right_edge = max(line["x"][-1] for line in lines)
    labels = {
        "type": "scatter",
        "name": LABELS,
        "mode": "text",
        "x": [right_edge] * len(lines),
        "y": _kept_apart([line["y"][-1] for line in lines], heights, top),
        "text": [_indented(name) for name in names],
        "textposition": "middle right",
        "textfont": {"color": [line["line"]["color"] for line in lines], "weight": 600},
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    widest = max((len(part) for name in names for part in name), default=0)
    margin = MARGIN | {"r": 16 + LETTER_WIDTH * widest}
    return figure([*traces, labels | NEVER_FADED], layout | {"showlegend": False, "margin": margin})


def _top(traces: list[Part], y_axis: Part) -> float:
    if "range" in y_axis:
        return y_axis["range"][-1]
    return max(y or 0 for trace in traces for y in trace["y"])


def _kept_apart(wanted: list[float], heights: list[float], top: float) -> list[float]:
    """Move labels, given from the highest, so that they neither overlap nor leave the chart."""
    places, ceiling = [], top
    for place, height in zip(wanted, heights, strict=True):
        places.append(min(place, ceiling - height / 2))
        ceiling = places[-1] - height / 2
    floor = 0.0
    for index in reversed(range(len(places))):
        places[index] = max(places[index], floor + heights[index] / 2)
        floor = places[index] + heights[index] / 2
    return places


def _indented(name: list[str]) -> str:
    return "<br>".join(f"   {as_text(part)}" for part in name)
