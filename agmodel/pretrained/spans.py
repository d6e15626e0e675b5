"""Which characters of a text each subword stands for."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence

from rapidfuzz.distance import Prefix

Offsets = list[tuple[int, int]]  # each subword's first character, and the one after its last


def decoded_offsets(
    pieces: Sequence[str], text: str, decode: Callable[[Sequence[str]], str]
) -> Offsets | None:
    """For pieces that came without offsets. None unless they spell the text, letter by letter."""
    fold = str if (spelled := decode(pieces)) == text else _letters
    letters = "".join(map(fold, text))
    if letters != fold(spelled):
        return None
    places = [place for place, character in enumerate(text) for _ in fold(character)]
    offsets: Offsets = []
    first = done = start = 0
    for last in range(len(pieces)):
        # A piece may end within a character. It is then decoded again with those after it.
        part = fold(decoded := decode(pieces[first : last + 1]))
        whole = done + Prefix.similarity(part, letters[done : done + len(part)])
        unfinished = not decoded or whole < done + len(part)
        covered, before = places[start : whole + unfinished], offsets[-1][1] if offsets else 0
        offsets.append((covered[0], covered[-1] + 1) if covered else (before, before))
        start = whole
        if not unfinished:
            first, done = last + 1, whole
    return offsets


def with_spaces(offsets: Iterable[tuple[int, int]]) -> list[range]:
    """A space goes with the piece after it, and a piece with no character takes the next one."""
    spans: list[range] = []
    for start, stop in offsets:
        start = min(start, spans[-1].stop if spans else 0)
        spans.append(range(start, max(stop, start + 1)))
    return spans


def _letters(text: str) -> str:
    """Without what tokenizers normalise: spaces, control characters, case and variant forms."""
    parts = "".join(unicodedata.normalize("NFKD", character) for character in text).casefold()
    return "".join(part for part in parts if unicodedata.category(part)[0] not in "CZ")
