"""Checking what a program passes in. Arrays, tensors and lists all work."""

from numbers import Integral
from typing import Any

import numpy as np

from agmodel.errors import InputError
from agmodel.links import Links


def check_count(count: Any, name: str, most: int) -> None:
    """Raise an InputError unless the count is a whole number from 1 to `most`."""
    if not isinstance(count, Integral) or not 1 <= int(count) <= most:
        raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {count!r}.")


def as_lists(values: Any) -> Any:
    """Return the values with lists in place of all arrays and tensors, at any depth."""
    if hasattr(values, "tolist"):
        return values.tolist()
    nested = isinstance(values, list | tuple) and values and not isinstance(values[0], float)
    return list(map(as_lists, values)) if nested else values


def as_tokens(tokens: Any, name: str) -> list[str]:
    """Return the tokens as strings. Text is refused, since it could mean words or letters."""
    tokens = as_lists(tokens)
    if not isinstance(tokens, list | tuple | range) or any(isinstance(t, list) for t in tokens):
        raise InputError(f"{name} must be a list of tokens, such as text.split() or list(text).")
    return list(map(str, tokens))


def only_row(tokens: Any) -> Any:
    """Return the row of a batch of one, and anything else as it is."""
    tokens = as_lists(tokens)
    is_batch_of_one = isinstance(tokens, list) and len(tokens) == 1 and isinstance(tokens[0], list)
    return tokens[0] if is_batch_of_one else tokens


def as_array(values: Any, name: str, **axes: int | None) -> np.ndarray:
    """Return the values as an array of floats.

    If axes are named it must have them, each of that size or, for None, of any size but 0.
    """
    try:
        array = np.asarray(values if isinstance(values, np.ndarray) else as_lists(values), float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers, with rows of one length.") from None
    if axes and not _has_sizes(array, list(axes.values())):
        wanted = ", ".join(axis if n is None else f"{axis}={n}" for axis, n in axes.items())
        raise InputError(f"{name} has the shape {list(array.shape)}, and should be [{wanted}].")
    return array


def _has_sizes(array: np.ndarray, sizes: list[int | None]) -> bool:
    if array.ndim != len(sizes):
        return False
    pairs = zip(array.shape, sizes, strict=True)
    return all(size > 0 if wanted is None else size == wanted for size, wanted in pairs)


def check_has_attention(attention: Any) -> None:
    """Raise an InputError for what transformers returns when it has kept no attention."""
    layers = attention if isinstance(attention, list | tuple) else [attention]
    if all(layer is None for layer in layers):
        raise InputError(
            "The attention is empty. A model of transformers returns its attention only if it was "
            'loaded with attn_implementation="eager" and called with output_attentions=True.'
        )


def as_heads(attention: Any, steps: int, positions: int) -> np.ndarray:
    """Return one input's attention as [layer, head, step, source].

    It may lack the first axes, or have the batch axis of a library's tuple of layers.
    """
    check_has_attention(attention)
    weights = as_array(attention, "The attention")
    if weights.ndim == 6 and weights.shape[-2] == 1:  # `generate` gives the layers of each step
        weights = np.concatenate(weights, axis=-2)
    if weights.ndim == 5:
        batch_axis = 1 if isinstance(attention, list | tuple) or len(weights) > 1 else 0
        if weights.shape[batch_axis] > 1:
            raise InputError(
                "The attention is that of several inputs. Choose one, as in "
                "[layer[0] for layer in outputs.attentions]."
            )
        weights = weights.squeeze(batch_axis)
    if weights.ndim <= 2:
        as_array(weights, "The attention", step=steps, source=positions)
    by_head = np.array(weights, ndmin=4)
    return as_array(by_head, "The attention", layer=None, head=None, step=steps, source=positions)


def as_links(pairs: Any, positions: int, steps: int) -> Links:
    """Return each step's source positions, from (source, target) pairs as aligners give them."""
    pairs = as_lists(list(pairs) if isinstance(pairs, set | frozenset) else pairs)
    if not isinstance(pairs, list | tuple):
        pairs = [pairs]  # to be refused as a link
    linked: list[set[int]] = [set() for _ in range(steps)]
    for pair in pairs:
        match pair:
            case [int(position), int(step)] if 0 <= position < positions and 0 <= step < steps:
                linked[step].add(position)
            case _:
                raise InputError(
                    f"{pair!r:.60} is not a link. A link is (source, target), here with a source "
                    f"from 0 to {positions - 1} and a target from 0 to {steps - 1}."
                )
    return tuple(tuple(sorted(step)) for step in linked)
