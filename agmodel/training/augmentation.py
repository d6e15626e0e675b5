"""Data augmentation: rows made up by swapping tokens that the links show to be copied.

A hundred rows hold too few stems to teach that any stem is copied (Anastasopoulos and Neubig 2019).
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from agmodel.data.example import Example, Tokens

SWAPPED = 0.4  # of the letters inside a made-up row's stem
MASKED = 0.02  # of the copied tokens of any row
USUAL_ROWS = 1500
MOST_SPELLING_CHANGES = 0.03  # inflection has under 0.01, and pronunciation over 0.08


class Augmenter:
    def __init__(self, rows: Sequence[Example], made_up: int, masks: bool) -> None:
        """With `masks`, a few copied tokens become unknown, which teaches a model to copy those."""
        self.share, self.masks = made_up / (made_up + len(rows)), masks
        between: dict[tuple[str, str], set[str]] = defaultdict(set)
        for source, _, _ in rows:
            for left, token, right in zip(source, source[1:], source[2:], strict=False):
                if len(token) == 1 and token.isalpha():
                    between[left, right].add(token)
        # Letters seen between the same neighbours are alike, so a vowel mostly stays a vowel.
        self.alike: dict[str, list[list[str]]] = defaultdict(list)
        for letters in map(sorted, between.values()):
            for letter in letters if len(letters) > 1 else ():
                self.alike[letter].append(letters)

    def varied(self, rows: list[Example], rng: random.Random) -> list[Example]:
        """Each row, or one like it that has the same links."""
        return [self._varied(row, rng) for row in rows]

    def _varied(self, row: Example, rng: random.Random) -> Example:
        written = _copied(row)
        source, target, swaps = list(row.source), list(row.target), rng.random() < self.share
        for position, steps in written.items():
            alike = self.alike.get(source[position])
            if self.masks and rng.random() < MASKED:
                source[position] = f" {position}"  # no token has this form
            # A stem's last letter stays, since what follows it often depends on it.
            elif swaps and alike and position + 1 in written and rng.random() < SWAPPED:
                source[position] = rng.choice(rng.choice(alike))
            for step in steps:
                target[step] = source[position]
        return Example(tuple(source), tuple(target), row.guidance)


def rows_to_make_up(wanted: int | Literal["auto"], rows: Sequence[Example]) -> int:
    if wanted != "auto":
        return wanted
    return USUAL_ROWS if spelling_changes(rows) <= MOST_SPELLING_CHANGES else 0


def spelling_changes(rows: Sequence[Example]) -> float:
    """The share of letter pairs inside stems that are changed because of how they are spelt.

    Such a pair is changed in most of the other rows that have it too. A pair that a feature
    changes, as in an umlaut, is not. A swap would make or break such pairs, and keep the answer.
    """
    pairs = [pair for row in rows for pair in _stem_pairs(row)]
    counts = Counter(pairs)
    ruled = (not kept and counts[pair, False] - 1 > counts[pair, True] for pair, kept in pairs)
    return sum(ruled) / max(len(pairs), 1)


def _stem_pairs(row: Example) -> Iterator[tuple[Tokens, bool]]:
    """Neighbours from the first copied token to the last, and whether they are written as such."""
    written = _copied(row)
    for position in range(min(written, default=0), max(written, default=0)):
        kept = any(step + 1 in written[position + 1] for step in written[position])
        yield row.source[position : position + 2], kept


def _copied(row: Example) -> dict[int, list[int]]:
    """The steps that write each source position's own token."""
    written = defaultdict(list)
    for step, (token, links) in enumerate(zip(row.target, row.guidance or (), strict=False)):
        if same := [p for p in links if p < len(row.source) and row.source[p] == token]:
            written[same[0]].append(step)
    return written
