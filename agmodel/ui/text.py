"""Showing users' text as text. Streamlit reads Markdown in nearly every label and message."""

import re

import streamlit as st

from agmodel.charts.text import visible
from agmodel.ui.fields import without_flags

# Emoji codes, links and arrows are found after escapes are undone, so only a break stops them.
_FOUND_LATER = re.compile(
    r"(?<=:)(?=[\w+/-])|(?=@[\w.-]*\.)|(?<=www)(?=\.)|(?<=[-<>~])(?=[->=])(?=.(\s|$))", re.I
)
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_WORD_JOINER = "\u2060"


def plain(text: object) -> str:
    """Return Markdown that shows exactly this text."""
    shown = "\n".join(map(visible, str(text).split("\n")))
    return _PUNCTUATION.sub(r"\\\g<0>", _FOUND_LATER.sub(_WORD_JOINER, shown))


def complain(error: object) -> None:
    """Show an error, with its settings named as the page's fields are."""
    st.error(plain(without_flags(error)), icon=":material/error:")
