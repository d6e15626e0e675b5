"""Runs side by side as one element, with their heatmaps, a player and their downloads.

The browser draws each of a page's elements again after every click, so one is quicker than many.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import streamlit as st

from agmodel.charts.export import attention_table, to_csv
from agmodel.charts.heatmap import GREEN, Heatmap
from agmodel.charts.heatmap_html import heatmap_html, least_width
from agmodel.charts.heatmap_picture import FORMATS, picture
from agmodel.charts.markup import Html, badge, joined, tag
from agmodel.trace import Trace
from agmodel.ui.display import DOWNLOAD_LOOK, download
from agmodel.ui.text import plain
from agmodel.ui.url_state import Choice

NARROWEST, WIDEST = 240, 460  # pixels that a panel asks for
SKELETON = """<form hidden>
<button type="button" name="back">Back</button><button type="button" name="play">Play</button>
<button type="button" name="next">Next</button><input type="range" min="0"><output></output>
</form><main></main>
"""


def _read(suffix: str) -> str:
    paths = (Path(__file__).with_name(name + suffix) for name in ("side_by_side", "heads"))
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


_component = st.components.v2.component(
    "side_by_side", html=SKELETON, css=_read(".css"), js=_read(".js")
)


class Panel(NamedTuple):
    title: str
    color: str = GREEN
    head: Html = Html()
    heatmap: Heatmap | None = None
    captions: Sequence[str] = ()  # of the saved picture, under the title; the first names the file
    body: Html | None = None  # by default the heatmap
    saved: Heatmap | None = None  # by default the heatmap; under a player, the frame on show
    width: int = NARROWEST  # the least that it asks for, besides what its heatmap does
    variant: str = ""  # ends its files' names, to tell apart views of one input


class Player(NamedTuple):
    choice: Choice  # holds the value of the frame on show
    label: str
    values: Sequence[int]
    start: int
    chart: str = ""  # the name of a figure that has a mark for each frame

    @property
    def frame(self) -> int:
        wanted = self.choice.number(self.start)
        return max(sum(value <= wanted for value in self.values) - 1, 0)


def show(
    name: str,
    panels: Sequence[Panel],
    *below: Html,
    above: Sequence[Html] = (),
    player: Player | None = None,
    on_click: Callable[[int, int, int], None] | None = None,
    on_choose: Callable[[str, str], None] | None = None,
    cards: bool = False,
) -> None:
    saved = [panel for panel in panels if panel.heatmap]
    widths = [min(least_width(panel.heatmap), WIDEST) for panel in saved if panel.heatmap]
    width = max([NARROWEST, *widths, *(panel.width for panel in panels)]) + 24 * cards
    kind = "panels cards" if cards else "panels"
    row = tag("div", *map(_section, panels), kind=kind, style=f"--panel:{width}px")
    show_html(name, *above, row, *below, player=player, on_click=on_click, on_choose=on_choose)
    if saved:
        _downloads(name, saved)


def show_html(
    name: str,
    *parts: Html,
    player: Player | None = None,
    on_click: Callable[[int, int, int], None] | None = None,
    on_choose: Callable[[str, str], None] | None = None,
) -> None:
    """`on_click` is told a cell's panel, step and position, and `on_choose` a run and heads."""

    def chose() -> None:
        if on_choose:
            on_choose(*map(str, st.session_state[name]["heads"]))

    def clicked() -> None:
        if on_click:
            on_click(*map(int, st.session_state[name]["cell"]))

    data: dict[str, Any] = {"html": joined(parts), "clickable": bool(on_click)}
    if player:
        data["player"] = player._asdict() | {
            "choice": player.choice.name,
            "values": [*player.values],
        }
    _component(key=name, data=data, on_cell_change=clicked, on_heads_change=chose)


def outcome_badges(trace: Trace) -> Html:
    """Right or wrong, and how."""
    step, cut_off = trace.first_error, badge("Cut off", "orange") if trace.capped else Html()
    if trace.correct is None:
        return joined([badge("The answer is not known"), cut_off])
    if step is None:
        return badge("✓ Right", "green")
    how = f"Wrong at step {step}"
    if step == len(trace.answer or ()):
        how = "Does not stop in time"
    elif step == len(trace.output):
        how = f"Stops too soon, at step {step}"
    return joined([badge(f"✕ {how}", "red"), cut_off])


def legend(heatmaps: Sequence[Heatmap | None]) -> str:
    """How to read these heatmaps."""
    guided = [shown for shown in heatmaps if shown and any(row.guided for row in shown.rows)]
    sentences = ["Each row is a step: what it wrote, and where it looked."]
    if any(not shown.inferred for shown in guided):
        sentences.append("Outlines show where it should look.")
    if any(shown.inferred for shown in guided):
        sentences.append("Dashed outlines are inferred links, which may be wrong.")
    if any(row.forced for shown in heatmaps if shown for row in shown.rows):
        sentences.append("◆ marks forced attention, and » an output that it changed.")
    return " ".join(sentences)


def file_stem(*parts: str) -> str:
    return re.sub(r"\W+", "-", " ".join(parts))[:80].strip("-").lower()


def _section(panel: Panel) -> Html:
    body = panel.body or (heatmap_html(panel.heatmap) if panel.heatmap else Html())
    head = tag("header", tag("h4", panel.title), panel.head)
    return tag("section", head, tag("div", body), style=f"--color:{panel.color}")


@st.fragment
def _downloads(name: str, panels: Sequence[Panel]) -> None:
    menu = st.popover("Download", key=f"{name}-files", on_change="rerun", **DOWNLOAD_LOOK)
    for index, panel in enumerate(panels if menu.open else ()):
        parts = file_stem(panel.title, *panel.captions[:1]), file_stem(panel.variant)
        stem = "-".join(filter(None, parts))
        menu.markdown(f"**{plain(panel.title)}**")
        with menu.container(horizontal=True):
            for suffix in ("csv", *FORMATS):
                make = partial(_file, panel, suffix)
                download(f"{stem}.{suffix}", make, key=f"{name}-{index}-{suffix}")


def _file(panel: Panel, suffix: str) -> bytes:
    heatmap = panel.saved or panel.heatmap
    assert heatmap
    if suffix == "csv":
        return to_csv(attention_table(heatmap))
    return picture(heatmap, suffix, panel.color, [panel.title, *panel.captions])
