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
    lists = (_list(table, by, title, chosen) for by, title in findings.titles(table).items())
    return tag("div", *lists, kind="rankings")


def ranking_chart(table: pd.DataFrame, captions: Sequence[str]) -> Spec:
    """The first caption is the title."""
    import altair as alt

    def bars(by: str, title: str) -> Any:
        scale = alt.Scale(domain=_extent(table, by), nice=False)
        axis = alt.Axis(format="%", orient="top", tickCount=4)
        chart = alt.Chart(alt.InlineData(_bars(table, by))).encode(
            alt.Y("label:N", sort=None, title=None)
        )
        x = alt.X("length:Q", scale=scale, axis=axis, title=title)
        words = chart.mark_text(align="left", x=BAR_WIDTH + 8).encode(text="words:N")
        layers = chart.mark_bar().encode(x, alt.Color("color:N", scale=None)) + words
        return layers.properties(width=BAR_WIDTH, height=alt.Step(ROW_HEIGHT))

    told = [*captions[1:], findings.finding(table), findings.reading(table)]
    told.append(f"{LAYERS}: " + ", ".join(f"{fall} ({n})" for n, fall in _layer_falls(table)))
    told += ["Stars: guided heads"] if table.guided.any() else []
    lines = [line for text in told for line in textwrap.wrap(text, LINE, max_lines=4)]
    chart = alt.hconcat(*(bars(*pair) for pair in findings.titles(table).items()))
    title = {"text": captions[0], "subtitle": lines, "anchor": "start", "offset": 12}
    return chart.to_dict(validate=False) | {"title": title}


def _list(table: pd.DataFrame, by: str, title: str, chosen: Heads) -> Html:
    low, high = _extent(table, by)

    def button(bar: dict[str, Any]) -> Html:
        left, width = (min(bar["length"], 0) - low), abs(bar["length"])
        place = f"margin-left:{left / (high - low):.1%};width:{width / (high - low):.1%}"
        return head_button(
            (bar["layer"], bar["head"]),
            bar["guided"],
            chosen,
            tag("span", tag("span", style=f"{place};background:{bar['color']}"), kind="bar"),
            tag("span", bar["value"], kind="value"),
            tag("span", bar["verdict"], kind="verdict"),
        )

    buttons = map(button, _bars(table, by))
    rows = tag("div", *buttons, kind="scroll", role="group", aria_label=title, data_across=1)
    layers = _layers(table, chosen) if by == "fall" else Html()
    return tag("div", tag("p", tag("b", title)), rows, layers, kind="ranking")


def _layers(table: pd.DataFrame, chosen: Heads) -> Html:
    heads, falls = table["head"].nunique(), _layer_falls(table)
    buttons = (layer_button(n, heads, chosen, tag("b", n), f": {fall}") for n, fall in falls)
    return tag("p", LAYERS, *buttons, kind="tools")


def _layer_falls(table: pd.DataFrame) -> list[tuple[int, str]]:
    return list(enumerate(map(_percent, table.groupby("layer").layer_fall.first())))


def _bars(table: pd.DataFrame, by: str) -> list[dict[str, Any]]:
    """Highest first. A probability can rise without limit, so its bar ends where it doubles."""
    table = table.assign(verdict=findings.verdicts(table))
    return [
        {
            "layer": row["layer"],
            "head": row["head"],
            "guided": row["guided"],
            "verdict": row["verdict"],
            "label": name(row["layer"], row["head"]) + (" ★" if row["guided"] else ""),
            "length": max(row[by], -1),
            "value": _percent(row[by]),
            "words": f"{_percent(row[by])}  {row['verdict']}",
            "color": COLORS.get(row["effect"], MISLEADING if row["misleads"] else PLAIN),
        }
        for row in findings.highest_first(table, by).to_dict("records")
    ]


def _percent(share: float) -> str:
    """A fall below −100% is given as the factor by which the probability rises."""
    if share <= -1:
        return f"×{1 - share:.{0 if share < -9 else 1}f}" if share > -999 else "×999+"
    return f"{round(100 * share)}%".replace("-", "−")


def _extent(table: pd.DataFrame, by: str) -> list[float]:
    """Never so short that changes which count as nothing would fill it."""
    low, high = float(table[by].min()), float(table[by].max())
    return [min(max(low, -1), 0), max(high, 0.5) if by == "fall" else 1]
