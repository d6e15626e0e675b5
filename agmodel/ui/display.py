"""Showing a figure or a table with its downloads. Files are made only when asked for."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd
import streamlit as st

from agmodel.charts.export import to_csv
from agmodel.charts.plotly_base import in_rows
from agmodel.ui import screen
from agmodel.ui.text import plain

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

DOWNLOAD_LOOK: dict[str, Any] = {"type": "tertiary", "icon": ":material/download:"}


def show_figure(
    figure: "Figure",
    data: pd.DataFrame,
    name: str,
    on_pick: Callable[[dict[str, Any]], None] | None = None,
    share: float = 1,
) -> None:
    """Its panels wrap where they lack room in their `share` of the page. Its toolbar saves SVG."""
    config = {
        "displayModeBar": True,
        "displaylogo": False,
        "modeBarButtons": [["toImage", "resetScale2d"]],
        "toImageButtonOptions": {"format": "svg", "filename": name},
    }

    def picked(key: str) -> None:
        for point in st.session_state[key]["selection"]["points"]:
            if on_pick:
                on_pick(point)

    for index, row in enumerate(in_rows(figure, share * screen.content_width())):
        key = f"{name}-{index}"
        events: Any = {"on_select": partial(picked, key), "selection_mode": "points"}
        st.plotly_chart(row, config=config, key=key, **events if on_pick else {})
    offer_csv(data, name)


def offer_csv(data: pd.DataFrame, name: str) -> None:
    download(f"{name}.csv", partial(to_csv, data), key=f"{name}.csv")


def download(file: str, make: Callable[[], bytes], key: str) -> None:
    label = file.rpartition(".")[2].upper()
    st.download_button(label, make, file, key=key, on_click="ignore", **DOWNLOAD_LOOK)


def note(text: str) -> None:
    if text:
        st.caption(plain(text))
