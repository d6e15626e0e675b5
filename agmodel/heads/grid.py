"""A model's heads as small maps to choose from, styled by ui/heads.css and run by ui/heads.js."""

import base64
import math

import numpy as np

from agmodel.charts.markup import Html, joined, tag
from agmodel.charts.merging import pooled
from agmodel.heads.findings import name
from agmodel.steering import Heads

MOST_CELLS = 50_000  # in all the small maps together, at a byte each
LONGEST_SIDE = 32
DARKER = 0.7  # a power of the weights, or a cell of a few pixels would not show on a projector


def head_grid(attention: np.ndarray, ends: list[int], chosen: Heads, guided: Heads) -> Html:
    """Of attention [layer, head, row, column]. A player shows each row from the step in `ends`."""
    layers, heads, rows, columns = attention.shape
    side = min(max(math.isqrt(MOST_CELLS // (layers * heads)), 1), LONGEST_SIDE)
    down, across = _starts(rows, side), _starts(columns, side)
    small = (255 * pooled(attention, down, across) ** DARKER).round().astype(np.uint8)

    def button(layer: int, head: int) -> Html:
        weights = base64.b64encode(small[layer, head].tobytes()).decode()
        canvas = tag("canvas", width=len(across), height=len(down), data_weights=weights)
        return head_button((layer, head), (layer, head) in guided, chosen, canvas)

    def row(layer: int) -> Html:
        whole = [(layer, head) for head in range(heads)]
        label = chooser(whole, chosen, f"All of layer {layer}", "layer", "Layer", tag("b", layer))
        return joined([label, *(button(*head) for head in whole)])

    return tag(
        "div",
        *map(row, range(layers)),
        kind="head-grid",
        role="group",
        aria_label="Heads, by layer",
        data_across=heads + 1,
        data_ends=" ".join(str(ends[start - 1]) for start in [*down[1:], rows]),
    )


def head_button(head: tuple[int, int], is_guided: bool, chosen: Heads, *content: Html) -> Html:
    """It starts with the head's name, and a star if that was guided."""
    label = tag("span", name(*head), " ★" if is_guided else "", kind="name")
    title = f"Head {name(*head)}{', guided' if is_guided else ''}"
    return chooser([head], chosen, title, "head", label, *content)


def chooser(heads: Heads, chosen: Heads, title: str, kind: str, *content: object) -> Html:
    """A button that chooses these heads."""
    return tag(
        "button",
        *content,
        kind=kind,
        title=title,
        aria_pressed=str(set(heads) <= set(chosen)).lower(),
        data_heads=",".join(name(*head) for head in heads),
    )


def _starts(count: int, most: int) -> list[int]:
    """Of at most so many blocks, as even as they can be."""
    blocks = min(count, most)
    return [block * count // blocks for block in range(blocks)]
