"""Curves over groups of runs: the mean, with the range over their folders."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, median

import pandas as pd
import plotly.graph_objects as go

from agmodel.charts.heatmap import MARK
from agmodel.charts.plotly_base import Part, as_text, figure, looks_in, measure_axis
from agmodel.charts.shared_axes import Panels
from agmodel.charts.style import Look
from agmodel.measures import MEASURES, OF_LINKS

Point = tuple[str, float, float, str]  # the panel's title, x, y and the run's folder


def learning_curves(
    history: pd.DataFrame, measure: str, singles: bool = False, marks: Sequence[int] = ()
) -> go.Figure:
    """A panel for each split, with the range over seeds or each run on its own.

    At each of the `marks` lies an unseen line, for a player to show.
    """
    last = max(history.step.max(), 1)
    splits = list(history.split.unique())
    ticks: dict[float, str] = {step: f"{step:,}" for step in _round_numbers(last, len(splits))}
    inferred = set(history.split[history.inferred]) if measure in OF_LINKS else ()
    panels = Panels(splits, "Step", (0, last), ticks, inferred=inferred)
    looks, traces = looks_in(history), []
    for label, rows in history.groupby("run", sort=False):
        points = _points(rows, "split", "step", measure)
        traces += _series(panels, points, str(label), looks[str(label)], singles)
    lines = [panels.shade(step, step, MARK) | {"opacity": 0} for step in marks]
    return figure(traces, panels.layout() | {"yaxis": measure_axis(measure), "shapes": lines})


def length_curves(
    table: pd.DataFrame,
    unit: str,
    trained: tuple[int, int],
    measures: Sequence[str],
    seeds: pd.DataFrame | None = None,
) -> go.Figure:
    """A panel for each measure. Where a run has both, its curve without the oracle is faint.

    Behind a run's curve lies the range of its rows in `seeds`.
    """
    lengths = sorted(table.length.unique().tolist())
    span = min(lengths[0], trained[0]), max(lengths[-1], trained[1])
    titles = [MEASURES[measure] for measure in measures]
    logarithmic = lengths[-1] > 3 * median(lengths)  # or the short ones would crowd together
    inferred = [MEASURES[name] for name in OF_LINKS if table.inferred.any()]
    ticks: dict[float, str] = {length: str(length) for length in lengths}
    panels = Panels(titles, unit.capitalize(), span, ticks, logarithmic, inferred)
    looks, traces = looks_in(table), []
    for run, rows in () if seeds is None else seeds.groupby("run", sort=False):
        traces += _series(panels, _by_measure(rows, measures), str(run), looks[str(run)])[:-1]
    both = (table.groupby("run").oracle.nunique() > 1).to_dict()
    for (label, oracle), rows in table.groupby(["run", "oracle"], sort=False):
        name = f"{label}, oracle {'on' if oracle else 'off'}" if both[label] else str(label)
        points = _by_measure(rows, measures)
        faint = {"opacity": 0.3, "showlegend": False} if both[label] and not oracle else {}
        series = _series(panels, points, name, looks[str(label)], markers=True)
        traces += [trace | faint | {"legendgroup": label} for trace in series]
    shapes = [panels.shade(trained[0] * 0.95, trained[1] * 1.05, "rgba(128,128,128,0.16)")]
    y_axis = measure_axis(measures[0]) | {"title": {"text": "Accuracy"}}
    return figure(traces, panels.layout() | {"yaxis": y_axis, "shapes": shapes})


def setting_curves(table: pd.DataFrame, setting: str, title: str, measure: str) -> go.Figure:
    """Final scores against a setting that is a share, with a panel for each split."""
    ticks = {quarter / 4: f"{quarter / 4:.0%}" for quarter in range(5)}
    panels = Panels(list(table.split.unique()), title, (0, 1), ticks)
    looks, traces = looks_in(table), []
    for label, rows in table.groupby("run", sort=False):
        points = _points(rows, "split", setting, measure)
        traces += _series(panels, points, str(label), looks[str(label)], markers=True)
    return figure(traces, panels.layout() | {"yaxis": measure_axis(measure)})


def _points(rows: pd.DataFrame, panel: str, x: str, y: str) -> list[Point]:
    return list(zip(*(rows[column].tolist() for column in (panel, x, y, "folder")), strict=True))


def _by_measure(rows: pd.DataFrame, measures: Sequence[str]) -> list[Point]:
    return [
        (MEASURES[measure], length, value, "")
        for measure in measures
        for length, value in zip(rows.length.tolist(), rows[measure].tolist(), strict=True)
    ]


def _round_numbers(last: int, panels: int) -> range:
    """From 0, as many as a panel has room for."""
    most = max(10 / panels, 2.6)
    gaps = (digit * 10**power for power in range(19) for digit in (1, 2, 5))
    return range(0, last + 1, next(gap for gap in gaps if last < most * gap))


def _series(
    panels: Panels,
    points: list[Point],
    name: str,
    look: Look,
    singles: bool = False,
    markers: bool = False,
) -> list[Part]:
    """The range or the single runs, if there are several, and last the mean."""
    # Plain Python, which at this size is far quicker than pandas.
    found: dict[str, dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
    runs: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    for title, x, y, folder in sorted(point for point in points if not math.isnan(point[2])):
        found[title][x].append(y)
        runs[title, folder].append((x, y))
    lows, means, highs = (
        {title: [(x, summary(ys)) for x, ys in by_x.items()] for title, by_x in found.items()}
        for summary in (min, fmean, max)
    )
    common = {"type": "scatter", "name": as_text(name), "legendgroup": name}
    behind = common | {"mode": "lines", "hoverinfo": "skip", "showlegend": False}
    traces = []
    if singles:
        lines = _lines(panels, ((title, line) for (title, _), line in runs.items()))
        traces.append(behind | lines | {"line": {"color": look.faded(0.5), "width": 1}})
    elif highs != lows:
        bands = _lines(panels, ((title, highs[title] + lows[title][::-1]) for title in found))
        fill = {"fill": "toself", "fillcolor": look.faded(0.15), "line": {"width": 0}}
        traces.append(behind | bands | fill)
    dotted = markers or all(len(line) == 1 for line in means.values())
    mean = {
        "mode": "lines+markers" if dotted else "lines",
        "line": {"color": look.color, "dash": look.dash, "width": 2.5},
        "marker": {"symbol": look.symbol, "size": 8},
        "hovertemplate": "%{y} at %{customdata}",
    }
    return [*traces, common | _lines(panels, means.items()) | mean]


def _lines(panels: Panels, lines: Iterable[tuple[str, list[tuple[float, float]]]]) -> Part:
    """Several lines as one trace, with gaps between. `customdata` keeps each point's own x."""
    points: list[tuple[float | None, ...]] = []
    for title, line in lines:
        panel = panels.titles.index(title)
        points += [*((panels.place(panel, x), y, x) for x, y in line), (None, None, None)]
    return {name: [point[i] for point in points] for i, name in enumerate(("x", "y", "customdata"))}
