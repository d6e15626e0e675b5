"""Data augmentation: new rows, made by swapping or masking tokens that the links show as copied.

A hundred rows hold too few stems to teach that any stem is copied (Anastasopoulos and Neubig 2019).
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from agmodel.data.example import Example, Tokens
from agmodel.data.tokenizer import Tokenizer

SWAP_PROBABILITY = 0.4  # for each letter inside an augmented row's stem
MASK_PROBABILITY = 0.02  # for each copied token of any row
DEFAULT_ROWS = 1500
MOST_SPELLING_CHANGES = 0.03  # inflection has under 0.01, and pronunciation over 0.08


class Augmenter:
    """Changes training rows as often as if there were `augmented_rows` more of them.

    With `masks`, a few copied tokens become unknown, which teaches a model to copy those.
    """

    def __init__(self, rows: Sequence[Example], augmented_rows: int, masks: bool) -> None:
        self.augmented_share = augmented_rows / (augmented_rows + len(rows))
        self.masks = masks
        self.similar_letters = _similar_letters(rows)

    def augment(self, rows: list[Example], rng: random.Random) -> list[Example]:
        """Return each row, or one like it that has the same links."""
        return [self._augment_row(row, rng) for row in rows]

    def _augment_row(self, row: Example, rng: random.Random) -> Example:
        """Return the row with some copied letters masked or swapped, on both sides alike."""
        copies = _copying_steps(row)
        source = list(row.source)
        target = list(row.target)
        is_augmented = rng.random() < self.augmented_share
        for position, steps in copies.items():
            letter_sets = self.similar_letters.get(source[position])
            # A stem's last letter stays, since what follows it often depends on it.
            may_swap = is_augmented and position + 1 in copies
            if self.masks and rng.random() < MASK_PROBABILITY:
                source[position] = _unknown_token(position)
            elif may_swap and letter_sets and rng.random() < SWAP_PROBABILITY:
                letters = rng.choice(letter_sets)
                source[position] = rng.choice(letters)
            for step in steps:
                target[step] = source[position]
        return Example(tuple(source), tuple(target), row.guidance)


class WordDropout:
    """Makes some source words unknown, so that a model learns to read and copy new ones.

    Features stay, since no input has a new one. The target changes only for a model that `copies`.
    """

    def __init__(
        self, rows: Sequence[Example], probability: float, copies: bool, tokenizer: Tokenizer
    ) -> None:
        self.probability = probability
        self.copies = copies
        self.tokenizer = tokenizer
        self.row_counts = Counter(word for row in rows for word in set(row.source))

    def augment(self, rows: list[Example], rng: random.Random) -> list[Example]:
        """Return the rows with some words masked, in the target too where it copies them."""
        return [self._augment_row(row, rng) for row in rows]

    def _augment_row(self, row: Example, rng: random.Random) -> Example:
        copies = _copying_steps(row) if self.copies else {}
        source = list(row.source)
        target = list(row.target)
        for position, word in enumerate(row.source):
            if self.tokenizer.is_feature(word):
                continue
            probability = self.probability
            if position in copies:  # the rarer a name, the more it is like those not yet seen
                probability = max(2 * probability, 1 / (1 + self.row_counts[word]))
            if rng.random() < probability:
                source[position] = _unknown_token(position)
                for step in copies.get(position, ()):
                    target[step] = source[position]
        return Example(tuple(source), tuple(target), row.guidance)


def augmented_row_count(wanted: int | Literal["auto"], rows: Sequence[Example]) -> int:
    """Return how many rows to add. auto adds none where spelling decides how stems change."""
    if wanted != "auto":
        return wanted
    return DEFAULT_ROWS if spelling_changes(rows) <= MOST_SPELLING_CHANGES else 0


def spelling_changes(rows: Sequence[Example]) -> float:
    """Return the share of letter pairs inside stems that are changed because of their spelling.

    Such a pair is changed in most of the other rows that have it too. A pair that a feature
    changes, as in an umlaut, is not. A swap would make or break such pairs, and keep the answer.
    """
    kept: Counter[Tokens] = Counter()
    changed: Counter[Tokens] = Counter()
    for row in rows:
        for pair, is_kept in _stem_pairs(row):
            counts = kept if is_kept else changed
            counts[pair] += 1
    by_spelling = sum(count for pair, count in changed.items() if count - 1 > kept[pair])
    return by_spelling / max(kept.total() + changed.total(), 1)


def _unknown_token(position: int) -> str:
    return f" {position}"  # no token of a file has this form


def _similar_letters(rows: Sequence[Example]) -> dict[str, list[list[str]]]:
    """Return, for each letter, the sets of letters seen between the same neighbours as it.

    Swapping within such a set mostly leaves a vowel a vowel.
    """
    by_neighbours: dict[tuple[str, str], set[str]] = defaultdict(set)
    for source, _, _ in rows:
        for left, token, right in zip(source, source[1:], source[2:], strict=False):
            if len(token) == 1 and token.isalpha():
                by_neighbours[left, right].add(token)
    similar = defaultdict(list)
    for letters in map(sorted, by_neighbours.values()):
        if len(letters) > 1:
            for letter in letters:
                similar[letter].append(letters)
    return similar


def _stem_pairs(row: Example) -> Iterator[tuple[Tokens, bool]]:
    """Yield each pair from the first copied token to the last, and whether the target keeps it."""
    copies = _copying_steps(row)
    for position in range(min(copies, default=0), max(copies, default=0)):
        is_kept = any(step + 1 in copies[position + 1] for step in copies[position])
        yield row.source[position : position + 2], is_kept


def _copying_steps(row: Example) -> dict[int, list[int]]:
    """Return, for each source position, the steps that link to it and write its token."""
    steps = defaultdict(list)
    for step, (token, links) in enumerate(zip(row.target, row.guidance or (), strict=False)):
        for position in links:
            if position < len(row.source) and row.source[position] == token:
                steps[position].append(step)
                break
    return steps
