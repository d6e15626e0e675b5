"""A colour, line and marker for each model and supervision. None relies on colour alone."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

from agmodel.charts.heatmap import GREEN
from agmodel.config import MODELS


class Look(NamedTuple):
    """How one model is drawn: as a line, as a marker and as a bar."""

    color: str
    dash: str
    symbol: str
    pattern: str

    def faded(self, opacity: float) -> str:
        red, green, blue = bytes.fromhex(self.color[1:])
        return f"rgba({red},{green},{blue},{opacity})"


LOOKS = {  # by supervision, for the paper's network
    "none": Look("#d6339a", "5px,4px", "square", "/"),
    "guided": Look(GREEN, "solid", "circle", ""),
    "gumbel": Look("#e08a00", "dot", "x", "x"),
    "oracle": Look("#8c8c99", "dashdot", "triangle-up", "-"),
}
LATER_LOOKS = {  # for other models: other shades of magenta and green
    "none": (
        Look("#c22f6b", "7px,3px", "square-open", "\\"),
        Look("#e873c8", "3px,3px", "hourglass", "x"),
        Look("#b04ab5", "10px,5px", "hourglass-open", "-"),
    ),
    "guided": (
        Look("#14967f", "24px,2px", "circle-open", "|"),
        Look("#5fae2e", "16px,2px,2px,2px", "hexagram", "+"),
        Look("#3fb88a", "30px,4px", "hexagram-open", "."),
    ),
}
OWN_LOOKS = (  # for models that are always guided, in the registry's order
    Look("#2f7fe0", "13px,3px", "diamond", "."),
    Look("#8f5fd6", "2px,3px", "star", "|"),
)
SPARES = (
    Look("#b5651d", "9px,3px,2px,3px,2px,3px", "triangle-down", "+"),
    Look("#17a2b0", "3px,7px", "cross", "\\"),
    Look("#a3a31a", "8px,8px", "hexagon", "x"),
    Look("#e0604a", "18px,6px", "bowtie", "-"),
    Look("#5d7f96", "12px,3px,4px,3px", "pentagon", "|"),
)


def look_of(model: str, supervision: str) -> Look:
    """Return the palette that this kind of model has on every page."""
    if model not in MODELS:  # another system's outputs
        return SPARES[1]
    always_guided = MODELS[model].needs_guidance
    alike = [name for name, kind in MODELS.items() if kind.needs_guidance == always_guided]
    alike.sort(key=lambda name: name != "seq2seq")  # the paper's network comes first
    place = alike.index(model)
    if always_guided:
        return OWN_LOOKS[place % len(OWN_LOOKS)]
    if place == 0 or supervision not in LATER_LOOKS:
        return LOOKS[supervision]
    shades = LATER_LOOKS[supervision]
    return shades[(place - 1) % len(shades)]


def looks_of(runs: Iterable[tuple[str, str, str]]) -> dict[str, Look]:
    """Return a palette for each (label, model, supervision), by label, whatever their order.

    Where runs would share a look, the one with the plainest label keeps it.
    """
    wanted = {label: look_of(*kind) for label, *kind in dict.fromkeys(runs)}
    looks: dict[str, Look] = {}
    for label in sorted(wanted, key=lambda label: ("(" in label, len(label), label)):
        first = zlib.crc32(label.encode()) % len(SPARES)
        offered = [wanted[label], *SPARES[first:], *SPARES[:first]]
        free = [look for look in offered if look not in looks.values()]
        looks[label] = free[0] if free else SPARES[first]
    return {label: looks[label] for label in wanted}
