"""What only the browser knows: how wide its window is, and where a player stands."""

from pathlib import Path
from typing import Any

import streamlit as st

from agmodel.charts.viewer import TERMS_CSS
from agmodel.ui.url_state import DECLARED

PHONE, LAPTOP, PROJECTOR = 0, 736, 1664  # the least widths, in pixels, as in screen.css

_css, _js = (Path(__file__).with_suffix(s).read_text(encoding="utf-8") for s in (".css", ".js"))
_component = st.components.v2.component(
    "screen", css=_css + TERMS_CSS, js=_js, isolate_styles=False
)


def take_report() -> None:
    """Not a callback, which is lost when the next click cuts its run short."""
    choice = _reported().get("choice")
    if choice and choice != st.session_state.get("reported-choice"):
        DECLARED[choice["name"]].set(choice["value"])
        st.session_state["reported-choice"] = choice


def watch() -> None:
    data = {"width": width(), "widths": [PHONE, LAPTOP, PROJECTOR]}
    _component(key="screen", data=data, on_width_change=_nothing, on_choice_change=_nothing)


def width() -> int:
    """The kind of screen. Until the browser says otherwise it is a laptop's."""
    return int(_reported().get("width", LAPTOP))


def _reported() -> Any:
    return st.session_state.get("screen") or {}


def _nothing() -> None:
    """A component reports only the values that have a callback."""
