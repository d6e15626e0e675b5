"""The one error that users are meant to read, and the wording of its common kinds."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError
from rapidfuzz import fuzz, process

from agmodel.messages import Message, Part

NEARLY_AS_GOOD = 0.85  # of the best suggestion's score; worse ones would only distract


class InputError(ValueError):
    """A mistake in a file, a setting or typed text. The message says what is valid.

    Give each setting that it mentions as a part: InputError("Give ", Setting("encoding"), ".").
    """

    def __init__(self, *parts: Part) -> None:
        self.message = Message(*parts)
        super().__init__(self.message)


def first_problem(error: ValidationError) -> str:
    """Return the first thing that pydantic found wrong, after the name of its field."""
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a name that is not known, with the nearest ones that are."""
    suggestions = ", ".join(nearest(name, known))
    return InputError(f"There is no {kind} '{name}'. Nearest: {suggestions}.")


def nearest(name: str, known: Iterable[str]) -> list[str]:
    """Return the known names most like `name`, best first, whatever their case and accents."""
    matches = process.extract(name, sorted(known), scorer=fuzz.ratio, processor=_folded, limit=4)
    best_score = max((score for _, score, _ in matches), default=0)
    return [word for word, score, _ in matches if score >= NEARLY_AS_GOOD * best_score]


def _folded(word: str) -> str:
    return unicodedata.normalize("NFKD", word).casefold()


def run_name(folder: Path, model: str = "") -> str:
    """Return what messages call a run: its folder's name, or for a sweep's its model and seed."""
    seed = re.search(r"(?:^|_)seed-(\d+)$", folder.name)
    return f"{model or folder.parent.name} (seed {seed[1]})" if seed else folder.name
