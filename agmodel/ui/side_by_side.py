"""Runs side by side as one element, with their heatmaps, a player and their downloads.

The browser draws each of a page's elements again after every click, so one is quicker than many.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from agmodel.charts import viewer
from agmodel.charts.export import MAP_FORMATS, map_file
from agmodel.charts.heatmap import GREEN, Heatmap
from agmodel.charts.heatmap_html import heatmap_html
from agmodel.charts.markup import Html, badge, joined, table, tag
from agmodel.charts.viewer import legend as legend
from agmodel.trace import Trace
from agmodel.ui.display import DOWNLOAD_STYLE, download
from agmodel.ui.text import plain
from agmodel.ui.url_state import Choice

EVENTS = ("cell", "heads", "action")
LONGEST_PART = 60  # bytes, of a file's name

_script = viewer.JS + Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
_component = st.components.v2.component(
    "side_by_side", html=viewer.SKELETON.format(""), css=viewer.CSS, js=_script
)


class Panel(NamedTuple):
    """One run's column: a title, some remarks, and a heatmap or another body."""

    title: str
    color: str = GREEN
    head: Html = Html()
    heatmap: Heatmap | None = None  # as it is saved; under a player, the frame on show
    captions: Sequence[str] = ()  # of a saved picture, under the title; they name its file too
    body: Html | None = None  # by default the heatmap
    files: Mapping[str, Callable[[], bytes]] = {}  # by suffix, if it has no heatmap to save


class Player(NamedTuple):
    """A slider with Back, Play and Next, which moves through frames in the browser."""

    choice: Choice  # holds the value of the frame on show
    label: str
    values: Sequence[int]
    start: int
    chart: str = ""  # the name of a figure that has a mark for each frame

    @property
    def frame(self) -> int:
        """The index of the frame on show: the last whose value the URL has reached."""
        wanted = self.choice.number(self.start)
        reached = sum(value <= wanted for value in self.values)
        return max(reached - 1, 0)


def show(
    name: str,
    panels: Sequence[Panel],
    *below: Html,
    above: Sequence[Html] = (),
    compact: bool = False,
    **options: Any,
) -> None:
    """Show panels in a row, with their downloads. The options are those of `show_html`.

    A `compact` row has no downloads, and no numbers on its maps.
    """
    sections = [_section(panel) for panel in panels]
    row = tag("div", *sections, kind="panels compact" if compact else "panels")
    show_html(name, *above, row, *below, **options)
    with_files = [panel for panel in panels if panel.heatmap or panel.files]
    if with_files and not compact:
        _downloads(name, with_files)


def show_html(
    name: str,
    *parts: Html,
    height: float = 0.7,
    player: Player | None = None,
    on: Mapping[str, Callable[..., None]] = {},
) -> None:
    """Show HTML in the viewer of heatmaps.

    A map grows to the foot of the first screen, but takes at most `height` of a screen.

    `on` has a function for any of the EVENTS: a "cell" with its panel, step and position; "heads"
    with a run and their names; and the "action" that a button names.
    """

    def handle(event: str) -> None:
        if event in on:
            on[event](*st.session_state[name][event])

    data = {"html": joined(parts), "clickable": "cell" in on, "share": height}
    if player:
        as_json = {"choice": player.choice.name, "values": list(player.values)}
        data["player"] = player._asdict() | as_json
    handlers: dict[str, Any] = {f"on_{event}_change": partial(handle, event) for event in EVENTS}
    _component(key=name, data=data, **handlers)


def show_table(name: str, rows: pd.DataFrame) -> None:
    show_html(name, table(list(rows.columns), rows.to_numpy().tolist()))


def outcome_badges(trace: Trace) -> Html:
    """Return badges that say whether an output is right, or how it is wrong."""
    step = trace.first_error
    cut_off = badge("Cut off", "orange") if trace.capped else Html()
    if trace.correct is None:  # a text that is only continued seldom ends by itself
        return cut_off if trace.prompt is None else Html()
    if step is None:
        return badge("✓ Right", "green")
    how = f"Wrong at step {step}"
    if step == len(trace.answer or ()):
        how = "Does not stop in time"
    elif step == len(trace.output):
        how = f"Stops too soon, at step {step}"
    return joined([badge(f"✕ {how}", "red"), cut_off])


def file_stem(*parts: str) -> str:
    """Join the parts into a file's name. Each is cut by itself, to leave room for the next."""
    pieces = []
    for part in parts:
        hyphenated = re.sub(r"\W+", "-", part)
        shortened = hyphenated.encode()[:LONGEST_PART].decode(errors="ignore")
        pieces.append(shortened.strip("-"))
    return "-".join(filter(None, pieces)).lower()


def _section(panel: Panel) -> Html:
    body = panel.body or Html()
    if panel.heatmap and not body:
        body = heatmap_html(panel.heatmap)
    return viewer.section(panel.title, panel.color, panel.head, body)


@st.fragment
def _downloads(name: str, panels: Sequence[Panel]) -> None:
    """Draw the menu of each panel's files. Opening it reruns only this fragment."""
    menu = st.popover("Download", key=f"{name}-files", on_change="rerun", **DOWNLOAD_STYLE)
    if not menu.open:
        return
    for index, panel in enumerate(panels):
        heatmap = panel.heatmap
        captions = [panel.title, *panel.captions]
        files = dict(panel.files)
        if heatmap:
            files = {
                suffix: partial(map_file, heatmap, suffix, captions, panel.color)
                for suffix in MAP_FORMATS
            }
        heads = heatmap.heads.name if heatmap and heatmap.heads else ""
        stem = file_stem(*captions, heads)
        menu.markdown(f"**{plain(panel.title)}**")
        with menu.container(horizontal=True):
            for suffix, make in files.items():
                download(f"{stem}.{suffix}", make, key=f"{name}-{index}-{suffix}")
