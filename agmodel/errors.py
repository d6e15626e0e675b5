"""The one error that users are meant to read, and the wording of its common kinds."""

import difflib
from collections.abc import Iterable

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
