"""A colour, line and marker for each model and supervision. None relies on colour alone."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

from agmodel.charts.heatmap import GREEN
from agmodel.config import MODELS
from agmodel.config.settings import PAPERS_MODEL


class Palette(NamedTuple):
    """How one model is drawn: as a line, as a marker and as a bar."""

    color: str
    dash: str
    symbol: str
    pattern: str

    def faded(self, opacity: float) -> str:
        red, green, blue = bytes.fromhex(self.color[1:])
        return f"rgba({red},{green},{blue},{opacity})"


PALETTES = {  # by supervision, for the paper's network
    "none": Palette("#d6339a", "5px,4px", "square", "/"),
    "guided": Palette(GREEN, "solid", "circle", ""),
    "gumbel": Palette("#e08a00", "dot", "x", "x"),
    "oracle": Palette("#8c8c99", "dashdot", "triangle-up", "-"),
}
LATER_PALETTES = {  # for other models: other shades of magenta and green
    "none": (
        Palette("#c22f6b", "7px,3px", "square-open", "\\"),
        Palette("#e873c8", "3px,3px", "hourglass", "x"),
        Palette("#b04ab5", "10px,5px", "hourglass-open", "-"),
    ),
    "guided": (
        Palette("#14967f", "24px,2px", "circle-open", "|"),
        Palette("#5fae2e", "16px,2px,2px,2px", "hexagram", "+"),
        Palette("#3fb88a", "30px,4px", "hexagram-open", "."),
    ),
}
OWN_PALETTES = (  # for models that are always guided, in the registry's order
    Palette("#2f7fe0", "13px,3px", "diamond", "."),
    Palette("#8f5fd6", "2px,3px", "star", "|"),
    Palette("#1499c7", "20px,3px", "diamond-wide", "+"),
)
SPARES = (
    Palette("#b5651d", "9px,3px,2px,3px,2px,3px", "triangle-down", "+"),
    Palette("#17a2b0", "3px,7px", "cross", "\\"),
    Palette("#a3a31a", "8px,8px", "hexagon", "x"),
    Palette("#e0604a", "18px,6px", "bowtie", "-"),
    Palette("#5d7f96", "12px,3px,4px,3px", "pentagon", "|"),
)


def palette_of(model: str, supervision: str) -> Palette:
    """Return the palette that this kind of model has on every page."""
    if model not in MODELS:  # another system's outputs
        return SPARES[1]
    always_guided = MODELS[model].needs_guidance
    alike = [name for name, kind in MODELS.items() if kind.needs_guidance == always_guided]
    alike.sort(key=lambda name: name != PAPERS_MODEL)  # that one comes first
    place = alike.index(model)
    if always_guided:
        return OWN_PALETTES[place % len(OWN_PALETTES)]
    if place == 0 or supervision not in LATER_PALETTES:
        return PALETTES[supervision]
    shades = LATER_PALETTES[supervision]
    return shades[(place - 1) % len(shades)]


def palettes_of(runs: Iterable[tuple[str, str, str]]) -> dict[str, Palette]:
    """Return a palette for each (label, model, supervision), by label, whatever their order.

    Where runs would share a palette, the one with the plainest label keeps it.
    """
    wanted = {label: palette_of(*kind) for label, *kind in dict.fromkeys(runs)}
    palettes: dict[str, Palette] = {}
    for label in sorted(wanted, key=lambda label: ("(" in label, len(label), label)):
        first = zlib.crc32(label.encode()) % len(SPARES)
        offered = [wanted[label], *SPARES[first:], *SPARES[:first]]
        free = [palette for palette in offered if palette not in palettes.values()]
        palettes[label] = free[0] if free else SPARES[first]
    return {label: palettes[label] for label in wanted}
