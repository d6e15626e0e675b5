"""Data augmentation: rows made up by swapping tokens that the links show to be copied.

A hundred rows hold too few stems to teach that any stem is copied (Anastasopoulos and Neubig 2019).
"""

import random
from collections import defaultdict
from collections.abc import Sequence

from agmodel.data.example import Example

SWAPPED = 0.4  # of the letters inside a made-up row's stem
MASKED = 0.02  # of the copied tokens of any row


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


def _copied(row: Example) -> dict[int, list[int]]:
    """The steps that write each source position's own token."""
    written = defaultdict(list)
    for step, (token, links) in enumerate(zip(row.target, row.guidance or (), strict=False)):
        if same := [p for p in links if p < len(row.source) and row.source[p] == token]:
            written[same[0]].append(step)
    return written
