"""Checking what a program passes in. Arrays, tensors and lists all work."""

from numbers import Integral
from typing import Any

import numpy as np

from agmodel.errors import InputError
from agmodel.links import Links


def check_count(count: Any, name: str, most: int) -> None:
    if not isinstance(count, Integral) or not 1 <= int(count) <= most:
        raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {count!r}.")


def as_lists(values: Any) -> Any:
    """Without arrays or tensors at any depth, whatever their device, type or gradient."""
    if hasattr(values, "tolist"):
        return values.tolist()
    nested = isinstance(values, list | tuple) and values and not isinstance(values[0], float)
    return list(map(as_lists, values)) if nested else values


def as_tokens(tokens: Any, name: str) -> list[str]:
    """Text is refused, since it could mean its words or its letters."""
    tokens = as_lists(tokens)
    if not isinstance(tokens, list | tuple | range) or any(isinstance(t, list) for t in tokens):
        raise InputError(f"{name} must be a list of tokens, such as text.split() or list(text).")
    return list(map(str, tokens))


def as_array(values: Any, name: str, **axes: int | None) -> np.ndarray:
    """If axes are named it must have them, each of that size or, for None, of any but 0."""
    try:
        array = np.asarray(values if isinstance(values, np.ndarray) else as_lists(values), float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers, with rows of one length.") from None
    sizes = zip(array.shape, axes.values(), strict=False)
    fits = array.ndim == len(axes) and all(n == size or (n and size is None) for n, size in sizes)
    if axes and not fits:
        wanted = ", ".join(axis if n is None else f"{axis}={n}" for axis, n in axes.items())
        raise InputError(f"{name} has the shape {list(array.shape)}, and should be [{wanted}].")
    return array


def as_links(pairs: Any, positions: int, steps: int) -> Links:
    """From (source, target) pairs, as aligners give them."""
    pairs = as_lists(list(pairs) if isinstance(pairs, set | frozenset) else pairs)
    linked: list[set[int]] = [set() for _ in range(steps)]
    for pair in pairs if isinstance(pairs, list | tuple) else [pairs]:
        match pair:
            case [int(position), int(step)] if 0 <= position < positions and 0 <= step < steps:
                linked[step].add(position)
            case _:
                raise InputError(
                    f"{pair!r:.60} is not a link. A link is (source, target), here with a source "
                    f"from 0 to {positions - 1} and a target from 0 to {steps - 1}."
                )
    return tuple(tuple(sorted(step)) for step in linked)
