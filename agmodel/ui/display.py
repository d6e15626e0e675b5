"""Showing a finding, a note, or a figure with its downloads. Files are made when asked for."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from agmodel.charts.export import to_csv
from agmodel.charts.markup import tag
from agmodel.charts.plotly_base import FONT, fitted
from agmodel.ui import screen
from agmodel.ui.glossary import explained

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

DOWNLOAD_STYLE: dict[str, Any] = {"type": "tertiary", "icon": ":material/download:"}
FONTS = {screen.PHONE: 13, screen.LAPTOP: FONT, screen.PROJECTOR: 20}


def finding(sentence: str, how_to_read: str = "") -> None:
    """Show a page's conclusion, and under it how to read the page. Both are plain text."""
    below = [tag("p", explained(how_to_read), kind="note")] if how_to_read else []
    st.html(tag("div", tag("p", explained(sentence), kind="finding"), *below))


def note(text: str) -> None:
    """Show a line of small print, with its terms explained."""
    if text:
        st.html(tag("p", explained(text), kind="note"))


def show_figure(
    figure: "Figure",
    data: pd.DataFrame,
    name: str,
    on_pick: Callable[[dict[str, Any]], None] | None = None,
    main: bool = False,
) -> DeltaGenerator:
    """Show a figure with its downloads, and return the row under it, which has room for controls.

    A page's `main` figure fills the first screen. `on_pick` is given a point that was clicked.
    """
    config = {
        "displayModeBar": True,
        "displaylogo": False,
        "modeBarButtons": [["toImage"]],
        "toImageButtonOptions": {"format": "svg", "filename": name},
    }

    def picked() -> None:
        for point in st.session_state[name]["selection"]["points"]:
            if on_pick:
                on_pick(point)

    events: Any = {"on_select": picked, "selection_mode": "points"} if on_pick else {}
    narrow = screen.width() == screen.PHONE
    figure = fitted(figure, FONTS[screen.width()], narrow)
    fills_screen = main and not narrow
    place = st.container(key=f"main-chart-{name}") if fills_screen else st
    height: Any = "stretch" if fills_screen else "content"
    place.plotly_chart(figure, height=height, theme=None, config=config, key=name, **events)
    row = st.container(horizontal=True, vertical_alignment="center")
    with row:
        offer_csv(data, name)
    return row


def offer_csv(data: pd.DataFrame, name: str) -> None:
    download(f"{name}.csv", partial(to_csv, data), key=f"{name}.csv")


def download(file: str, make: Callable[[], bytes], key: str) -> None:
    """Draw a button that makes a file and saves it. Its label is the file's suffix."""
    label = file.rpartition(".")[2].upper()
    st.download_button(label, make, file, key=key, on_click="ignore", **DOWNLOAD_STYLE)
