"""A heatmap as a picture that stands alone: SVG, PNG or PDF.

Both axes count places and only print tokens, so that `011` stays text and `t1 t1` two columns.
"""

import textwrap
from collections.abc import Sequence
from typing import Any

from agmodel.charts.heatmap import GREEN, MARK, WRONG, Heatmap
from agmodel.charts.text import visible

FORMATS = ("svg", "png", "pdf")
INK, PAPER = "#1c1e26", "#f3f4f7"
CELL_WIDTH, CELL_HEIGHT, CHARACTER_WIDTH = 44, 24, 8
LONGEST_LABEL = 40
LINE, MOST_LINES = 70, 3  # of a caption
AXIS: dict[str, Any] = {"labelFontSize": 13, "labelLimit": 0, "ticks": False, "domain": False}


def picture(
    heatmap: Heatmap, suffix: str, color: str = GREEN, captions: Sequence[str] = ()
) -> bytes:
    """The first caption is the title."""
    return convert(_chart(heatmap, color, captions), suffix)


def convert(chart: dict[str, Any], suffix: str) -> bytes:
    """Any Vega-Lite chart as a file in one of the FORMATS."""
    import vl_convert

    spec = _all_visible(chart)
    if suffix == "svg":
        return vl_convert.vegalite_to_svg(spec).encode()
    if suffix == "png":
        return vl_convert.vegalite_to_png(spec, scale=3)
    return vl_convert.vegalite_to_pdf(spec)


def _chart(heatmap: Heatmap, color: str, captions: Sequence[str]) -> dict[str, Any]:
    import altair as alt

    large, steps = heatmap.is_large, [row.step for row in heatmap.rows]
    positions = list(heatmap.positions)
    scale = alt.Scale(domain=[0, 1], range=[PAPER, color], interpolate="rgb")
    bar = alt.Legend(title="Attention", format="%", gradientLength=90, tickCount=2)
    weights = alt.Chart().mark_rect().encode(alt.Color("weight:Q", scale=scale, legend=bar))
    dashes = [4, 3] if heatmap.inferred else []
    outlines = alt.Chart().mark_rect(
        filled=False, stroke=INK, strokeWidth=0.15 if large else 1.6, strokeDash=dashes
    )
    marks = alt.Chart().mark_point(
        shape="diamond", filled=True, color=MARK, opacity=1, size=20 if large else 70
    )
    across, down = (_numbered(positions, "Position"), _numbered(steps, "Step"))
    width, height = 420, min(420, CELL_HEIGHT * len(steps))
    if not large:
        width, height = min(CELL_WIDTH * len(positions), 640), CELL_HEIGHT * len(steps)
        across, down = _labelled(heatmap, width / len(positions))
    chart = alt.layer(
        weights,
        outlines.transform_filter("datum.guided"),
        marks.transform_filter("datum.forced"),
        data=alt.NamedData("cells"),
        width=width,
        height=height,
        view={"fill": PAPER, "stroke": None},
    ).encode(
        alt.X("position:O", scale={"domain": positions}, axis=across | {"orient": "top"}),
        alt.Y("step:O", scale={"domain": steps}, axis=down),
    )
    labels = {
        "tokens": [_cut(token) for token in heatmap.source],
        "outputs": {str(row.step): _cut(row.label) for row in heatmap.rows},
        "inks": {str(row.step): WRONG if row.is_wrong else INK for row in heatmap.rows},
    }
    cells = [cell._asdict() for row in heatmap.rows for cell in heatmap.cells(row)]
    return chart.to_dict(validate=False) | {
        "datasets": {"cells": cells},
        "params": [{"name": name, "value": value} for name, value in labels.items()],
        "title": _title(heatmap, captions),
    }


def _labelled(heatmap: Heatmap, room: float) -> tuple[dict[str, Any], dict[str, Any]]:
    longest = max(len(visible(heatmap.source[position])) for position in heatmap.positions)
    turned = {"labelAngle": -90, "labelAlign": "left", "labelBaseline": "middle"}
    angle = turned if longest * CHARACTER_WIDTH > room else {"labelAngle": 0}
    rows = {"labelExpr": "outputs[datum.value]", "labelColor": {"expr": "inks[datum.value]"}}
    untitled = AXIS | {"title": None, "labelPadding": 6}
    return untitled | angle | {"labelExpr": "tokens[datum.value]"}, untitled | rows


def _cut(label: str) -> str:
    """Vega would cut an emoji in half, and then fail."""
    return label if len(label) <= LONGEST_LABEL else f"{label[:LONGEST_LABEL]}…"


def _numbered(numbers: list[int], title: str) -> dict[str, Any]:
    return AXIS | {"values": round_numbers(numbers), "title": title, "labelAngle": 0}


def round_numbers(numbers: Sequence[int]) -> list[int]:
    """A few of them, to label an axis with."""
    every = next(n for n in (1, 5, 10, 20, 50, 100, 500, len(numbers)) if len(numbers) <= 6 * n)
    return list(numbers[::every])


def _title(heatmap: Heatmap, captions: Sequence[str]) -> dict[str, Any]:
    lines = [line for text in captions for line in textwrap.wrap(text, LINE, max_lines=MOST_LINES)]
    title, *below = lines or [""]
    if any(row.guided for row in heatmap.rows):
        below.append(
            "Dashed outlines: inferred links" if heatmap.inferred else "Outlines: guidance"
        )
    if any(row.forced for row in heatmap.rows):
        below.append("Diamonds: forced attention")
    return {"text": title or below, "subtitle": title and below, "anchor": "start"}


def _all_visible(part: Any) -> Any:
    if isinstance(part, dict):
        return {name: _all_visible(value) for name, value in part.items()}
    if isinstance(part, list):
        return [_all_visible(value) for value in part]
    return visible(part) if isinstance(part, str) else part
