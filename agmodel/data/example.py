"""One row of data, and how its guidance is written down."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from agmodel.errors import InputError
from agmodel.links import Links

MAX_TOKENS = 1000
LINK = re.compile(r"(\d{1,9})([-p?])(\d{1,9})")  # 0-1 is sure; 0p1 and 0?1 are possible
POSITION = re.compile(r"(\d{1,9}|-1)(\.0+)?")  # pandas writes 1.0 in a list that has a gap
GAPS = {"None", "nan", "NaN", "null", "NA"}

Tokens = tuple[str, ...]


class Example(NamedTuple):
    """A source and its target as tokens, with any links between them."""

    source: Tokens
    """Without the end marker, whose position is len(source)."""
    target: Tokens
    """Empty only for typed input whose answer is not known."""
    guidance: Links | None = None
    """An entry for each target token, and one for the stop step."""


def with_several_targets(examples: Sequence[Example]) -> set[Tokens]:
    """Return the sources that occur with more than one target."""
    last = {example.source: example.target for example in examples}
    return {example.source for example in examples if example.target != last[example.source]}


@lru_cache(maxsize=4096)  # rows share a few patterns, so they can share the tuples too
def guide(positions: tuple[int, ...], source_length: int) -> Links:
    """Return guidance to one position for each target token, and then to the end marker."""
    return tuple((position,) for position in (*positions, source_length))


@lru_cache(maxsize=4096)
def parse_guidance(text: str, source_length: int, target_length: int) -> Links | None:
    """Read positions (`0 1 -1`) or Pharaoh links (`0-0 1-2`). Return None if there are none."""
    entries = re.findall(r"[^\s,\[\]]+", text)  # a Python list, as pandas saves it, reads too
    if GAPS.issuperset(entries):
        return None
    if re.match(r"\d+[-p?]", entries[0]):
        steps = _from_links(entries, target_length)
    else:
        steps = _from_positions(entries, target_length)
    furthest = max((position for step in steps for position in step), default=None)
    if furthest is None:
        return None
    if furthest > source_length:
        raise InputError(
            f"guidance points to position {furthest}, but the source has positions 0 to "
            f"{source_length - 1}, and {source_length} for its end marker."
        )
    if len(steps) == target_length:
        steps.append((source_length,))  # the stop step looks at the end marker
    return tuple(steps)


def format_guidance(guidance: Links | None) -> str:
    """Return guidance as positions or, if a step has several, as Pharaoh links."""
    if guidance is None:
        return ""
    if all(len(step) <= 1 for step in guidance):
        return " ".join(str(step[0]) if step else "-1" for step in guidance)
    return " ".join(f"{p}-{step}" for step, positions in enumerate(guidance) for p in positions)


def _from_positions(entries: list[str], target_length: int) -> list[tuple[int, ...]]:
    """Return each step's link, from a position for each step."""
    positions = []
    for entry in entries:
        position = POSITION.fullmatch("-1" if entry in GAPS else entry)
        if not position:
            raise InputError(f"guidance {entry!r} is not a position (0, 1, 2 …, or -1 for none).")
        positions.append(int(position[1]))
    if len(entries) not in (target_length, target_length + 1):
        raise InputError(
            f"the target has {target_length} tokens but the guidance has {len(entries)} "
            "positions. Give one for each token, and perhaps one more for the stop step."
        )
    return [() if position < 0 else (position,) for position in positions]


def _from_links(entries: list[str], target_length: int) -> list[tuple[int, ...]]:
    """Return each step's sure links or, where it has none, its possible ones."""
    sure: list[set[int]] = [set() for _ in range(target_length + 1)]
    possible: list[set[int]] = [set() for _ in sure]
    for entry in entries:
        link = LINK.fullmatch(entry)
        if not link:
            raise InputError(f"guidance {entry!r} is not a source-target link such as 0-1.")
        if int(link[3]) > target_length:
            raise InputError(
                f"link '{entry}' points past the target's {target_length} tokens. "
                "Links are source-target, counted from 0."
            )
        by_step = sure if link[2] == "-" else possible
        by_step[int(link[3])].add(int(link[1]))
    steps = [tuple(sorted(first or second)) for first, second in zip(sure, possible, strict=True)]
    return steps if steps[-1] else steps[:-1]
