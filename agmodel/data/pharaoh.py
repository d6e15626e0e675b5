"""Links as aligners exchange them: source-target pairs, without the end marker or the stop step."""

from collections.abc import Sequence

from agmodel.data.example import LINK, Example
from agmodel.links import Links

Pairs = set[tuple[int, int]]


def pairs(example: Example, links: Links) -> Pairs:
    """Return the links as (source, target) pairs."""
    every = ((position, step) for step, linked in enumerate(links) for position in linked)
    return _without_marker_links(example, set(every))


def as_pharaoh(links: Pairs) -> str:
    """Return the pairs as text such as 0-0 2-1, in the target's order."""
    return " ".join(f"{p}-{step}" for p, step in sorted(links, key=lambda link: link[::-1]))


def own_links(example: Example, written: str) -> tuple[Pairs, Pairs]:
    """Return a row's sure links, and those at least possible, from its guidance cell."""
    with_signs = [((int(s), int(t)), sign) for s, sign, t in LINK.findall(written)]
    if not with_signs:  # it holds positions, which are all sure
        sure = pairs(example, example.guidance or ())
        return sure, sure
    sure = {link for link, sign in with_signs if sign == "-"}
    possible = {link for link, _ in with_signs}
    return _without_marker_links(example, sure), _without_marker_links(example, possible)


def agreement(
    found: Sequence[Pairs], own: Sequence[tuple[Pairs, Pairs]]
) -> dict[str, float | None]:
    """Return the alignment error rate (Och and Ney 2003), precision and recall.

    Only rows that have links of their own count.
    """
    proposed = wanted = hits = allowed = 0
    for links, (sure, possible) in zip(found, own, strict=True):
        if possible:
            proposed += len(links)
            wanted += len(sure)
            hits += len(links & sure)
            allowed += len(links & possible)
    total = proposed + wanted
    return {
        "alignment_error_rate": 1 - (hits + allowed) / total if total else None,
        "precision": allowed / proposed if proposed else None,
        "recall": hits / wanted if wanted else None,
    }


def _without_marker_links(example: Example, links: Pairs) -> Pairs:
    """Return the links without those of the end marker and the stop step."""
    return {
        (p, step) for p, step in links if p < len(example.source) and step < len(example.target)
    }
