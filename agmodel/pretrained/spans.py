"""Which characters of a text each subword stands for."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence

from rapidfuzz.distance import Prefix

Offsets = list[tuple[int, int]]  # each subword's first character, and the one after its last


def decoded_offsets(
    pieces: Sequence[str], text: str, decode: Callable[[Sequence[str]], str]
) -> Offsets | None:
    """Return each piece's (start, stop) in the text, for a tokenizer that gives no offsets.

    Return None if the pieces do not spell exactly the text's letters.
    """
    spelled = decode(pieces)
    fold = str if spelled == text else _letters
    letters = "".join(map(fold, text))
    if letters != fold(spelled):
        return None
    places = [place for place, character in enumerate(text) for _ in fold(character)]
    offsets: Offsets = []
    first_piece = first_letter = 0  # of the stretch that is being decoded
    start = 0  # the first letter that no piece has completed
    for last_piece in range(len(pieces)):
        # A piece may end within a character. It is then decoded again with those after it.
        decoded = decode(pieces[first_piece : last_piece + 1])
        part = fold(decoded)
        matching = Prefix.similarity(part, letters[first_letter : first_letter + len(part)])
        stop = first_letter + matching
        unfinished = not decoded or matching < len(part)
        covered = places[start : stop + unfinished]
        if covered:
            offsets.append((covered[0], covered[-1] + 1))
        else:
            previous_end = offsets[-1][1] if offsets else 0
            offsets.append((previous_end, previous_end))
        start = stop
        if not unfinished:
            first_piece, first_letter = last_piece + 1, stop
    return offsets


def with_spaces(offsets: Iterable[tuple[int, int]]) -> list[range]:
    """Return spans in which a space goes with the next piece, and no piece is empty."""
    spans: list[range] = []
    for start, stop in offsets:
        start = min(start, spans[-1].stop if spans else 0)
        spans.append(range(start, max(stop, start + 1)))
    return spans


def _letters(text: str) -> str:
    """Return the text without what tokenizers normalise: spaces, controls, case and variants."""
    parts = "".join(unicodedata.normalize("NFKD", character) for character in text).casefold()
    return "".join(part for part in parts if unicodedata.category(part)[0] not in "CZ")
