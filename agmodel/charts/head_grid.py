"""A model's heads as small maps to choose from, which static/heads.js paints."""

import base64
import math

import numpy as np

from agmodel.charts.heatmap import Heatmap
from agmodel.charts.markup import Html, tag
from agmodel.charts.merging import pooled
from agmodel.links import Heads

MOST_CELLS = 50_000  # in all the small maps together, at a byte each
LONGEST_SIDE = 32
DARKER = 0.7  # a power of the weights, or a cell of a few pixels would not show on a projector


def name(layer: int, head: int) -> str:
    return f"{layer}.{head}"


def beside_heads(large: Html, heatmap: Heatmap, run: str = "", exact: bool = False) -> Html:
    """Put a map beside those of its heads, which merge cells to stay small unless `exact`."""
    assert heatmap.heads
    rows = heatmap.rows
    weights, _, chosen, guided = heatmap.heads
    attention = np.asarray(weights)[:, :, : rows[-1].last_step + 1]
    attention = pooled(attention, [row.step for row in rows], heatmap.starts or heatmap.positions)
    layers, heads, steps, positions = attention.shape
    side = math.isqrt(MOST_CELLS // (layers * heads))
    side = min(max(side, 1), LONGEST_SIDE)
    down = _starts(steps, steps if exact else side)
    across = _starts(positions, positions if exact else side)
    shades = pooled(attention, down, across).clip(0, 1) ** DARKER
    small = (255 * shades).round().astype(np.uint8)

    last_steps = [rows[start - 1].last_step for start in [*down[1:], len(rows)]]  # of each block
    buttons = []
    for layer in range(layers):
        buttons.append(layer_button(layer, heads, chosen, "Layer", tag("b", layer)))
        for head in range(heads):
            cells = base64.b64encode(small[layer, head].tobytes()).decode()
            canvas = tag("canvas", width=len(across), height=len(down), data_weights=cells)
            buttons.append(head_button((layer, head), (layer, head) in guided, chosen, canvas))
    grid = tag(
        "div",
        *buttons,
        kind="head-grid",
        role="group",
        aria_label="Heads, by layer",
        style=f"--heads:{heads}",
        data_across=heads + 1,
        data_ends=" ".join(map(str, last_steps)),
    )
    tools = tag(
        "p",
        tag("button", "Choose several", kind="several", aria_pressed="false"),
        tag("button", "Default heads", data_heads=""),
        kind="tools",
    )
    return tag("div", tag("div", large, kind="body"), choosing(run, grid, tools), kind="with-heads")


def choosing(run: str, *parts: Html) -> Html:
    """Wrap parts whose buttons choose heads of this run."""
    return tag("div", *parts, kind="heads", data_run=run)


def head_button(head: tuple[int, int], is_guided: bool, chosen: Heads, *content: Html) -> Html:
    """Return a button that starts with the head's name, and a star if that was guided."""
    label = tag("span", name(*head), " ★" if is_guided else "", kind="name")
    title = f"Head {name(*head)}{', guided' if is_guided else ''}"
    return chooser([head], chosen, label, *content, kind="head", title=title)


def layer_button(layer: int, heads: int, chosen: Heads, *content: object) -> Html:
    whole = [(layer, head) for head in range(heads)]
    return chooser(whole, chosen, *content, kind="layer", title=f"All of layer {layer}")


def chooser(heads: Heads, chosen: Heads, *content: object, **attributes: str) -> Html:
    """Return a button that chooses these heads."""
    pressed = set(heads) <= set(chosen)
    names = ",".join(name(*head) for head in heads)
    return tag(
        "button", *content, **attributes, aria_pressed=str(pressed).lower(), data_heads=names
    )


def _starts(count: int, most: int) -> list[int]:
    """Cut `count` places evenly into at most so many blocks, and return where each starts."""
    blocks = min(count, most)
    return [block * count // blocks for block in range(blocks)]
