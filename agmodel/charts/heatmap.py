"""Attention as a heatmap: source positions across, output steps down.

Both axes count positions and only print tokens, so that `011` stays text and `t1 t1` two columns.
"""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

import altair as alt
import pandas as pd

from agmodel.charts.style import FORCED, LOOKS, WRONG, ink
from agmodel.data.example import Example
from agmodel.trace import END, Trace

MOST_ROWS, MOST_COLUMNS = 49, 24  # that still have room for their tokens
CLOSE_UP = 14
FAINT = 0.004  # a large map leaves out cells below this, which would not show
CLICK = "cell"


class Window(NamedTuple):
    steps: range
    positions: range

    @property
    def is_large(self) -> bool:
        return len(self.steps) > MOST_ROWS or len(self.positions) > MOST_COLUMNS


def whole(trace: Trace) -> Window:
    return Window(range(len(trace.attention)), range(len(trace.source)))


def close_up(trace: Trace, step: int) -> Window:
    """A readable part of a large map: the steps around `step`, and where that step should look."""

    def around(centre: int, size: int) -> range:
        start = max(min(centre - CLOSE_UP // 2, size - CLOSE_UP), 0)
        return range(start, min(start + CLOSE_UP, size))

    step = min(step, len(trace.attention) - 1)
    position = (trace.guided_to(step) or (trace.looked_at(step),))[0]
    return Window(around(step, len(trace.attention)), around(position, len(trace.source)))


def guidance_trace(example: Example) -> Trace:
    """The guidance, in the form of a decoding that follows it exactly."""
    source, links = [*example.source, END], example.guidance or ((),) * (len(example.target) + 1)
    rows = [[(p in step) / max(len(step), 1) for p in range(len(source))] for step in links]
    return Trace(source, list(example.target), rows)


def attention_table(trace: Trace) -> pd.DataFrame:
    return pd.DataFrame(_cells(trace, whole(trace), faint=0))


def heatmap(
    trace: Trace,
    color: str = LOOKS["guided"].color,
    dark: bool = False,
    window: Window | None = None,
    changed: Collection[int] = (),
    row_height: int = 34,
    clickable: bool = False,
) -> alt.LayerChart:
    """Guidance is outlined, forced cells carry a mark, and wrong steps show the right token."""
    window = window or whole(trace)
    large, wrote, expected = window.is_large, trace.steps, trace.expected
    cells = _cells(trace, window, FAINT if large else 0)
    height = (
        300 if large else len(window.steps) * max(min(row_height, 420 // len(window.steps)), 13)
    )
    labels = [_row_label(wrote[s], expected[s], s in changed) for s in window.steps]
    wrong = [step for step in window.steps if wrote[step] != expected[step]]
    across = _axis(window.positions, [trace.source[p] for p in window.positions], large, dark)
    down = _axis(window.steps, labels, large, dark)
    crowded = sum(len(trace.source[p]) + 2 for p in window.positions) > 38 and not large
    across |= {"orient": "top", "labelAngle": 0}
    if crowded:
        across |= {"labelAngle": -60, "labelAlign": "left", "labelBaseline": "middle"}
    down["labelColor"] = {"expr": f"indexof({wrong}, datum.value) >= 0 ? '{WRONG}' : '{ink(dark)}'"}
    base = alt.Chart().encode(
        alt.X(
            "position:O",
            scale={"domain": list(window.positions)},
            axis=across,
            title="Source position" if large else None,
        ),
        alt.Y(
            "step:O",
            scale={"domain": list(window.steps)},
            axis=down,
            title="Step" if large else None,
        ),
    )
    paper = "#1b1f29" if dark else "#f3f4f7"
    weights = base.mark_rect(cursor="pointer" if clickable else "default").encode(
        alt.Color(
            "weight:Q",
            scale={"domain": [0, 1], "range": [paper, color], "interpolate": "rgb"},
            legend=None,
        ),
        tooltip=[
            "step:O",
            "wrote:N",
            "position:O",
            "token:N",
            alt.Tooltip("weight:Q", format=".3f"),
        ],
    )
    if clickable:
        weights = weights.add_params(alt.selection_point(name=CLICK, fields=["step", "position"]))
    outlines = base.transform_filter("datum.guided").mark_rect(
        filled=False, stroke=ink(dark), strokeWidth=0.25 if large else 1.6, tooltip=False
    )
    marks = base.transform_filter("datum.forced").mark_point(
        shape="diamond", filled=True, color=FORCED, opacity=1, size=4 if large else 70
    )
    width = (
        360 if large else max(min(56, 560 // len(window.positions)) * len(window.positions), 160)
    )
    chart = alt.layer(weights, outlines, marks, data={"values": cells})
    return chart.properties(width=width, height=height, view={"fill": paper, "stroke": None})


def _cells(trace: Trace, window: Window, faint: float) -> list[dict[str, Any]]:
    wrote, forced = trace.steps, set(trace.forced)
    cells = []
    for step in window.steps:
        row, guided = trace.attention[step], trace.guided_to(step)
        cells += [
            {
                "step": step,
                "wrote": wrote[step],
                "position": position,
                "token": trace.source[position],
                "weight": round(row[position], 6),
                "guided": position in guided,
                "forced": step in forced and row[position] >= 0.5,
            }
            for position in window.positions
            if row[position] >= faint or position in guided
        ]
    return cells


def _row_label(wrote: str, expected: str, changed: bool) -> str:
    return "» " * changed + (wrote if wrote == expected else f"{wrote} ≠ {expected}")


def _axis(numbers: range, labels: list[str], large: bool, dark: bool) -> dict[str, Any]:
    axis = {"labelFontSize": 13, "labelColor": ink(dark), "labelLimit": 220, "grid": False}
    axis |= {"ticks": False, "domain": False, "labelPadding": 6, "labelFlush": False}
    if large:
        every = next(n for n in (1, 5, 10, 20, 50, 100, 500, len(numbers)) if len(numbers) <= 8 * n)
        return axis | {"values": list(numbers[::every])}
    return axis | {
        "labelExpr": f"{json.dumps(labels)}[datum.value - {numbers.start}]",
        "labelOverlap": False,
    }


def error_map(errors: pd.DataFrame, lengths: list[int], unit: str, color: str) -> alt.Chart:
    """The share of inputs of each length that first go wrong at each step."""
    return (
        alt.Chart({"values": errors.to_dict("records")}, width=420, height=220)
        .mark_rect(color=color)
        .encode(
            alt.X(
                "length:O",
                title=unit.capitalize(),
                scale={"domain": lengths},
                axis={"labelAngle": 0},
            ),
            alt.Y("step:O", title="Step of the first error", axis={"labelOverlap": True}),
            alt.Opacity(
                "share:Q",
                title="Inputs",
                scale={"domain": [0, 1], "range": [0.12, 1]},
                legend={"format": "%"},
            ),
            tooltip=["length:O", "step:O", alt.Tooltip("share:Q", format=".0%")],
        )
    )
