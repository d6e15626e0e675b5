"""Tokens as numbers."""

from collections.abc import Container, Iterable, Sequence

from agmodel.data.example import Example

# Markers are numbers alone, so that no token of a user's can collide with one.
PAD, MARKER, UNKNOWN = range(3)  # MARKER ends a source, and starts and stops a target
RESERVED = 3


class Vocabulary:
    """Numbers the tokens of one side, after the reserved numbers."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self.tokens = list(tokens)
        self._numbers = {token: RESERVED + i for i, token in enumerate(tokens)}

    def __len__(self) -> int:
        return RESERVED + len(self.tokens)

    def __contains__(self, token: object) -> bool:
        return token in self._numbers

    def encode(self, tokens: Iterable[str]) -> list[int]:
        """Return the tokens' numbers, and then the marker."""
        return [self._numbers.get(token, UNKNOWN) for token in tokens] + [MARKER]


def unknown_tokens(
    examples: Sequence[Example], sources: Container[str], targets: Container[str]
) -> int:
    """Count the examples' tokens that the vocabulary of their side lacks."""
    unread = sum(token not in sources for example in examples for token in example.source)
    return unread + sum(token not in targets for example in examples for token in example.target)
