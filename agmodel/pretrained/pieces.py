"""A pretrained model's own tokenizer: between text and the pieces that the model knows."""

import itertools
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Postfix, Prefix

from agmodel.errors import InputError
from agmodel.pretrained.loading import load_tokenizer, render_chat_template
from agmodel.pretrained.revision import PublishedModel, Template
from agmodel.pretrained.spans import Offsets, decoded_offsets, with_spaces

SPACE = "▁"  # as SentencePiece writes it
NOWHERE = range(0)
BROKEN = "\N{REPLACEMENT CHARACTER}"  # what a part of a character is spelled as
CONTINUED = "…"  # the label of a piece that goes on with the character before it
MOST_PARTS = 8  # the most pieces that are joined to make whole characters


class SplitText(NamedTuple):
    """A text and its pieces."""

    text: str
    pieces: list[str]
    known_spans: list[range] | None  # None if the tokenizer does not tell them

    @property
    def spans(self) -> list[range]:
        """The characters of the text that each piece stands for."""
        if self.known_spans is None:
            raise InputError(
                f"The model's tokenizer changes '{self.text[:100]}' and does not say where, so "
                "links cannot be carried over to its subwords."
            )
        return self.known_spans

    def between(self, before: list[str], after: list[str]) -> "SplitText":
        """Add pieces that stand for no text at both ends."""
        spans = self.known_spans
        if spans is not None:
            spans = [NOWHERE] * len(before) + spans + [NOWHERE] * len(after)
        return SplitText(self.text, before + self.pieces + after, spans)

    def within(self, text: str, start: int) -> "SplitText":
        """Count the spans within `text`, the part of the whole text that begins at `start`."""
        if self.known_spans is None:
            return SplitText(text, self.pieces, None)
        spans = [
            range(max(span.start - start, 0), min(span.stop - start, len(text)))
            for span in self.known_spans
        ]
        return SplitText(text, self.pieces, spans)

    def without_first(self, count: int) -> "SplitText":
        spans = None if self.known_spans is None else self.known_spans[count:]
        return SplitText(self.text, self.pieces[count:], spans)

    def spelling_out(self, markers: set[str]) -> "SplitText":
        """Replace each of these pieces by its letters."""
        pieces: list[str] = []
        origins: list[int] = []
        for place, piece in enumerate(self.pieces):
            parts = list(piece) if piece in markers else [piece]
            pieces += parts
            origins += [place] * len(parts)
        if self.known_spans is None:
            return SplitText(self.text, pieces, None)
        return SplitText(self.text, pieces, [self.known_spans[place] for place in origins])


class Pieces:
    """Splits text as one published model does, and spells its pieces as text."""

    def __init__(self, published: PublishedModel) -> None:
        library, output_count, self.decoder_only = load_tokenizer(published)
        self._library = library
        self._lock = threading.Lock()  # the library's tokenizer has a mode for each side
        self.stop: int = library.eos_token_id or 0
        self.unknown: int = library.unk_token_id or 0
        self.open_ended = self.decoder_only and not published.prompt_end

        # The numbers that the tokenizer puts around every source, and around every target.
        before, after = self._special_tokens_around("text")
        opening, closing = self._special_tokens_around("text_target")
        self._template = Template(before="", after=published.prompt_end)
        if self.decoder_only:
            after, opening, closing = [], [], []
            if chat := published.chat or render_chat_template(published):
                self._template = chat
                before = []  # the template has its own
        self.end = after[-1] if after else None  # it stands for the source's end marker

        # The target language is the decoder's start for mBART, and its first output for others.
        self.start = self.language = None
        if published.target_language:
            (code,) = {*opening, *closing} - {library.eos_token_id}
            if code in closing and not getattr(library, "legacy_behaviour", False):
                self.start = code
            else:
                self.language, opening = code, [code]

        names = {number: name for name, number in library.get_vocab().items()}
        for number in before + after + opening + closing:
            names[number] = library.convert_ids_to_tokens(number)
        self.names: list[str] = [names.get(n, f"<unused {n}>") for n in range(output_count)]
        self._before = [names[number] for number in before]
        self._after = [names[number] for number in after[:-1]]
        self._opening = [names[number] for number in opening]
        self._special = {*library.all_special_tokens, *self._before, *self._opening}
        self._plain = set(names.values()) - self._special
        self._markers = {library.bos_token, library.pad_token, *self._opening} - {None}
        # The tokenizer drops a space before these, so one is written there.
        self._spaced = {
            piece
            for piece in self._special - {library.unk_token}
            if library.tokenize(f"a {piece}") == [*library.tokenize("a"), piece]
        }

    @property
    def are_legible(self) -> bool:
        """Whether maps show the pieces as they are, which suits an encoder's SentencePiece."""
        return not self.decoder_only and SPACE in self._plain

    # From text to pieces.

    def source(self, text: str) -> SplitText:
        """Split an input, with its template and all that the tokenizer adds but the end marker."""
        before, after = self._template.before, self._template.after
        own_text = text.strip() if self._template.trims else text
        encoded = self._encoded("text", before + own_text + after).within(text, len(before))
        return encoded.between(self._before, self._after)

    def template(self, source: Sequence[str]) -> tuple[int, int]:
        """Return how many pieces at each end of a source are those of the template."""
        before = self._encoded("text", self._template.before).pieces
        after = self._encoded("text", self._template.after).pieces
        return Prefix.similarity(before, source), Postfix.similarity(after, source)

    def target(self, text: str, new_word: bool = True) -> SplitText:
        """Split an output. Where it continues a prompt, `new_word` puts a space before a word.

        A marker such as </s> is spelled out, since the model cannot write it as text.
        """
        markers = self._markers | {self._library.eos_token}
        has_marker = any(piece in text for piece in {*markers, self._library.unk_token} if piece)
        lead = self._lead(text, new_word)
        lead_pieces = self._encoded("text_target", lead.rstrip(" ")).pieces
        encoded = self._encoded("text_target", lead + text, split_special=has_marker)
        encoded = encoded.within(text, len(lead)).without_first(len(lead_pieces))
        return encoded.spelling_out(markers).between(self._opening, [])

    def output(self, pieces: Sequence[str], text: str) -> SplitText:
        """Return the pieces that the model wrote, with the span of each in their `text`.

        The text is not split anew, since the tokenizer might split it another way.
        """
        offsets = decoded_offsets(self._written(pieces), text, self._spelled)
        if offsets is None:
            return SplitText(text, list(pieces), None)
        written = iter(with_spaces(offsets))
        spans = [NOWHERE if piece in self._markers else next(written, NOWHERE) for piece in pieces]
        return SplitText(text, list(pieces), spans)

    def _lead(self, text: str, new_word: bool) -> str:
        """Return a stand-in for the prompt, after which an output is split as it would be there."""
        if not self.decoder_only:
            return ""
        if not text[:1].isalnum():
            return "a"
        if new_word and not self._template.after:
            return "a "
        return "\n"  # unlike a letter, it merges with no word

    def _special_tokens_around(self, side: str) -> tuple[list[int], list[int]]:
        """Return what the tokenizer puts before and after every text."""
        whole = self._library(**{side: "a"}).input_ids
        own = self._library(**{side: "a"}, add_special_tokens=False).input_ids
        first = whole.index(own[0])
        return whole[:first], whole[first + len(own) :]

    def _encoded(self, side: str, text: str, split_special: bool = False) -> SplitText:
        pieces, offsets = self._tokenize(side, text, split_special)
        if offsets is None:
            return SplitText(text, pieces, None)
        spans = with_spaces(offsets)
        for place, span in enumerate(spans):
            # Text without a piece stays itself, so that an output of <unk> is never taken for it.
            if pieces[place] == self._library.unk_token:
                own = text[span.start : span.stop].replace(" ", SPACE)
                if own and own not in self._plain:
                    pieces[place] = own
        return SplitText(text, pieces, spans)

    def _tokenize(
        self, side: str, text: str, split_special: bool
    ) -> tuple[list[str], Offsets | None]:
        """Return the library's pieces, and where they lie in the text if that can be told."""
        library = self._library
        with self._lock:
            encoded = library(
                **{side: text},
                split_special_tokens=split_special,
                add_special_tokens=False,
                return_offsets_mapping=library.is_fast,
                verbose=False,
            )
            pieces = library.convert_ids_to_tokens(encoded.input_ids)
            if library.is_fast:
                offsets = []
                for piece, (start, stop) in zip(pieces, encoded.offset_mapping, strict=True):
                    offsets.append((start, start if piece == SPACE else stop))
                return pieces, offsets
            if side == "text_target" and hasattr(library, "_switch_to_target_mode"):
                library._switch_to_target_mode()
            # Only `tokenize` tells what an unknown piece stands for.
            as_written = library.tokenize(text, split_special_tokens=split_special)
            return pieces, decoded_offsets(as_written, text, self._spelled)

    # From pieces to text.

    def output_text(self, pieces: Sequence[str]) -> str:
        return self._spelled(self._written(pieces)).strip()

    def source_text(self, pieces: Sequence[str]) -> str:
        """Return the input's own text, without its template."""
        before, after = self.template(pieces) if self.decoder_only else (0, 0)
        start = len(self._before) + before
        stop = len(pieces) - len(self._after) - after
        return self._spelled(pieces[start:stop]).strip()

    def words(self, pieces: Sequence[str]) -> list[tuple[str, range]]:
        """Return each word's text and the places of its pieces. A special piece stands alone."""
        starts = [place for place in range(len(pieces)) if self._starts_word(pieces, place)]
        words = []
        for start, stop in itertools.pairwise([*starts, len(pieces)]):
            text = self._spelled(pieces[start:stop])
            words.append((text.strip() or text.strip(" ") or pieces[start], range(start, stop)))
        return words

    def subwords(self, pieces: Sequence[str]) -> list[tuple[str, range]]:
        """Return each piece's text and its place. Pieces that share a character count as one."""
        subwords = []
        start = 0
        while start < len(pieces):
            stop = self._end_of_character(pieces, start)
            subwords.append((self._spelled(pieces[start:stop]), range(start, stop)))
            start = stop
        return subwords

    def labels(self, pieces: Sequence[str]) -> list[str]:
        """Return a label for each piece: its text, with a character that is split shown once."""
        labels = []
        for text, places in self.subwords(pieces):
            labels += [text, *[CONTINUED] * (len(places) - 1)]
        return labels

    def _starts_word(self, pieces: Sequence[str], place: int) -> bool:
        if place == 0 or self._spelled([pieces[place]])[:1].isspace():
            return True
        return pieces[place - 1] in self._special or pieces[place] in self._special

    def _end_of_character(self, pieces: Sequence[str], start: int) -> int:
        """Return the place after the fewest pieces from `start` that spell whole characters."""
        for stop in range(start + 1, min(start + MOST_PARTS, len(pieces)) + 1):
            text = self._spelled(pieces[start:stop])
            if text and BROKEN not in text:
                return stop
        return start + 1

    def _written(self, pieces: Sequence[str]) -> list[str]:
        return [piece for piece in pieces if piece not in self._markers]

    def _spelled(self, pieces: Sequence[str]) -> str:
        """Return the pieces' text. The library's `decode` would drop spaces before punctuation."""
        parts = []
        for are_plain, run in itertools.groupby(pieces, self._plain.__contains__):
            if are_plain:  # between two letters, where no space is trimmed
                parts.append(self._library.convert_tokens_to_string(["a", *run, "a"])[1:-1])
            else:
                parts += [f" {p}" if p in self._spaced else p.replace(SPACE, " ") for p in run]
        return "".join(parts)


@lru_cache(maxsize=8)
def pieces_of(published: PublishedModel) -> Pieces:
    return Pieces(published)
