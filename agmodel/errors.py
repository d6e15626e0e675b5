"""The one error that users are meant to read, and the wording of its common kinds."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError
from rapidfuzz import fuzz, process


class InputError(ValueError):
    """A mistake in a file, a setting or typed text. The message says what is valid."""


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    return InputError(f"There is no {kind} '{name}'. Nearest: {', '.join(nearest(name, known))}.")


def nearest(name: str, known: Iterable[str]) -> list[str]:
    """The likeliest first, whatever their case and accents. Those far behind it are left out."""
    found = process.extract(name, sorted(known), scorer=fuzz.ratio, processor=_folded, limit=4)
    return [word for word, score, _ in found if score >= 0.85 * found[0][1]]


def _folded(word: str) -> str:
    return unicodedata.normalize("NFKD", word).casefold()


def run_name(folder: Path, model: str = "") -> str:
    """The name that its user gave it. A sweep's, such as seed-1, says nothing without the model."""
    seed = re.search(r"(?:^|_)seed-(\d+)$", folder.name)
    return f"{model or folder.parent.name} (seed {seed[1]})" if seed else folder.name
