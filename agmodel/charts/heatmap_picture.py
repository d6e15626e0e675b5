"""A heatmap as a Vega-Lite chart that stands alone, with all its tokens, however many.

Both axes count places and only print tokens, so that `011` stays text and `t1 t1` two columns.
"""

import textwrap
from collections.abc import Sequence
from typing import Any

from agmodel.charts.heatmap import MARK, WRONG, Heatmap
from agmodel.charts.text import visible

INK, PAPER = "#1c1e26", "#f3f4f7"
CELL_WIDTH, CELL_HEIGHT, SMALLEST_CELL, CHARACTER_WIDTH = 44, 24, 15, 8
LONGEST_LABEL, SHORTEST_LINE = 40, 70  # in characters
AXIS: dict[str, Any] = {"labelFontSize": 13, "labelLimit": 0, "labelPadding": 6, "title": None}
AXIS |= {"ticks": False, "domain": False}


def heatmap_chart(heatmap: Heatmap, color: str, captions: Sequence[str]) -> dict[str, Any]:
    """The first caption is the title."""
    import altair as alt

    steps, positions = [row.step for row in heatmap.rows], list(heatmap.positions)
    column = min(CELL_WIDTH, max(640 // len(positions), SMALLEST_CELL))
    scale = alt.Scale(domain=[0, 1], range=[PAPER, color], interpolate="rgb")
    bar = alt.Legend(title="Attention", format="%", gradientLength=90, tickCount=2)
    weights = alt.Chart().mark_rect().encode(alt.Color("weight:Q", scale=scale, legend=bar))
    dashes = [4, 3] if heatmap.inferred else []
    outlines = alt.Chart().mark_rect(filled=False, stroke=INK, strokeWidth=1.6, strokeDash=dashes)
    marks = alt.Chart().mark_point(shape="diamond", filled=True, color=MARK, opacity=1, size=70)
    across = AXIS | {"labelExpr": "tokens[datum.value]", "orient": "top", "labelAngle": 0}
    if CHARACTER_WIDTH * max(len(visible(heatmap.source[p])) for p in positions) > column:
        across |= {"labelAngle": -90, "labelAlign": "left", "labelBaseline": "middle"}
    down = AXIS | {"labelExpr": "outputs[datum.value]", "labelColor": {"expr": "inks[datum.value]"}}
    chart = alt.layer(
        weights,
        outlines.transform_filter("datum.guided"),
        marks.transform_filter("datum.forced"),
        data=alt.NamedData("cells"),
        width=column * len(positions),
        height=(SMALLEST_CELL if heatmap.is_large else CELL_HEIGHT) * len(steps),
        view={"fill": PAPER, "stroke": None},
    ).encode(
        alt.X("position:O", scale={"domain": positions}, axis=across),
        alt.Y("step:O", scale={"domain": steps}, axis=down),
    )
    labels = {
        "tokens": [_cut(token) for token in heatmap.source],
        "outputs": {str(row.step): _cut(row.label) for row in heatmap.rows},
        "inks": {str(row.step): WRONG if row.is_wrong else INK for row in heatmap.rows},
    }
    line = max(column * len(positions) // CHARACTER_WIDTH, SHORTEST_LINE)
    lines = [part for text in _told(heatmap, captions) for part in textwrap.wrap(text, line)]
    return chart.to_dict(validate=False) | {
        "datasets": {"cells": [c._asdict() for row in heatmap.rows for c in heatmap.cells(row)]},
        "params": [{"name": name, "value": value} for name, value in labels.items()],
        "title": {"text": lines[:1], "subtitle": lines[1:], "anchor": "start"},
    }


def _cut(label: str) -> str:
    """Vega would cut an emoji in half, and then fail."""
    return label if len(label) <= LONGEST_LABEL else f"{label[:LONGEST_LABEL]}…"


def _told(heatmap: Heatmap, captions: Sequence[str]) -> list[str]:
    told, output = [*captions], heatmap.gap.join(word.text for word in heatmap.output)
    told += [output and f"Output: {output}", heatmap.answer and f"Answer: {heatmap.answer}"]
    if heatmap.heads:
        told.append(heatmap.heads.name)
    if any(row.guided for row in heatmap.rows):
        told.append("Dashed outlines: inferred links" if heatmap.inferred else "Outlines: guidance")
    if any(row.forced for row in heatmap.rows):
        told.append("Diamonds: forced attention")
    return told
