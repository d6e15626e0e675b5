"""Attention as a heatmap: source positions across, output steps down.

Both axes count positions and only print tokens, so that `011` stays text and `t1 t1` two columns.
"""

import copy
import json
from collections.abc import Collection
from functools import cache
from typing import Any, NamedTuple

import altair as alt
import pandas as pd

from agmodel.charts.export import Spec
from agmodel.charts.style import FORCED, LOOKS, WRONG, ink
from agmodel.data.example import Example
from agmodel.trace import END, Trace

MOST_ROWS, MOST_COLUMNS = 49, 24  # that still have room for their tokens
ROOM = 34  # characters of tokens that fit side by side, unturned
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


def close_up(trace: Trace, step: int, span: int = CLOSE_UP) -> Window:
    """A readable part of a large map: the steps around `step`, and where that step should look."""

    def around(centre: int, size: int) -> range:
        start = max(min(centre - span // 2, size - span), 0)
        return range(start, min(start + span, size))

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
) -> Spec:
    """Guidance is outlined, forced cells carry a mark, and wrong steps show the right token."""
    steps, positions = window = window or whole(trace)
    large, wrote, expected = window.is_large, trace.steps, trace.expected
    tokens = [trace.source[position] for position in positions]
    across = _channel("position", positions, tokens, large, dark)
    across["axis"] |= {"orient": "top", "labelAngle": 0}
    if not large and len(tokens) * (max(map(len, tokens[:-1] or tokens)) + 1) > ROOM:
        across["axis"] |= {"labelAngle": -60, "labelAlign": "left", "labelBaseline": "middle"}
    labels = [_row_label(wrote[step], expected[step], step in changed) for step in steps]
    wrong = [step for step in steps if wrote[step] != expected[step]]
    down = _channel("step", steps, labels, large, dark)
    down["axis"]["labelColor"] = {
        "expr": f"indexof({wrong}, datum.value) >= 0 ? '{WRONG}' : '{ink(dark)}'"
    }
    return copy.deepcopy(_layers(color, dark, large, clickable)) | {
        "data": {"values": _cells(trace, window, FAINT if large else 0)},
        "encoding": {"x": across, "y": down},
        "width": 360 if large else max(min(56 * len(positions), 560), 160),
        "height": min(300, 20 * len(steps))
        if large
        else max(min(row_height * len(steps), 420), 14 * len(steps)),
    }


@cache
def _layers(color: str, dark: bool, large: bool, clickable: bool) -> Spec:
    """What all heatmaps share. Altair takes longer to build it than a model takes to decode."""
    paper = "#272624" if dark else "#f3f4f7"
    scale = alt.Scale(domain=[0, 1], range=[paper, color], interpolate="rgb")
    weights = (
        alt.Chart()
        .mark_rect(cursor="pointer" if clickable else "default")
        .encode(
            alt.Color("weight:Q", scale=scale, legend=None),
            tooltip=[
                "step:O",
                "wrote:N",
                "position:O",
                "token:N",
                alt.Tooltip("weight:Q", format=".3f"),
            ],
        )
    )
    if clickable:
        weights = weights.add_params(alt.selection_point(name=CLICK, fields=["step", "position"]))
    outlines = alt.Chart().mark_rect(
        filled=False,
        stroke=ink(dark),
        strokeWidth=0.15 if large else 1.6,
        tooltip=False,
        aria=False,
    )
    marks = alt.Chart().mark_point(
        shape="diamond",
        filled=True,
        color=FORCED,
        opacity=1,
        size=0 if large else 70,
        tooltip=False,
    )
    layers = (
        weights,
        outlines.transform_filter("datum.guided"),
        marks.transform_filter("datum.forced"),
    )
    chart = alt.layer(*layers, data={"values": []}, view={"fill": paper, "stroke": None})
    spec = chart.to_dict(validate=False)
    spec.pop("datasets", None)
    return spec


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


def _channel(field: str, numbers: range, labels: list[str], large: bool, dark: bool) -> Spec:
    """An axis of numbers that prints their labels, or on a large map some of the numbers."""
    axis: Spec = {
        "labelFontSize": 13,
        "labelColor": ink(dark),
        "labelLimit": 220,
        "labelPadding": 6,
    }
    axis |= dict.fromkeys(["grid", "ticks", "domain", "labelFlush", "labelOverlap"], False)
    if large:
        every = next(n for n in (1, 5, 10, 20, 50, 100, 500, len(numbers)) if len(numbers) <= 6 * n)
        axis |= {"values": list(numbers[::every]), "title": field.capitalize()}
    else:
        axis |= {"labelExpr": f"{json.dumps(labels)}[datum.value - {numbers.start}]", "title": None}
    return {"field": field, "type": "ordinal", "scale": {"domain": list(numbers)}, "axis": axis}
