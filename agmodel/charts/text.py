"""Any text, made safe to show: a control character aborts the picture converter."""

import re
import unicodedata
from typing import Any

# Controls, line separators, overrides of the writing direction, surrogates and noncharacters.
_UNDRAWABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]"
)
_BLANK = ("Zs", "Cf")  # spaces and joiners, which show only beside other characters
_FORMULA = re.compile(r"\s*(?!-\d+(\.\d+)?$)[=+\-@]")  # a negative number is none


def visible(text: str) -> str:
    """Return the text in a form that shows even when it stands alone.

    A space is ␣, a mark sits on ◌, and what has no shape is named by its code.
    """
    if all(unicodedata.category(character) in _BLANK for character in text):
        return "".join("␣" if character == " " else _code(character) for character in text)
    is_mark = unicodedata.category(text[0]).startswith("M")
    return ("◌" if is_mark else "") + drawable(text)


def drawable(text: str) -> str:
    """Name the characters that cannot be drawn, and leave spaces and marks as they are."""
    return _UNDRAWABLE.sub(lambda found: _code(found[0]), text)


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def not_a_formula(cell: Any) -> Any:
    """Put ' before text that a spreadsheet would run, so that it shows it instead."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _code(character: str) -> str:
    return "↵" if character == "\n" else f"‹U+{ord(character):04X}›"
