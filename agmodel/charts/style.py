"""A colour, line and marker for each model and supervision. None relies on colour alone."""

from collections.abc import Iterable
from typing import NamedTuple

from agmodel.config import MODELS


class Look(NamedTuple):
    color: str
    dash: str
    symbol: str
    pattern: str

    def faded(self, opacity: float) -> str:
        red, green, blue = bytes.fromhex(self.color[1:])
        return f"rgba({red},{green},{blue},{opacity})"


LOOKS = {  # by supervision
    "none": Look("#d6339a", "5px,4px", "square", "/"),
    "guided": Look("#1a9850", "solid", "circle", ""),
    "gumbel": Look("#e08a00", "dot", "x", "x"),
    "oracle": Look("#8c8c99", "dashdot", "triangle-up", "-"),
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
    Look("#5d7f96", "12px,3px,4px,3px", "pentagon", "."),
)
WRONG = "#e5484d"
MARK = "#f5a300"


def look_of(model: str, supervision: str) -> Look:
    own = [name for name, kind in MODELS.items() if kind.needs_guidance]
    return OWN_LOOKS[own.index(model) % len(OWN_LOOKS)] if model in own else LOOKS[supervision]


def looks_of(runs: Iterable[tuple[str, str, str]]) -> dict[str, Look]:
    """By label, from (label, model, supervision). A look's second run gets a spare one."""
    looks: dict[str, Look] = {}
    spares = 0
    for label, model, supervision in dict.fromkeys(runs):
        look = look_of(model, supervision)
        if look in looks.values():
            look = SPARES[spares % len(SPARES)]
            spares += 1
        looks[label] = look
    return looks


def ink(dark: bool) -> str:
    return "#fafafa" if dark else "#1c1e26"
