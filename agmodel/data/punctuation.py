"""Splitting punctuation off words, and putting it back as the training text had it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from pydantic import BaseModel, ConfigDict

WORD = "word"  # the kind of every token that is not a punctuation mark
STRAIGHT_QUOTES = "\"'`"
CLOSING = "closing "  # before the kind of every second straight quote
NUMBER = re.compile(r"[-.]\d")  # a sign or a decimal point belongs to its number


def is_punctuation(token: str) -> bool:
    """Say whether the token is one punctuation mark. An underscore is part of a name."""
    if len(token) != 1 or token == "_":
        return False
    return token in STRAIGHT_QUOTES or unicodedata.category(token).startswith("P")


def split_edges(word: str) -> list[str]:
    """Split each punctuation mark off the word's two ends, so `(don't)` gives three tokens."""
    start = 0
    end = len(word)
    while start < end and is_punctuation(word[start]) and not NUMBER.match(word, start):
        start += 1
    while start < end and is_punctuation(word[end - 1]):
        end -= 1
    middle = [word[start:end]] if start < end else []
    return [*word[:start], *middle, *word[end:]]


class Spacing(BaseModel):
    """Where spaces stand around punctuation: as in English, unless the training text differs."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    exceptions: tuple[tuple[str, str], ...] = ()  # pairs of kinds of neighbouring tokens

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Spacing":
        """Learn which neighbours these texts mostly space otherwise than English does."""
        votes: Counter[tuple[str, str]] = Counter()
        for text in texts:
            tokens, has_space_before = [], []
            for word in text.split():
                parts = split_edges(word)
                tokens += parts
                has_space_before += [True] + [False] * (len(parts) - 1)
            for pair, has_space in zip(pairwise(_kinds(tokens)), has_space_before[1:], strict=True):
                votes[pair] += -1 if has_space == _spaced_in_english(*pair) else 1
        return cls(exceptions=tuple(sorted(+votes)))

    def gaps(self, tokens: Sequence[str]) -> list[str]:
        """Return what stands before each token, such that the text splits into them again."""
        gaps = [""] if tokens else []
        word = list(tokens[:1])
        for pair, token in zip(pairwise(_kinds(tokens)), tokens[1:], strict=True):
            has_space = _spaced_in_english(*pair) != (pair in self.exceptions)
            word.append(token)
            if has_space or split_edges("".join(word)) != word:
                gaps.append(" ")
                word = [token]
            else:
                gaps.append("")
        return gaps


ENGLISH = Spacing()


def _kinds(tokens: Sequence[str]) -> list[str]:
    """Name each token as far as spacing depends on it."""
    kinds = []
    open_quotes: set[str] = set()
    for token in tokens:
        if not is_punctuation(token):
            kinds.append(WORD)
        elif token in open_quotes:
            kinds.append(CLOSING + token)
            open_quotes.remove(token)
        else:
            kinds.append(token)
            if token in STRAIGHT_QUOTES:
                open_quotes.add(token)
    return kinds


def _spaced_in_english(before: str, after: str) -> bool:
    opens = before in [*STRAIGHT_QUOTES, *"([{“‘«¿¡#@"]
    closes = after.startswith(CLOSING) or after in [*")]}”’».,;:!?%…"]
    return not (opens or closes)
