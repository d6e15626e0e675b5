"""Links from output steps to source positions: the form of guidance and of given attention."""

from collections.abc import Sequence

END = "<end>"  # how the source's end marker is shown
START = "<start>"  # what a decoder reads before its first output
STOP = "<stop>"  # how the stop step is shown

Heads = Sequence[tuple[int, int]]  # (layer, head)
Links = tuple[tuple[int, ...], ...]
"""For each step, the source positions that share its attention; none leaves the step free."""


def links_at(links: Links | None, step: int) -> tuple[int, ...]:
    return links[step] if links and step < len(links) else ()
