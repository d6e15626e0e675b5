"""Curves and bars over groups of runs, from tables with `run`, `condition` and `folder` columns."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any
from xml.sax.saxutils import escape  # Plotly reads tags in any text

import pandas as pd
import plotly.graph_objects as go

from agmodel.analysis.diagnosis import CAUSES
from agmodel.analysis.labels import MEASURES
from agmodel.charts.style import Look, looks_of

CAUSE_LOOKS = dict(
    zip(
        CAUSES, [("#e08a00", "/"), ("#8f5fd6", ""), ("#17a2b0", "."), ("#8c8c99", "x")], strict=True
    )
)
GAP = 0.025  # between panels, as a share of the width
LENGTH_MEASURES = ("sequence_accuracy", "length_given_accuracy", "attention_accuracy")

Parts = list[dict[str, Any]]


def learning_curves(
    history: pd.DataFrame, measure: str, singles: bool = False, marked_step: int | None = None
) -> go.Figure:
    """A panel for each split: the mean over seeds, with their range or each run."""
    splits, looks = list(history.split.unique()), _looks(history)
    lines: Parts = []
    for (label, split), rows in history.groupby(["run", "split"], sort=False):
        series = _series(rows, "step", measure, str(label), looks[str(label)], singles)
        lines += _in_panel(series, splits.index(split))
    layout = _panels(splits, {"title": {"text": "Step"}, "nticks": 4}, _y_axis(measure))
    if marked_step is not None:
        mark = {"type": "line", "x0": marked_step, "x1": marked_step, "line": {"color": "gray"}}
        layout["shapes"] = _shapes(mark, len(splits))
    return _figure(lines, layout)


def length_curves(
    table: pd.DataFrame,
    unit: str,
    trained: tuple[int, int],
    measures: Sequence[str] = LENGTH_MEASURES,
) -> go.Figure:
    """A panel for each measure. Where a run has both, its curve without the oracle is faint."""
    looks, lines = _looks(table), []
    both = (table.groupby("run").oracle.nunique() > 1).to_dict()
    for (label, oracle), rows in table.groupby(["run", "oracle"], sort=False):
        name = f"{label}, oracle {'on' if oracle else 'off'}" if both[label] else str(label)
        for panel, measure in enumerate(measures):
            series = _series(rows, "length", measure, name, looks[str(label)], markers=True)
            faint = {"opacity": 0.3, "showlegend": False} if both[label] and not oracle else {}
            lines += _in_panel([line | faint | {"legendgroup": label} for line in series], panel)
    lengths = sorted(table.length.unique())
    ticks = [n for i, n in enumerate(lengths) if n < 5 or len(lengths) < 12 or i % 2 == 0]
    x_axis = {
        "title": {"text": escape(unit.capitalize())},
        "type": "log",
        "tickvals": ticks,
        "tickangle": 0,
    }
    layout = _panels(
        [MEASURES[m] for m in measures], x_axis, _y_axis(measures[0]) | {"title": None}
    )
    shade = {"type": "rect", "x0": trained[0] * 0.92, "x1": trained[1] * 1.08, "layer": "below"}
    shade |= {"fillcolor": "rgba(128,128,128,0.16)", "line": {"width": 0}}
    return _figure(lines, layout | {"shapes": _shapes(shade, len(measures))})


def setting_curves(table: pd.DataFrame, setting: str, title: str, measure: str) -> go.Figure:
    """Final scores against a setting that is a share, with a panel for each split."""
    splits, looks, lines = list(table.split.unique()), _looks(table), []
    for (label, split), rows in table.groupby(["run", "split"], sort=False):
        series = _series(rows, setting, measure, str(label), looks[str(label)], markers=True)
        lines += _in_panel(series, splits.index(split))
    return _figure(
        lines, _panels(splits, {"title": {"text": title}, "tickformat": ".0%"}, _y_axis(measure))
    )


def score_bars(scores: pd.DataFrame, measure: str) -> go.Figure:
    """The mean by split, with whiskers to the worst and the best run."""
    splits, looks, bars = list(scores.split.unique()), _looks(scores), []
    for label, rows in scores.groupby("run", sort=False):
        stats = rows.groupby("split", sort=False)[measure].agg(["mean", "min", "max"])
        whiskers = {
            "array": stats["max"] - stats["mean"],
            "arrayminus": stats["mean"] - stats["min"],
        }
        look = looks[str(label)]
        bars.append(
            _bar(str(label), look.color, look.pattern)
            | {"x": [splits.index(split) for split in stats.index], "y": stats["mean"].tolist()}
            | {
                "error_y": {key: side.tolist() for key, side in whiskers.items()}
                | {"color": "gray", "thickness": 1.2}
            }
        )
    return _figure(bars, {"xaxis": _named_axis(splits), "yaxis": _y_axis(measure)})


def cause_bars(slices: pd.DataFrame, title: str) -> go.Figure:
    """The share of each slice's examples that fail, stacked by cause."""
    bars = [
        _bar(cause, *look) | {"x": list(range(len(slices))), "y": slices[cause].tolist()}
        for cause, look in CAUSE_LOOKS.items()
        if slices[cause].any()
    ]
    x_axis = _named_axis(slices["slice"].tolist()) | {"title": {"text": escape(title)}}
    y_axis = {"title": {"text": "Examples that fail"}, "tickformat": ".0%", "range": [0, 1.02]}
    return _figure(bars, {"xaxis": x_axis, "yaxis": y_axis, "barmode": "stack"})


def _looks(table: pd.DataFrame) -> dict[str, Look]:
    return looks_of(zip(table.run, table.condition, strict=True))


def _series(
    rows: pd.DataFrame,
    x: str,
    y: str,
    name: str,
    look: Look,
    singles: bool = False,
    markers: bool = False,
) -> Parts:
    found: dict[float, list[float]] = defaultdict(list)  # far quicker than pandas at this size
    for place, value in sorted(zip(rows[x].tolist(), rows[y].tolist(), strict=True)):
        if not math.isnan(value):
            found[place].append(value)
    xs = list(found)
    lows, means, highs = ([summary(found[p]) for p in xs] for summary in (min, fmean, max))
    common = {"type": "scatter", "name": escape(name), "legendgroup": name, "showlegend": False}
    behind = common | {"mode": "lines", "hoverinfo": "skip"}
    parts: Parts = []
    if singles:
        thin = {"color": look.faded(0.5), "width": 1, "dash": look.dash}
        parts += [
            behind | {"x": r[x].tolist(), "y": r[y].tolist(), "line": thin}
            for _, r in rows.groupby("folder")
        ]
    elif highs != lows:
        band = {"x": xs + xs[::-1], "y": highs + lows[::-1]}
        parts.append(
            behind | band | {"fill": "toself", "fillcolor": look.faded(0.15), "line": {"width": 0}}
        )
    mean: dict[str, Any] = {"x": xs, "y": means, "showlegend": True}
    mean |= {"line": {"color": look.color, "dash": look.dash, "width": 2.5}}
    mean |= {
        "mode": "lines+markers" if markers or len(xs) == 1 else "lines",
        "marker": {"symbol": look.symbol, "size": 8},
    }
    return [*parts, common | mean]


def _bar(name: str, color: str, pattern: str) -> dict[str, Any]:
    hatching = {"shape": pattern, "bgcolor": color, "fgcolor": "white", "solidity": 0.15}
    return {"type": "bar", "name": escape(name), "marker": {"color": color, "pattern": hatching}}


def _suffix(panel: int) -> str:
    return str(panel + 1) if panel else ""


def _in_panel(parts: Parts, panel: int) -> Parts:
    return [part | {"xaxis": f"x{_suffix(panel)}", "yaxis": f"y{_suffix(panel)}"} for part in parts]


def _shapes(shape: dict[str, Any], panels: int) -> Parts:
    tall = {"yref": "paper", "y0": 0, "y1": 1}
    return [shape | tall | {"xref": f"x{_suffix(panel)}"} for panel in range(panels)]


def _panels(
    titles: Sequence[str], x_axis: dict[str, Any], y_axis: dict[str, Any]
) -> dict[str, Any]:
    """Panels in a row that share one y axis."""
    layout: dict[str, Any] = {"annotations": []}
    gap = min(GAP, 0.3 / max(len(titles), 1))
    width = (1 + gap) / max(len(titles), 1)
    for panel, title in enumerate(titles):
        left, right, suffix = panel * width, min((panel + 1) * width - gap, 1), _suffix(panel)
        shared = {"matches": "y", "showticklabels": False, "title": None} if panel else {}
        layout[f"xaxis{suffix}"] = x_axis | {"domain": [left, right], "anchor": f"y{suffix}"}
        layout[f"yaxis{suffix}"] = y_axis | shared | {"anchor": f"x{suffix}"}
        place = {"x": (left + right) / 2, "y": 1, "xref": "paper", "yref": "paper"}
        anchors = {"xanchor": "center", "yanchor": "bottom", "showarrow": False}
        layout["annotations"].append(
            place | anchors | {"text": escape(title), "font": {"size": 14}}
        )
    return layout


def _named_axis(names: Sequence[object]) -> dict[str, Any]:
    """Numbered places with names on them: Plotly would read a category `011` as 11."""
    return {"tickvals": list(range(len(names))), "ticktext": [escape(str(name)) for name in names]}


def _y_axis(measure: str) -> dict[str, Any]:
    axis: dict[str, Any] = {"title": {"text": MEASURES[measure]}}
    return axis | (
        {"rangemode": "tozero"}
        if measure.endswith("loss")
        else {"range": [-0.03, 1.04], "tickformat": ".0%"}
    )


def _figure(parts: Parts, layout: dict[str, Any]) -> go.Figure:
    named: set[str] = set()
    for part in parts:  # one legend entry a name, however many panels it is in
        if part.get("showlegend", True):
            part["showlegend"] = part["name"] not in named
            named.add(part["name"])
    legend = {
        "orientation": "h",
        "yref": "container",
        "y": 1,
        "yanchor": "top",
        "x": 0,
        "font": {"size": 14},
    }
    common = {
        "height": 300,
        "margin": {"l": 10, "r": 10, "t": 62, "b": 10},
        "legend": legend,
        "showlegend": True,
    }
    return go.Figure(parts, common | layout)
