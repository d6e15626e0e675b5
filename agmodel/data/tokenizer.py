"""From text to tokens and back. A run stores its tokenizer, so that all its text is split alike."""

import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, islice
from typing import ClassVar

from pydantic import BaseModel, ConfigDict, Field

from agmodel.config.reading import Splitting
from agmodel.data.example import MAX_TOKENS, Example, Tokens
from agmodel.data.punctuation import ENGLISH, Spacing, split_edges
from agmodel.data.spelling import COMPOSED, Spelling
from agmodel.errors import InputError
from agmodel.links import Links

MAX_TOKEN_LENGTH = 1000
NO_BREAK_SPACE = re.compile("[\u00a0\u2007\u202f]")
WORD = re.compile(rf"\S+(?:{NO_BREAK_SPACE.pattern}+\S+)*")
LINE_BREAK_OR_TAB = re.compile(r"[\t\r\n]+")
SURROGATE = re.compile("[\ud800-\udfff]")
BETWEEN = {"words": " ", "text": " ", "characters": ""}


class Tokenizer(BaseModel):
    """Splits a run's sources and targets into tokens, and joins tokens into text again."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    subwords: ClassVar[bool] = False  # it can spell any text, and one text in several ways

    source_tokens: Splitting = "words"
    target_tokens: Splitting = "words"
    lowercase: bool = False
    source_spacing: Spacing = ENGLISH  # of text tokens
    target_spacing: Spacing = ENGLISH
    has_features: bool = False
    features_separator: str = Field(default=";", min_length=1)
    # Whether a final "." among words stands for the end marker. If None, each file decides.
    dot_is_marker: bool | None = True
    spelling: Spelling = Field(default=COMPOSED, exclude_if=COMPOSED.__eq__)
    # The training file's header, if its columns were chosen against the names in it.
    overruled: tuple[str, ...] = Field(default=(), exclude_if=lambda header: not header)

    def source(self, text: str, features: str = "") -> Tokens:
        """Return a source's tokens: its features, each as `[N]`, and then those of its text."""
        tokens = split(self.cased(text), self.source_tokens)
        if self._ends_in_marker(tokens):
            tokens = tokens[:-1]
        if not self.has_features:
            if features.strip():
                raise InputError("This run was trained without features, so it takes none.")
            return tokens
        names = [" ".join(name.split()) for name in features.split(self.features_separator)]
        feature_tokens = [f"[{_composed(name)}]" for name in names if name]
        # No word holds a space, so one after it keeps the word "[N]" apart from the feature.
        words = (f"{token} " if self.is_feature(token) else token for token in tokens)
        return within_limits([*feature_tokens, *words])

    def target(self, text: str) -> Tokens:
        """Return a target's tokens."""
        return split(self.cased(text), self.target_tokens)

    def cased(self, text: str) -> str:
        """Return the text in lower case, if the run asks for that."""
        if not self.lowercase:
            return text
        # Python makes two characters of this one letter, which would shift the links after it.
        return _composed(text).replace("İ", "i").lower()

    def source_gaps(self, tokens: Sequence[str]) -> list[str]:
        """Return what stands before each of a source's tokens in its text."""
        return _gaps(tokens, self.source_tokens, self.source_spacing)

    def target_gaps(self, tokens: Sequence[str]) -> list[str]:
        """Return what stands before each of a target's tokens in its text."""
        return _gaps(tokens, self.target_tokens, self.target_spacing)

    def join(self, tokens: Iterable[str]) -> str:
        """Return an output's text, spelled as the training targets were."""
        return self.spelling(self.join_as_read(self.as_read(list(tokens))))

    def join_as_read(self, tokens: Iterable[str]) -> str:
        """Return the text of a target that is in a file's tokens."""
        tokens = list(tokens)
        return _composed(_joined(tokens, self.target_gaps(tokens)))

    def typed(self, source: Sequence[str]) -> tuple[str, str]:
        """Return the text and the features that a user would type for this source."""
        names = [token[1:-1] for token in source if self.is_feature(token)]
        tokens = [token.strip(" ") or token for token in source if not self.is_feature(token)]
        if self._ends_in_marker(tokens):
            tokens.append(".")
        return _joined(tokens, self.source_gaps(tokens)), self.features_separator.join(names)

    def is_feature(self, token: str) -> bool:
        return self.has_features and token.startswith("[") and token.endswith("]")

    def features(self, source: Sequence[str]) -> list[str]:
        """Return the source's tokens that are features."""
        return list(filter(self.is_feature, source))

    # For a model whose tokens are not those of its files, such as subwords.

    @property
    def revision(self) -> str:
        """The revision of the published model that this tokenizer belongs to, if any."""
        return ""

    def vocabulary(self) -> list[str] | None:
        """Return the tokens of both sides, or None if they come from the training rows."""
        return None

    def notes_on(self, rows: Sequence[Example]) -> list[str]:
        """Return what a user should know about these rows in the model's tokens."""
        return []

    def retokenized(self, row: Example) -> Example:
        """Return a file's row in the model's tokens."""
        return row

    def entered(self, text: str, features: str) -> Tokens:
        """Return typed input in the model's tokens."""
        return self.source(text, features)

    def supplied(self, text: str, source: Tokens) -> Tokens:
        """Return a typed output for this source in the model's tokens."""
        return self.retokenized(Example((), self.target(text))).target

    def as_read(self, output: Sequence[str]) -> list[str]:
        """Return an output in the tokens that reading it from a file would give."""
        return list(compress(output, self._are_read(output)))

    def links_as_read(self, source: Tokens, output: Sequence[str], links: Links) -> Links:
        """Return an output's links with both sides in a file's tokens, as `source` already is."""
        return tuple(compress(links, self._are_read(output)))

    def words(self, tokens: Sequence[str], whole: bool = True) -> list[tuple[str, range]]:
        """Return the text of each word, or unless `whole` of each subword, with its places."""
        return [(token, range(place, place + 1)) for place, token in enumerate(tokens)]

    def template(self, source: Sequence[str]) -> tuple[int, int]:
        """Return how many tokens before and after the input's own belong to a template."""
        return 0, 0

    def _are_read(self, output: Sequence[str]) -> list[bool]:
        """Say of each token whether a file would keep it. A space counts only between letters."""
        read = [not token.isspace() for token in output]
        if self.target_tokens == "characters" and any(read):
            first = read.index(True)
            end = len(read) - read[::-1].index(True)
            read[first:end] = [True] * (end - first)
        return read

    def _ends_in_marker(self, tokens: Sequence[str]) -> bool:
        return bool(self.dot_is_marker) and self.source_tokens == "words" and "." in tokens[-1:]


def split(text: str, into: Splitting) -> Tokens:
    """Split the text into tokens, and refuse it if they are too many or too long."""
    return within_limits(each_token(text, into))


def each_token(text: str, into: Splitting) -> Iterator[str]:
    """Yield the text's tokens, however many there are."""
    text = _composed(text)
    if into == "characters":
        # A mark that has no composed form is a token of its own: a model can then put a vowel sign
        # or a tone on a letter that training never showed it on.
        yield from LINE_BREAK_OR_TAB.sub(" ", text.strip())
    elif into == "words":
        yield from (word[0] for word in WORD.finditer(text))
    else:
        for word in text.split():  # at no-break spaces too, which French puts before "?"
            yield from split_edges(word)


def _gaps(tokens: Sequence[str], splitting: Splitting, spacing: Spacing) -> list[str]:
    if splitting == "text":
        return spacing.gaps(tokens)
    return [BETWEEN[splitting] if place else "" for place in range(len(tokens))]


def _joined(tokens: Sequence[str], gaps: Sequence[str]) -> str:
    return "".join(gap + token for gap, token in zip(gaps, tokens, strict=True))


def printable(token: str) -> str:
    """Return the token with its spaces and unprintable characters made visible."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in token)
    return shown.replace(" ", "␣")


def _composed(text: str) -> str:
    """Return the text in Unicode's composed form, NFC."""
    if SURROGATE.search(text):
        raise InputError("An escape or a stray byte stands for half a character.")
    # One normal form, so that a typed "é" finds the one that macOS saved as two characters.
    return unicodedata.normalize("NFC", text)


def within_limits(tokens: Iterable[str]) -> Tokens:
    """Return the tokens as a tuple, or refuse them if they are too many or too long."""
    kept = tuple(map(sys.intern, islice(tokens, MAX_TOKENS + 1)))
    if len(kept) > MAX_TOKENS:
        raise InputError(f"A sequence has over {MAX_TOKENS:,} tokens, which is the limit.")
    if max(map(len, kept), default=0) > MAX_TOKEN_LENGTH:
        raise InputError(f"A token has over {MAX_TOKEN_LENGTH:,} characters, which is the limit.")
    return kept
