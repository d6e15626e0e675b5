"""Showing users' text as text. Streamlit reads Markdown in nearly every label and message."""

import re

import streamlit as st

from agmodel.charts.text import visible

# Emoji codes, links and arrows are found after escapes are undone, so only a break stops them.
_FOUND_LATER = re.compile(
    r"(?<=:)(?=[\w+/-])|(?=@[\w.-]*\.)|(?<=www)(?=\.)|(?<=[-<>~])(?=[->=])(?=.(\s|$))", re.I
)
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_WORD_JOINER = "\u2060"


def plain(text: object) -> str:
    """Markdown that shows exactly this text."""
    shown = "\n".join(map(visible, str(text).split("\n")))
    return _PUNCTUATION.sub(r"\\\g<0>", _FOUND_LATER.sub(_WORD_JOINER, shown))


def complain(error: object) -> None:
    st.error(plain(error), icon=":material/error:")
