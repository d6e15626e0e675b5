"""One colour, line and marker for each condition. None is told apart by colour alone."""

from collections.abc import Iterable
from typing import NamedTuple


class Look(NamedTuple):
    color: str
    dash: str
    symbol: str
    pattern: str

    def faded(self, opacity: float) -> str:
        red, green, blue = bytes.fromhex(self.color[1:])
        return f"rgba({red},{green},{blue},{opacity})"


LOOKS = {
    "baseline": Look("#d6339a", "5px,4px", "square", "/"),
    "guided": Look("#1a9850", "solid", "circle", ""),
    "gumbel": Look("#e08a00", "dot", "x", "x"),
    "oracle-trained": Look("#8c8c99", "dashdot", "triangle-up", "-"),
    "two-part": Look("#2f7fe0", "13px,3px", "diamond", "."),
}
SPARES = (
    Look("#8f5fd6", "2px,3px", "star", "|"),
    Look("#b5651d", "9px,3px,2px,3px,2px,3px", "triangle-down", "+"),
    Look("#17a2b0", "3px,7px", "cross", "\\"),
    Look("#a3a31a", "8px,8px", "hexagon", "x"),
    Look("#e0604a", "18px,6px", "bowtie", "-"),
    Look("#5d7f96", "12px,3px,4px,3px", "pentagon", "."),
)
WRONG = "#e5484d"
MARK = "#f5a300"


def looks_of(runs: Iterable[tuple[str, str]]) -> dict[str, Look]:
    """By label, from (label, condition). A condition's second run gets a spare look."""
    looks: dict[str, Look] = {}
    spares = 0
    for label, condition in dict.fromkeys(runs):
        look = LOOKS[condition]
        if look in looks.values():
            look = SPARES[spares % len(SPARES)]
            spares += 1
        looks[label] = look
    return looks


def ink(dark: bool) -> str:
    return "#fafafa" if dark else "#1c1e26"
