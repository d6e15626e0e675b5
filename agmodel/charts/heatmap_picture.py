"""A heatmap as a Vega-Lite chart that stands alone, with all its tokens, however many.

Both axes count places and only print tokens, so that `011` stays text and `t1 t1` two columns.
"""

import textwrap
from collections.abc import Sequence
from typing import Any

from agmodel.charts.heatmap import AMBER, WRONG, Gap, Heatmap
from agmodel.charts.text import shorten, visible

INK, PAPER, UNREAD_INK = "#1c1e26", "#f3f4f7", "#a85f00"
CELL_WIDTH, CELL_HEIGHT, SMALLEST_CELL, CHARACTER_WIDTH = 44, 24, 15, 8
LONGEST_LABEL, SHORTEST_LINE = 60, 70  # in characters
MISSING = "[…]"  # in the output, where it left something out
AXIS: dict[str, Any] = {"labelFontSize": 13, "labelLimit": 0, "labelPadding": 6, "title": None}
AXIS |= {"ticks": False, "domain": False}


def heatmap_chart(heatmap: Heatmap, color: str, captions: Sequence[str]) -> dict[str, Any]:
    """Return the chart's spec. The first caption is the title."""
    import altair as alt

    lines = heatmap.lines
    positions = list(heatmap.positions)
    column_width = min(CELL_WIDTH, max(640 // len(positions), SMALLEST_CELL))
    x = alt.X("position:O", scale={"domain": positions}, axis=_top_axis(heatmap, column_width))
    y = alt.Y("line:O", scale={"domain": list(range(len(lines)))}, axis=_left_axis())
    cells = alt.Chart(alt.NamedData("cells")).encode(x, y)

    scale = alt.Scale(domain=[0, 1], range=[PAPER, color], interpolate="rgb")
    bar = alt.Legend(title="Attention", format="%", gradientLength=90, tickCount=2)
    weights = cells.mark_rect().encode(alt.Color("shade:Q", scale=scale, legend=bar))
    greys = cells.mark_rect(fill="gray").encode(alt.Opacity("weight:Q", scale=None))
    gaps = alt.Chart(alt.NamedData("gaps")).mark_rect(fill="white").encode(y)
    unread = alt.Chart(alt.NamedData("unread")).mark_rect(fill=AMBER, opacity=0.22).encode(x)
    dashes = [4, 3] if heatmap.inferred else []
    outlines = cells.mark_rect(filled=False, stroke=INK, strokeWidth=1.6, strokeDash=dashes)
    diamonds = cells.mark_point(shape="diamond", filled=True, color=AMBER, opacity=1, size=70)
    chart = alt.layer(
        weights.transform_filter("!datum.grey"),
        greys.transform_filter("datum.grey"),
        gaps,
        unread,
        outlines.transform_filter("datum.guided"),
        diamonds.transform_filter("datum.forced"),
        width=column_width * len(positions),
        height=(SMALLEST_CELL if heatmap.is_large else CELL_HEIGHT) * len(lines),
        view={"fill": PAPER, "stroke": None},
    )

    letters = max(column_width * len(positions) // CHARACTER_WIDTH, SHORTEST_LINE)
    title = [part for text in _titles(heatmap, captions) for part in textwrap.wrap(text, letters)]
    return chart.to_dict(validate=False) | {
        "datasets": _datasets(heatmap),
        "params": [{"name": name, "value": value} for name, value in _labels(heatmap).items()],
        "title": {"text": title[:1], "subtitle": title[1:], "anchor": "start"},
    }


def _top_axis(heatmap: Heatmap, column_width: int) -> dict[str, Any]:
    is_unread = "indexof(unreadPositions, datum.value) >= 0"
    axis = AXIS | {
        "orient": "top",
        "labelExpr": "tokens[datum.value]",
        "labelAngle": 0,
        "labelColor": {"expr": f"{is_unread} ? '{UNREAD_INK}' : '{INK}'"},
        "labelFontWeight": {"expr": f"{is_unread} ? 'bold' : 'normal'"},
    }
    longest = max(len(visible(heatmap.source[position])) for position in heatmap.positions)
    if CHARACTER_WIDTH * longest > column_width:
        axis |= {"labelAngle": -90, "labelAlign": "left", "labelBaseline": "middle"}
    return axis


def _left_axis() -> dict[str, Any]:
    return AXIS | {"labelExpr": "outputs[datum.value]", "labelColor": {"expr": "inks[datum.value]"}}


def _datasets(heatmap: Heatmap) -> dict[str, list[dict[str, Any]]]:
    """Return the tables that the chart's layers draw, by their names."""
    cells: list[dict[str, Any]] = []
    gaps = []
    for index, line in enumerate(heatmap.lines):
        if isinstance(line, Gap):
            gaps.append({"line": index})
            outline = {"line": index, "shade": 0, "guided": True}
            cells += [outline | {"position": position} for position in line.guided]
        else:
            for cell in heatmap.cells(line):
                shade = heatmap.shade(line, cell.position)
                is_grey = cell.position == heatmap.grey_column
                cells.append(cell._asdict() | {"line": index, "shade": shade, "grey": is_grey})
    unread = [{"position": position} for position in heatmap.unread]
    return {"cells": cells, "gaps": gaps, "unread": unread}


def _labels(heatmap: Heatmap) -> dict[str, list[Any]]:
    """Return the lists in which the axes look up their labels and colours.

    Long labels are shortened here, since Vega would cut an emoji in half.
    """
    lines = heatmap.lines
    return {
        "tokens": [shorten(token, LONGEST_LABEL) for token in heatmap.source],
        "unreadPositions": list(heatmap.unread),
        "outputs": [shorten(heatmap.label(line), LONGEST_LABEL) for line in lines],
        "inks": [WRONG if isinstance(line, Gap) or line.is_wrong else INK for line in lines],
    }


def _titles(heatmap: Heatmap, captions: Sequence[str]) -> list[str]:
    """Return the lines above the picture: its captions, its output, and how to read it."""
    titles = list(captions)
    output = heatmap.separator.join(word.text or MISSING for word in heatmap.output)
    if output:
        titles.append(f"Output: {output}")
    if heatmap.answer:
        titles.append(f"Answer: {heatmap.answer}")
    if heatmap.unread:
        titles.append(heatmap.never_looked)
        titles.append("Shaded: linked words at which no step looked mainly")
    if heatmap.heads:
        titles.append(heatmap.heads.name)
    if heatmap.grey_column is not None:
        titles.append("Grey: idle heads rest here. The colours divide the rest")
    if heatmap.has_links:
        titles.append(
            "Dashed outlines: inferred links" if heatmap.inferred else "Outlines: guidance"
        )
    if any(row.forced for row in heatmap.rows):
        titles.append("Diamonds: forced attention")
    return titles
