"""Links from output steps to source positions: the form of guidance and of given attention."""

from collections.abc import Iterable, Sequence

END = "<end>"  # how the source's end marker is shown
START = "<start>"  # what a decoder reads before its first output
STOP = "<stop>"  # how the stop step is shown

Heads = Sequence[tuple[int, int]]  # (layer, head)
Links = tuple[tuple[int, ...], ...]
"""For each step, the source positions that share its attention; none leaves the step free."""


def links_at(links: Links | None, step: int) -> tuple[int, ...]:
    """Return the positions that a step links to. Past the last step there are none."""
    return links[step] if links and step < len(links) else ()


def without_gaps(links: Links) -> Links:
    """Return the links, with each step that has none looking where the next linked step does."""
    filled = list(links)
    for step in reversed(range(len(filled) - 1)):
        filled[step] = filled[step] or filled[step + 1]
    return tuple(filled)


def linked_by(links: Links | None, steps: Iterable[int]) -> tuple[int, ...]:
    """Return the positions that any of these steps links to, in order."""
    return tuple(sorted({position for step in steps for position in links_at(links, step)}))


def unread_positions(links: Links | None, looks: Iterable[int], source_length: int) -> list[int]:
    """Return the source positions that are linked to, and that no step looked at.

    `looks` has each step's position of largest weight. The end marker is no word, so never unread.
    """
    unread = set().union(*links or ()).difference(looks)
    return sorted(position for position in unread if position < source_length)
