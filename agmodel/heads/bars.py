"""Two rankings of a model's heads: on a page as lists to choose from, and as a picture."""

import textwrap
from collections.abc import Sequence
from typing import Any

import pandas as pd

from agmodel.charts.export import Spec
from agmodel.charts.head_grid import head_button, layer_button, name
from agmodel.charts.markup import Html, tag
from agmodel.heads import findings
from agmodel.links import Heads

# Each bar also has its verdict in words.
COLORS = {findings.MATTERS: "#2f7fe0", findings.HINDERS: "#e5484d"}
MISLEADING, PLAIN = "#e08a00", "#8c8c99"
LAYERS = "Fall by whole layer"
ROW_HEIGHT, BAR_WIDTH, LINE = 18, 200, 120


def ranking_html(table: pd.DataFrame, chosen: Heads) -> Html:
    """Return the two rankings as lists of buttons, with the chosen heads pressed."""
    titles = findings.titles(table)
    lists = (_ranking_list(table, by, title, chosen) for by, title in titles.items())
    return tag("div", *lists, kind="rankings")


def ranking_chart(table: pd.DataFrame, captions: Sequence[str]) -> Spec:
    """Return the two rankings as a picture that stands alone. The first caption is its title."""
    import altair as alt

    def bar_chart(by: str, title: str) -> Any:
        scale = alt.Scale(domain=_extent(table, by), nice=False)
        axis = alt.Axis(format="%", orient="top", tickCount=4)
        chart = alt.Chart(alt.InlineData(_bars(table, by))).encode(
            alt.Y("label:N", sort=None, title=None)
        )
        x = alt.X("length:Q", scale=scale, axis=axis, title=title)
        words = chart.mark_text(align="left", x=BAR_WIDTH + 8).encode(text="words:N")
        bars = chart.mark_bar().encode(x, alt.Color("color:N", scale=None))
        return (bars + words).properties(width=BAR_WIDTH, height=alt.Step(ROW_HEIGHT))

    by_layer = ", ".join(f"{fall} ({layer})" for layer, fall in enumerate(_layer_falls(table)))
    notes = [*captions[1:], findings.finding(table), findings.method_note(table)]
    notes.append(f"{LAYERS}: {by_layer}")
    if table.guided.any():
        notes.append("Stars: guided heads")
    lines = [line for note in notes for line in textwrap.wrap(note, LINE, max_lines=4)]
    chart = alt.hconcat(*(bar_chart(by, title) for by, title in findings.titles(table).items()))
    title = {"text": captions[0], "subtitle": lines, "anchor": "start", "offset": 12}
    return chart.to_dict(validate=False) | {"title": title}


def _ranking_list(table: pd.DataFrame, by: str, title: str, chosen: Heads) -> Html:
    """Return one ranking as a list of buttons, each with its head's bar."""
    low, high = _extent(table, by)

    def button(bar: dict[str, Any]) -> Html:
        left = (min(bar["length"], 0) - low) / (high - low)
        width = abs(bar["length"]) / (high - low)
        style = f"margin-left:{left:.1%};width:{width:.1%};background:{bar['color']}"
        return head_button(
            (bar["layer"], bar["head"]),
            bar["guided"],
            chosen,
            tag("span", tag("span", style=style), kind="bar"),
            tag("span", bar["value"], kind="value"),
            tag("span", bar["verdict"], kind="verdict"),
        )

    buttons = map(button, _bars(table, by))
    rows = tag("div", *buttons, kind="scroll", role="group", aria_label=title, data_across=1)
    layers = _layer_buttons(table, chosen) if by == "fall" else Html()
    return tag("div", tag("p", tag("b", title)), rows, layers, kind="ranking")


def _layer_buttons(table: pd.DataFrame, chosen: Heads) -> Html:
    heads = table["head"].nunique()
    buttons = [
        layer_button(layer, heads, chosen, tag("b", layer), f": {fall}")
        for layer, fall in enumerate(_layer_falls(table))
    ]
    return tag("p", LAYERS, *buttons, kind="tools")


def _layer_falls(table: pd.DataFrame) -> list[str]:
    return [_percent(fall) for fall in table.groupby("layer").layer_fall.first()]


def _bars(table: pd.DataFrame, by: str) -> list[dict[str, Any]]:
    """Return what each head's bar shows, highest first."""
    table = table.assign(verdict=findings.verdicts(table))
    return [
        {
            "layer": row["layer"],
            "head": row["head"],
            "guided": row["guided"],
            "verdict": row["verdict"],
            "label": name(row["layer"], row["head"]) + (" ★" if row["guided"] else ""),
            "length": max(row[by], -1),  # a rise has no limit, so its bar ends at a doubling
            "value": _percent(row[by]),
            "words": f"{_percent(row[by])}  {row['verdict']}",
            "color": COLORS.get(row["effect"], MISLEADING if row["misleads"] else PLAIN),
        }
        for row in findings.highest_first(table, by).to_dict("records")
    ]


def _percent(share: float) -> str:
    """Return a share as text. A fall below −100% is the factor by which the probability rises."""
    if share > -1:
        return f"{round(100 * share)}%".replace("-", "−")
    factor = 1 - share
    if factor >= 1000:
        return "×999+"
    return f"×{factor:.0f}" if factor > 10 else f"×{factor:.1f}"


def _extent(table: pd.DataFrame, by: str) -> list[float]:
    """Return the two ends of the axis for the column `by`.

    The axis reaches at least 50%, so that a tiny fall does not fill it.
    """
    lowest = max(float(table[by].min()), -1)
    highest = max(float(table[by].max()), 0.5) if by == "fall" else 1
    return [min(lowest, 0), highest]
