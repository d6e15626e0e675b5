"""Rows in a pretrained model's subwords, with their links carried over from the file's tokens."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from agmodel.data.example import Example, Tokens
from agmodel.data.tokenizer import Tokenizer, each_token, within_limits
from agmodel.errors import InputError
from agmodel.links import Links
from agmodel.pretrained.download import fetch_for
from agmodel.pretrained.pieces import Pieces, pieces_of
from agmodel.pretrained.revision import PublishedModel
from agmodel.pretrained.settings import PretrainedSettings
from agmodel.progress import Progress
from agmodel.tasks.base import Task

LEADING_FEATURE = re.compile(r"\[([^\]]*)\] ")


class SubwordTokenizer(Tokenizer):
    """Reads files as any tokenizer does, and then splits their rows into the model's subwords."""

    subwords = True

    pretrained: PublishedModel

    @property
    def pieces(self) -> Pieces:
        return pieces_of(self.pretrained)

    @property
    def revision(self) -> str:
        return self.pretrained.revision

    def vocabulary(self) -> list[str]:
        return self.pieces.names

    def notes_on(self, rows: Sequence[Example]) -> list[str]:
        known = set(self.pieces.names)
        by_row = [set(row.target) - known for row in rows]
        lacking = [tokens for tokens in by_row if tokens]
        if not lacking:
            return []
        some = " ".join(sorted(set().union(*lacking))[:10])
        return [
            f"{self.pretrained.title} has no subwords for {some}, "
            f"so it cannot get {len(lacking):,} of the {len(rows):,} rows right."
        ]

    def retokenized(self, row: Example) -> Example:
        text, token_spans = self._source_as_text(row.source)
        answer, answer_spans = self._target_as_text(row.target)
        source = self.pieces.source(text)
        target = self.pieces.target(answer)
        target_pieces = target.pieces if answer else []
        in_pieces = Example(within_limits(source.pieces), within_limits(target_pieces))
        if not row.guidance:
            return in_pieces
        # Without an end marker of its own, the source's last piece stands for one.
        end_marker = len(source.pieces) - (self.pieces.end is None)
        new_positions = [*_overlaps(token_spans, source.spans), [end_marker]]
        old_steps = [*_overlaps(target.spans, answer_spans), [len(row.target)]]
        return in_pieces._replace(guidance=_carried(row.guidance, old_steps, new_positions))

    def entered(self, text: str, features: str) -> Tokens:
        tokens = self.source(text, features)
        if not tokens:
            return ()
        is_respelled = self.has_features or self.lowercase or self.source_tokens == "text"
        if is_respelled or self._ends_in_marker(text.split()):
            return self.retokenized(Example(tokens, ())).source
        # To the letter: a space may be a piece.
        return within_limits(self.pieces.source(text).pieces)

    def supplied(self, text: str, source: Tokens) -> Tokens:
        """Split a typed output. The continuation of a text is taken to the letter."""
        if not self.pieces.open_ended:
            return super().supplied(text, source)
        return within_limits(self.pieces.target(text, new_word=False).pieces)

    def links_as_read(self, source: Tokens, output: Sequence[str], links: Links) -> Links:
        text, token_spans = self._source_as_text(source)
        written, written_spans = self._target_as_text(self.as_read(output))
        new_positions = [*_overlaps(self.pieces.source(text).spans, token_spans), [len(source)]]
        old_steps = _overlaps(written_spans, self.pieces.output(output, written).spans)
        return _carried(links, old_steps, new_positions)

    def as_read(self, output: Sequence[str]) -> list[str]:
        text = self.cased(self.pieces.output_text(output))
        if self.target_tokens == "text":
            return list(each_token(text, "text"))
        return text.split() if self.target_tokens == "words" else list(text)

    def join(self, tokens: Iterable[str]) -> str:
        if self.target_tokens == "text":  # so that spaces around punctuation decide no score
            return super().join(tokens)
        return self.spelling(self.cased(self.pieces.output_text(list(tokens))))

    def words(self, tokens: Sequence[str], whole: bool = True) -> list[tuple[str, range]]:
        return self.pieces.words(tokens) if whole else self.pieces.subwords(tokens)

    def template(self, source: Sequence[str]) -> tuple[int, int]:
        return self.pieces.template(source)

    def typed(self, source: Sequence[str]) -> tuple[str, str]:
        text = self.pieces.source_text(source)
        names = []
        if self.has_features:
            while feature := LEADING_FEATURE.match(text):
                names.append(feature[1])
                text = text[feature.end() :]
        if self._ends_in_marker(text.split()):
            text += " ."
        return text, self.features_separator.join(names)

    def features(self, source: Sequence[str]) -> list[str]:
        if not self.has_features:
            return []
        _, features = self.typed(source)
        return [f"[{name}]" for name in features.split(self.features_separator) if name]

    def _source_as_text(self, source: Tokens) -> tuple[str, list[range]]:
        """Return a file's source as the text that the model reads, and each token's span in it."""
        features = sum(map(self.is_feature, source))
        gaps = self.source_gaps(source[features:])
        if features:
            gaps = ["", *[" "] * features, *gaps[1:]]
        return _as_text(source, gaps)

    def _target_as_text(self, target: Sequence[str]) -> tuple[str, list[range]]:
        return _as_text(target, self.target_gaps(target))


def tokenizer_for(settings: PretrainedSettings, task: Task, progress: Progress) -> SubwordTokenizer:
    """Fetch the model that a run fine-tunes, and return its tokenizer for the task's files."""
    if task.generated:
        raise InputError(
            f"A pretrained model trains on files. Write them with: agmodel data {settings.task} "
            "--out DIR, and train custom-pretrained with --data DIR."
        )
    published = fetch_for(settings, progress)
    if pieces_of(published).decoder_only:
        published = published.model_copy(update={"prompt_end": "\n"})
    return SubwordTokenizer(**task.tokenizer.model_dump(), pretrained=published)


def _as_text(tokens: Sequence[str], gaps: Sequence[str]) -> tuple[str, list[range]]:
    """Return a file's tokens as text, and where each lies in it, with the gap before it."""
    text = ""
    spans = []
    for gap, token in zip(gaps, tokens, strict=False):
        start = len(text)
        text += gap + token
        spans.append(range(start, len(text)))
    return text, spans


def _overlaps(spans: Sequence[range], others: Sequence[range]) -> list[list[int]]:
    """Return for each span the places of the others that share a character with it."""
    owners = defaultdict(list)
    for place, other in enumerate(others):
        for character in other:
            owners[character].append(place)
    overlaps = []
    for span in spans:
        places = {place for character in span for place in owners[character]}
        overlaps.append(sorted(places))
    return overlaps


def _carried(links: Links, old_steps: list[list[int]], new_positions: list[list[int]]) -> Links:
    """Carry links over to another tokenization.

    `old_steps` has the old steps of each new one, and `new_positions` the new ones of each old one.
    """
    carried = []
    for steps in old_steps:
        linked = [position for step in steps for position in links[step]]
        positions = {new for old in linked for new in new_positions[old]}
        carried.append(tuple(sorted(positions)))
    return tuple(carried)
