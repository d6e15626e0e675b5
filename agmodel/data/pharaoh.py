"""Links as aligners exchange them: source-target pairs, without the end marker or the stop step."""

from collections.abc import Sequence

from agmodel.data.example import LINK, Example
from agmodel.links import Links

Pairs = set[tuple[int, int]]


def pairs(example: Example, links: Links) -> Pairs:
    every = ((position, step) for step, linked in enumerate(links) for position in linked)
    return _within(example, set(every))


def as_pharaoh(links: Pairs) -> str:
    return " ".join(f"{p}-{step}" for p, step in sorted(links, key=lambda link: link[::-1]))


def own_links(example: Example, written: str) -> tuple[Pairs, Pairs]:
    """A row's sure links, and those that are at least possible. `written` is its guidance cell."""
    marked = [((int(s), int(t)), mark) for s, mark, t in LINK.findall(written)]
    if not marked:  # positions
        return (pairs(example, example.guidance or ()),) * 2
    sure = {link for link, mark in marked if mark == "-"}
    return _within(example, sure), _within(example, {link for link, _ in marked})


def agreement(
    found: Sequence[Pairs], own: Sequence[tuple[Pairs, Pairs]]
) -> dict[str, float | None]:
    """Alignment error rate (Och and Ney 2003), over the rows that have links of their own."""
    rows = [(ours, *theirs) for ours, theirs in zip(found, own, strict=True) if theirs[1]]
    proposed = sum(len(ours) for ours, _, _ in rows)
    wanted = sum(len(sure) for _, sure, _ in rows)
    hits = sum(len(ours & sure) for ours, sure, _ in rows)
    allowed = sum(len(ours & possible) for ours, _, possible in rows)
    total = proposed + wanted
    return {
        "alignment_error_rate": 1 - (hits + allowed) / total if total else None,
        "precision": allowed / proposed if proposed else None,
        "recall": hits / wanted if wanted else None,
    }


def _within(example: Example, links: Pairs) -> Pairs:
    return {
        (p, step) for p, step in links if p < len(example.source) and step < len(example.target)
    }
