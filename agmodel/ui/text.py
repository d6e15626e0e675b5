"""Showing users' text as text. Streamlit reads Markdown in nearly every label and message."""

import re

import streamlit as st

from agmodel.charts.text import visible
from agmodel.config.reading import ROLES

# Emoji codes, links and arrows are found after escapes are undone, so only a break stops them.
_FOUND_LATER = re.compile(
    r"(?<=:)(?=[\w+/-])|(?=@[\w.-]*\.)|(?<=www)(?=\.)|(?<=[-<>~])(?=[->=])(?=.(\s|$))", re.I
)
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_WORD_JOINER = "\u2060"
_FIELDS = {
    r" If the targets are in a file of their own.*--target-suffix\.": "",
    r"(?<=\d) (?=--[a-z])": " and ",
    r"give --source-tokens characters": "set “Split sources into” to Characters",
    r"give --tokens characters": "set both “Split into” to Characters",
    r"--tokens characters": "“Split into” Characters",
    r"--guidance learn": "“Guidance” Learned from the pairs",
    r"--guidance diagonal": "“Guidance” Diagonal",
    r"--encoding\b": "“Encoding”",
    r", as in --pretrained": ", such as",
    **{rf"--{n}-column\b": f"“{n.capitalize()} column”" for n in ROLES},
    **{rf"--{n}-language\b": f"“{n.capitalize()} language”" for n in ("source", "target")},
}


def plain(text: object) -> str:
    """Markdown that shows exactly this text."""
    shown = "\n".join(map(visible, str(text).split("\n")))
    return _PUNCTUATION.sub(r"\\\g<0>", _FOUND_LATER.sub(_WORD_JOINER, shown))


def without_flags(message: object) -> str:
    """Advice that was written for the command line, in the names of the Train page's fields."""
    text = str(message)
    for flag, field in _FIELDS.items():
        text = re.sub(flag, field, text)
    return text


def complain(error: object) -> None:
    st.error(plain(without_flags(error)), icon=":material/error:")
