"""The one error that users are meant to read, and the wording of its common kinds."""

import difflib
import re
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError


class InputError(ValueError):
    """A mistake in a file, a setting or typed text. The message says what is valid."""


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    nearest = difflib.get_close_matches(name, list(known), n=4, cutoff=0)
    return InputError(f"There is no {kind} '{name}'. Nearest: {', '.join(nearest)}.")


def run_name(folder: Path, model: str = "") -> str:
    """The name that its user gave it. A sweep's, such as seed-1, says nothing without the model."""
    seed = re.search(r"(?:^|_)seed-(\d+)$", folder.name)
    return f"{model or folder.parent.name} (seed {seed[1]})" if seed else folder.name
