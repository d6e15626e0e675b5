"""Attention as a heatmap: source positions across, output steps down.

Both axes count positions and only print tokens, so that `011` stays text and `t1 t1` two columns.
Labels travel in the data: while the rest of a chart stays the same, a browser only refills it.
"""

import zlib
from collections.abc import Collection
from functools import cache
from typing import Any, NamedTuple

import altair as alt
import pandas as pd

from agmodel.charts.export import Spec
from agmodel.charts.style import LOOKS, MARK, WRONG, ink
from agmodel.data.example import Example
from agmodel.links import END
from agmodel.trace import Trace

MOST_ROWS, MOST_COLUMNS = 49, 24  # that still have room for their tokens
ROOM = 34  # characters of tokens that fit side by side, unturned
CLOSE_UP = 14
FAINT = 0.004  # a large map leaves out cells below this, which would not show
CLICK = "cell"
DIGITS = 12  # that start an axis value
AXIS: Spec = {"labelFontSize": 13, "labelLimit": 220, "labelPadding": 6, "aria": False}
AXIS |= dict.fromkeys(["grid", "ticks", "domain", "labelFlush", "labelOverlap"], False)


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
    turn: int | None = None,
) -> Spec:
    """Guidance is outlined, forced cells carry a mark, and wrong steps show the right token.

    With a `turn`, cells can be clicked. A click on the same cell counts anew in each turn.
    """
    steps, positions = window = window or whole(trace)
    cells = _cells(trace, window, FAINT if window.is_large else 0)
    if window.is_large:
        axes = _numbered("position", positions, dark), _numbered("step", steps, dark)
        size: Spec = {"width": 360, "height": min(300, 20 * len(steps))}
    else:
        columns, rows = _axis_values(trace.source), _row_values(trace, changed)
        for cell in cells:
            cell["column"], cell["row"] = columns[cell["position"]], rows[cell["step"]]
        axes = _labelled("column", dark), _labelled("row", dark)
        size = {
            "width": max(min(56 * len(positions), 560), 160),
            "height": {"step": max(min(row_height, 420 // len(steps)), 14)},
        }
    across, down = axes
    across["axis"] |= {"orient": "top", "labelAngle": 0}
    if not window.is_large and _crowded([trace.source[position] for position in positions]):
        across["axis"] |= {"labelAngle": -60, "labelAlign": "left", "labelBaseline": "middle"}
    values = cells if turn is None else [cell | {"turn": turn} for cell in cells]
    chart = {"data": {"values": values}, "encoding": {"x": across, "y": down}}
    return _layers(color, dark, window.is_large, clickable=turn is not None) | chart | size


@cache
def _layers(color: str, dark: bool, large: bool, clickable: bool) -> Spec:
    """What all heatmaps share. Altair takes longer to build it than a model takes to decode."""
    paper = "#272624" if dark else "#f3f4f7"
    scale = alt.Scale(domain=[0, 1], range=[paper, color], interpolate="rgb")
    weights = (
        alt.Chart()
        .mark_rect(
            cursor="pointer" if clickable else "default",
            description=alt.expr(
                "'position: ' + datum.position + '; step: ' + datum.step + '; token: ' + "
                "datum.token + '; weight: ' + datum.weight + '; wrote: ' + datum.wrote"
            ),
        )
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
        click = alt.selection_point(name=CLICK, fields=["step", "position", "turn"], toggle=False)
        weights = weights.add_params(click)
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
        color=MARK,
        opacity=1,
        size=0 if large else 70,
        tooltip=False,
        description="Forced",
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


def _crowded(tokens: list[str]) -> bool:
    return len(tokens) * (max(map(len, tokens[:-1] or tokens)) + 1) > ROOM


def _row_values(trace: Trace, changed: Collection[int]) -> list[str]:
    pairs = list(enumerate(zip(trace.steps, trace.expected, strict=True)))
    labels = [
        "» " * (step in changed) + (wrote if wrote == right else f"{wrote} ≠ {right}")
        for step, (wrote, right) in pairs
    ]
    return _axis_values(labels, {step for step, (wrote, right) in pairs if wrote != right})


def _axis_values(labels: list[str], wrong: Collection[int] = ()) -> list[str]:
    """Each sorts by its number, and tells the axis what to print and whether in red."""
    # The stamp renews all labels together, or a screen reader would meet the old ones first.
    stamp = zlib.crc32(repr(labels).encode())
    return [f"{stamp:08x}{n:04}{'!' if n in wrong else ' '}{text}" for n, text in enumerate(labels)]


def _labelled(field: str, dark: bool) -> Spec:
    color = f"datum.value[{DIGITS}] == '!' ? '{WRONG}' : '{ink(dark)}'"
    label = {"labelExpr": f"slice(datum.value, {DIGITS + 1})", "labelColor": {"expr": color}}
    return {"field": field, "type": "ordinal", "axis": AXIS | label | {"title": None}}


def _numbered(field: str, numbers: range, dark: bool) -> Spec:
    every = next(n for n in (1, 5, 10, 20, 50, 100, 500, len(numbers)) if len(numbers) <= 6 * n)
    axis = {"values": list(numbers[::every]), "title": field.capitalize(), "labelColor": ink(dark)}
    scale = {"domain": list(numbers)}
    return {"field": field, "type": "ordinal", "scale": scale, "axis": AXIS | axis}
