"""The evidence for a claim: each check's seeds, means and interval, and where that must lie."""

from textwrap import wrap

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from agmodel.charts.plotly_base import GRID, MARGIN, Part, as_text, figure, palettes_in
from agmodel.charts.style import Palette

NEEDED = "rgba(79,141,240,0.2)"
LANE = 0.2  # how far each side of a gap lies from the middle of its check's row
TITLE_LETTERS = 15  # the most on a line
TALLEST = 430  # pixels, which a phone's first screen has room for


def evidence_chart(table: pd.DataFrame, is_share: bool) -> go.Figure:
    """Draw a row for each check. The table is that of `agmodel.paper.evidence`."""
    last_side = table.groupby("check").side.transform("max")
    table = table.assign(y=table.check + LANE * (2 * table.side - last_side))
    if is_share:
        table = _cut_at_100_percent(table)
    palettes = _palettes(table)
    checks = table.drop_duplicates("check").to_dict("records")
    left, right = _x_range(table)

    traces = [_interval_bar(check, palettes[check["run"]]) for check in checks]
    for name, palette in palettes.items():
        traces += _seeds_and_means(name, table[table.run == name], palette)
    quantities = " and ".join(table.quantity.unique())
    x_axis = {
        "title": {"text": as_text(quantities.capitalize())},
        "range": [left, right],
        "tickformat": ".1~%" if is_share else ",~f",
        "showgrid": True,
        "gridcolor": GRID,
    }
    y_axis = {
        "tickvals": [check["check"] for check in checks],
        "ticktext": [_wrapped(check["title"]) for check in checks],
        "range": [len(checks) + 0.5, 0.5],
        "showgrid": False,
        "automargin": True,
        "ticklabelstandoff": 6,
    }
    layout = {
        "xaxis": x_axis,
        "yaxis": y_axis,
        "shapes": [_needed_region(check, left, right) for check in checks],
        "margin": MARGIN | {"l": 115, "t": 40},
        "height": min(200 + 44 * len(checks), TALLEST),
    }
    return figure(traces, layout)


def _cut_at_100_percent(table: pd.DataFrame) -> pd.DataFrame:
    """Shorten the intervals that pass 100%, unless an upper bound makes that end matter."""
    has_upper_bound = np.isfinite(table.most)
    return table.assign(high=table.high.where(has_upper_bound, table.high.clip(upper=1)))


def _palettes(table: pd.DataFrame) -> dict[str, Palette]:
    """Return a palette for each name. A model that is shown twice keeps its colour."""
    by_model = palettes_in(table.assign(run=table.label))
    palettes: dict[str, Palette] = {}
    for name, label in dict(zip(table.run, table.label, strict=True)).items():
        palette = by_model[label]
        if palette in palettes.values():
            palette = palette._replace(symbol="diamond")
        palettes[name] = palette
    return palettes


def _x_range(table: pd.DataFrame) -> tuple[float, float]:
    """Return the ends of an axis that holds every mark, with more room beyond a bound."""
    marks = _finite(table[["value", "low", "high"]])
    bounds = _finite(table[["least", "most"]])
    span = max(marks + bounds) - min(marks + bounds)
    room = 0.06 * span or 0.01
    left = min(min(marks) - room, min(bounds) - 2 * room)
    right = max(max(marks) + room, max(bounds) + 2 * room)
    return left, right


def _finite(columns: pd.DataFrame) -> list[float]:
    numbers = columns.to_numpy()
    return numbers[np.isfinite(numbers)].tolist()


def _interval_bar(check: dict, palette: Palette) -> Part:
    return {
        "type": "scatter",
        "mode": "lines",
        "x": [check["low"], check["high"]],
        "y": [check["y"], check["y"]],
        "line": {"color": palette.color, "width": 6},
        "showlegend": False,
        "hoverinfo": "skip",
    }


def _seeds_and_means(name: str, rows: pd.DataFrame, palette: Palette) -> list[Part]:
    """Return a ring for each seed, and a solid mark for each mean."""
    points: Part = {"type": "scatter", "mode": "markers", "hovertemplate": "%{x}"}
    points |= {"name": as_text(name), "legendgroup": name}
    means = rows.groupby("y").value.mean()
    ring = {"symbol": "circle-open", "size": 12, "color": palette.faded(0.6)}
    solid = {"symbol": palette.symbol, "size": 15, "color": palette.color}
    return [
        points | {"x": list(rows.value), "y": list(rows.y), "marker": ring, "showlegend": False},
        points | {"x": list(means), "y": list(means.index), "marker": solid},
    ]


def _needed_region(check: dict, left: float, right: float) -> Part:
    """Return the shaded region in which a check's interval must lie."""
    return {
        "type": "rect",
        "layer": "below",
        "x0": max(check["least"], left),
        "x1": min(check["most"], right),
        "y0": check["check"] - 0.44,
        "y1": check["check"] + 0.44,
        "fillcolor": NEEDED,
        "line": {"width": 0},
    }


def _wrapped(title: str) -> str:
    lines = wrap(title, TITLE_LETTERS, break_on_hyphens=False)
    return "<br>".join(as_text(line) for line in lines)
