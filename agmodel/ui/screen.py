"""What only the browser knows: how wide its window is, and where a player stands."""

from pathlib import Path
from typing import Any

import streamlit as st

from agmodel.charts.viewer import TERMS_CSS
from agmodel.ui.url_state import DECLARED

PHONE, LAPTOP, PROJECTOR = 0, 736, 1664  # the least widths, in pixels, as in screen.css

_css = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
_js = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
_component = st.components.v2.component(
    "screen", css=_css + TERMS_CSS, js=_js, isolate_styles=False
)


def take_report() -> None:
    """Set the choice that the browser last reported, such as a player's frame.

    A callback would be lost when the next click cuts its run short.
    """
    choice = _reported().get("choice")
    if choice and choice != st.session_state.get("reported-choice"):
        DECLARED[choice["name"]].set(choice["value"])
        st.session_state["reported-choice"] = choice


def watch() -> None:
    """Put the script that makes the reports, and the styles, on the page."""
    data = {"width": width(), "widths": [PHONE, LAPTOP, PROJECTOR]}
    _component(key="screen", data=data, on_width_change=_nothing, on_choice_change=_nothing)


def width() -> int:
    """Return PHONE, LAPTOP or PROJECTOR. Until the browser has reported, it is LAPTOP."""
    return int(_reported().get("width", LAPTOP))


def _reported() -> Any:
    return st.session_state.get("screen") or {}


def _nothing() -> None:
    """Do nothing. A component reports only the values that have a callback."""
