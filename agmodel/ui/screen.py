"""What only the browser knows: how wide its window is, and where a player stands."""

from pathlib import Path
from typing import Any

import streamlit as st

from agmodel.ui.url_state import DECLARED

WIDE, GRAIN = 1024, 128  # pixels; wider windows are all alike, and so need no second run
CSS = """
.st-key-screen { display: none; }
[data-testid=stMainBlockContainer] { padding-top: 4.5rem; }
"""

_script = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
_component = st.components.v2.component("screen", css=CSS, js=_script, isolate_styles=False)


def take_report() -> None:
    """Not a callback, which is lost when the next click cuts its run short."""
    choice = _reported().get("choice")
    if choice and choice != st.session_state.get("reported-choice"):
        DECLARED[choice["name"]].set(choice["value"])
        st.session_state["reported-choice"] = choice


def watch() -> None:
    data = {"width": width(), "wide": WIDE, "grain": GRAIN}
    _component(key="screen", data=data, on_width_change=_nothing, on_choice_change=_nothing)


def width() -> int:
    return int(_reported().get("width") or WIDE)


def content_width() -> int:
    """Without the page's margins, which Streamlit widens from 736 pixels on."""
    return width() - (150 if width() > 736 else 30)


def _reported() -> Any:
    return st.session_state.get("screen") or {}


def _nothing() -> None:
    """A component reports only the values that have a callback."""
