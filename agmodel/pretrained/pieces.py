"""A pretrained model's own tokenizer: between text and the pieces that the model knows."""

import itertools
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Postfix, Prefix

from agmodel.errors import InputError
from agmodel.pretrained.loading import load_tokenizer
from agmodel.pretrained.revision import PublishedModel, plain_errors
from agmodel.pretrained.spans import Offsets, decoded_offsets, with_spaces

SPACE = "▁"  # as SentencePiece writes it
NOWHERE = range(0)
PLACE = "{prompt}"


class Encoded(NamedTuple):
    text: str
    pieces: list[str]
    found: list[range] | None

    @property
    def spans(self) -> list[range]:
        """The characters of the text that each piece stands for."""
        if self.found is None:
            raise InputError(
                f"The model's tokenizer changes '{self.text[:100]}' and does not say where, so "
                "links cannot be carried over to its subwords."
            )
        return self.found

    def between(self, before: list[str], after: list[str]) -> "Encoded":
        """With pieces that stand for no text."""
        if (found := self.found) is not None:
            found = [NOWHERE] * len(before) + found + [NOWHERE] * len(after)
        return Encoded(self.text, before + self.pieces + after, found)

    def of(self, text: str, start: int) -> "Encoded":
        """With spans in the part of its text that begins at `start`."""
        moved = (range(span.start - start, span.stop - start) for span in self.found or ())
        found = [range(max(span.start, 0), min(span.stop, len(text))) for span in moved]
        return Encoded(text, self.pieces, self.found and found)


class Pieces:
    def __init__(self, published: PublishedModel) -> None:
        library, outputs, self.decoder_only = load_tokenizer(published)
        self._library, self._in_turn = library, threading.Lock()  # it has a mode for each side
        (before, after), (opening, closing) = self._added("text"), self._added("text_target")
        self.stop, self._chats = library.eos_token_id or 0, False
        self.open_ended = self.decoder_only and not published.prompt_end
        self._head, self._tail = "", published.prompt_end  # around every prompt
        if self.decoder_only:
            opening, closing, after = [], [], []
            if library.chat_template:
                before, self._chats = [], True
                with plain_errors(published.name):
                    self._head, _, self._tail = self._as_chat(PLACE).partition(PLACE)
        self.end = after[-1] if after else None  # it stands for the source's end marker
        self.unknown: int = library.unk_token_id or 0
        # The target language is the decoder's start for mBART, and its first output for others.
        self.start = self.language = None
        if published.target_language:
            (code,) = {*opening, *closing} - {library.eos_token_id}
            if code in closing and not getattr(library, "legacy_behaviour", False):
                self.start = code
            else:
                self.language, opening = code, [code]
        names = {number: name for name, number in library.get_vocab().items()}
        names |= {n: library.convert_ids_to_tokens(n) for n in before + after + opening + closing}
        self.names: list[str] = [names.get(n, f"<unused {n}>") for n in range(outputs)]
        self._before, self._after, self._opening = (
            [names[number] for number in numbers] for numbers in (before, after[:-1], opening)
        )
        self._special = {*library.all_special_tokens, *self._before, *self._opening}
        self._plain = set(names.values()) - self._special
        self._markers = {library.bos_token, library.pad_token, *self._opening} - {None}
        # The tokenizer drops a space before these, so one is written there.
        self._spaced = {
            piece
            for piece in self._special - {library.unk_token}
            if library.tokenize(f"a {piece}") == [*library.tokenize("a"), piece]
        }

    def source(self, text: str) -> Encoded:
        whole = self._as_chat(text) if self._chats else text + self._tail
        encoded = self._encoded("text", whole).of(text, len(self._head))
        return encoded.between(self._before, self._after)

    def template(self, source: Sequence[str]) -> tuple[int, int]:
        head, tail = (self._encoded("text", part).pieces for part in (self._head, self._tail))
        return Prefix.similarity(head, source), Postfix.similarity(tail, source)

    def target(self, text: str, prompt: Sequence[str] = ("a",)) -> Encoded:
        """A marker such as </s> is spelled out, since the model cannot write it as text."""
        markers = self._markers | {self._library.eos_token}
        literal = any(piece in text for piece in {*markers, self._library.unk_token} if piece)
        # A text that goes on from a prompt is split as it would be after one.
        lead = "a" if self.decoder_only else ""
        if self.decoder_only and text[:1].isalnum():
            lead = "\n" if self._tail or self._spelled(prompt[-1:])[-1:].isspace() else "a "
        skipped = len(self._encoded("text_target", lead.rstrip(" ")).pieces)
        _, pieces, found = self._encoded("text_target", lead + text, literal).of(text, len(lead))
        pieces, found = pieces[skipped:], found and found[skipped:]
        letters = [list(piece) if piece in markers else [piece] for piece in pieces]
        found = found and [span for span, some in zip(found, letters, strict=True) for _ in some]
        return Encoded(text, [*itertools.chain(*letters)], found).between(self._opening, [])

    def output(self, pieces: Sequence[str], text: str) -> Encoded:
        """What the model wrote, found in its text. The tokenizer might split that another way."""
        offsets = decoded_offsets(self._written(pieces), text, self._spelled)
        spans = iter(with_spaces(offsets or []))
        found = [NOWHERE if piece in self._markers else next(spans, NOWHERE) for piece in pieces]
        return Encoded(text, list(pieces), None if offsets is None else found)

    def output_text(self, pieces: Sequence[str]) -> str:
        return self._spelled(self._written(pieces)).strip()

    def source_text(self, pieces: Sequence[str]) -> str:
        head, tail = self.template(pieces) if self.decoder_only else (0, 0)
        own = pieces[len(self._before) + head : len(pieces) - len(self._after) - tail]
        return self._spelled(own).strip()

    def words(self, pieces: Sequence[str], whole: bool) -> list[tuple[str, range]]:
        """Each word's text and the places of its pieces. A special piece stands alone."""
        starts = [
            place
            for place, piece in enumerate(pieces)
            if not (place and whole)
            or self._spelled([piece])[:1].isspace()
            or not self._special.isdisjoint(pieces[place - 1 : place + 1])
        ]
        spans = itertools.pairwise([*starts, len(pieces)])
        texts = ((self._spelled(pieces[a:b]), range(a, b)) for a, b in spans)
        return [
            ((text.strip() or text.strip(" ") or pieces[s[0]]) if whole else text, s)
            for text, s in texts
        ]

    def _as_chat(self, text: str) -> str:
        turn = [{"role": "user", "content": text}]
        return self._library.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)

    def _added(self, side: str) -> tuple[list[int], list[int]]:
        """What the tokenizer puts before and after every text."""
        whole = self._library(**{side: "a"}).input_ids
        own = self._library(**{side: "a"}, add_special_tokens=False).input_ids
        first = whole.index(own[0])
        return whole[:first], whole[first + len(own) :]

    def _encoded(self, side: str, text: str, split_special: bool = False) -> Encoded:
        library, options = self._library, {"split_special_tokens": split_special}
        offsets: Offsets | None
        with self._in_turn:
            encoded = library(
                **{side: text} | options,
                add_special_tokens=False,
                return_offsets_mapping=library.is_fast,
                verbose=False,
            )
            pieces = library.convert_ids_to_tokens(encoded.input_ids)
            if library.is_fast:
                pairs = zip(pieces, encoded.offset_mapping, strict=True)
                offsets = [(a, a if piece == SPACE else b) for piece, (a, b) in pairs]
            else:  # only `tokenize` tells what an unknown piece stands for
                if side == "text_target" and hasattr(library, "_switch_to_target_mode"):
                    library._switch_to_target_mode()
                offsets = decoded_offsets(library.tokenize(text, **options), text, self._spelled)
        if offsets is None:
            return Encoded(text, pieces, None)
        spans = with_spaces(offsets)
        for place, span in enumerate(spans):
            # Text without a piece stays itself, so that an output of <unk> is never taken for it.
            if pieces[place] == library.unk_token:
                own = text[span.start : span.stop].replace(" ", SPACE)
                pieces[place] = own if own and own not in self._plain else pieces[place]
        return Encoded(text, pieces, spans)

    def _written(self, pieces: Sequence[str]) -> list[str]:
        return [piece for piece in pieces if piece not in self._markers]

    def _spelled(self, pieces: Sequence[str]) -> str:
        """Not by the library's `decode`, which takes out spaces before punctuation."""
        parts = []
        for plain, run in itertools.groupby(pieces, self._plain.__contains__):
            if plain:  # between two letters, where no space is trimmed
                parts.append(self._library.convert_tokens_to_string(["a", *run, "a"])[1:-1])
            else:
                parts += [f" {p}" if p in self._spaced else p.replace(SPACE, " ") for p in run]
        return "".join(parts)


@lru_cache(maxsize=8)
def pieces_of(published: PublishedModel) -> Pieces:
    return Pieces(published)
