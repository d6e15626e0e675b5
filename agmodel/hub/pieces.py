"""A pretrained model's own tokenizer: between text and the pieces that the model knows."""

import itertools
from collections.abc import Sequence
from functools import lru_cache

from rapidfuzz.distance import Levenshtein

from agmodel.hub.loading import load_tokenizer
from agmodel.hub.origin import Origin

UNKNOWN = "\ufffd"  # how an unknown piece is spelled, to align it with the text


class Pieces:
    def __init__(self, origin: Origin) -> None:
        self._library, outputs = load_tokenizer(origin)
        names = {number: name for name, number in self._library.get_vocab().items()}
        self.names: list[str] = [names.get(n, f"<unused {n}>") for n in range(outputs)]
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self._special = set(self._library.all_special_tokens)
        self._added: list[int] = self._library("").input_ids  # to every source

    @property
    def end(self) -> int | None:
        """The number of the piece that ends every source, and so stands for the end marker."""
        closes = self._added and self._added[-1:] == self._library("a").input_ids[-1:]
        return self._added[-1] if closes else None

    @property
    def unknown(self) -> int:
        return self._library.unk_token_id or 0

    def source(self, text: str) -> list[str]:
        numbers = self._library(text, verbose=False).input_ids
        return self._named(numbers if self.end is None else numbers[:-1], text)

    def target(self, text: str) -> list[str]:
        numbers = self._library(text_target=text, verbose=False).input_ids
        return self._named(
            numbers[: -1 if self._library.eos_token_id in numbers[-1:] else None], text
        )

    def output_text(self, pieces: Sequence[str]) -> str:
        """As the library decodes it, without special pieces."""
        if all(piece in self._numbers for piece in pieces):
            numbers = [self._numbers[piece] for piece in pieces]
            return self._library.decode(numbers, skip_special_tokens=True)
        return self._spelled([piece for piece in pieces if piece not in self._special]).strip()

    def source_text(self, pieces: Sequence[str]) -> str:
        return self._spelled([p for p in pieces if self._numbers.get(p) not in self._added]).strip()

    def words(self, pieces: Sequence[str]) -> list[tuple[str, range]]:
        """Each word's text and the places of its pieces. A special piece stands alone."""
        starts = [
            place
            for place, piece in enumerate(pieces)
            if not place
            or self._surface(piece)[:1].isspace()
            or not self._special.isdisjoint(pieces[place - 1 : place + 1])
        ]
        spans = itertools.pairwise([*starts, len(pieces)])
        return [(self._spelled(pieces[a:b]).strip() or pieces[a], range(a, b)) for a, b in spans]

    def spans(self, pieces: Sequence[str], text: str) -> list[range]:
        """The characters of the text that each piece stands for.

        They are found by alignment, since not every tokenizer gives offsets.
        """
        surfaces = ["" if self._numbers.get(p) in self._added else self._surface(p) for p in pieces]
        spelled, text = "".join(surfaces), f" {text}"  # a first piece may begin with a space
        places = [len(text)] * (len(spelled) + 1)
        for block in (blocks := Levenshtein.opcodes(spelled, text)):
            for offset in range(block.src_end - block.src_start):
                places[block.src_start + offset] = min(block.dest_start + offset, block.dest_end)
        for block in blocks:  # one unknown piece stands for a whole run of characters
            if block.tag == "insert" and spelled[block.src_start : block.src_start + 1] == UNKNOWN:
                places[block.src_start] = block.dest_start
        ends = (places[n] for n in itertools.accumulate(map(len, surfaces), initial=0))
        return [
            range(max(start - 1, 0), max(end, start + 1) - 1) if surface else range(0)
            for surface, (start, end) in zip(surfaces, itertools.pairwise(ends), strict=True)
        ]

    def _named(self, numbers: list[int], text: str) -> list[str]:
        """Text without a piece stays itself, so that an output of <unk> is never taken for it."""
        pieces = self._library.convert_ids_to_tokens(numbers)
        if self._library.unk_token_id in numbers:
            for place, gap in self._gaps(pieces, text):
                pieces[place] = gap if gap and gap not in self._numbers else pieces[place]
        return pieces

    def _gaps(self, pieces: list[str], text: str) -> list[tuple[int, str]]:
        """What lies in the text between the neighbours of each unknown piece."""
        unknown, spans = self._library.unk_token, self.spans(pieces, text)
        return [
            (place, text[span.start : span.stop].strip())
            for place, (piece, span) in enumerate(zip(pieces, spans, strict=True))
            if piece == unknown
        ]

    def _surface(self, piece: str) -> str:
        """Between two letters, where a space that it begins with is not trimmed."""
        if piece == self._library.unk_token:
            return UNKNOWN
        return self._spelled(["a", piece, "a"])[1:-1]

    def _spelled(self, pieces: Sequence[str]) -> str:
        return self._library.convert_tokens_to_string(list(pieces))


@lru_cache(maxsize=8)
def pieces_of(origin: Origin) -> Pieces:
    return Pieces(origin)
