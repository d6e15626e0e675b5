"""Rows in a pretrained model's subwords, with their links carried over from the file's tokens."""

import itertools
import re
from collections.abc import Iterable, Sequence

from agmodel.data.example import Example, Tokens
from agmodel.data.tokenizer import Tokenizer, each_token, within_limits
from agmodel.links import Links
from agmodel.pretrained.pieces import Pieces, pieces_of
from agmodel.pretrained.revision import PublishedModel

FEATURES_THEN_TEXT = re.compile(r"((?:\[[^\]]*\] )*)(.*)", re.DOTALL)


class SubwordTokenizer(Tokenizer):
    """Files are read as for any other model. Their rows are then spelled anew."""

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
        if not (lacking := list(filter(None, (set(row.target) - known for row in rows)))):
            return []
        some = " ".join(sorted(set().union(*lacking))[:10])
        return [
            f"{self.pretrained.title} has no subwords for {some}, "
            f"so it cannot get {len(lacking):,} of the {len(rows):,} rows right."
        ]

    def retokenized(self, row: Example) -> Example:
        (text, spans), (answer, answer_spans) = self._laid_out(row.source, row.target)
        source, target = self.pieces.source(text), self.pieces.target(answer)
        spelled = Example(within_limits(source.pieces), within_limits(answer and target.pieces))
        if not row.guidance:
            return spelled
        read = [*_overlaps(spans, source.spans), [len(source.pieces) - (self.pieces.end is None)]]
        written = [*_overlaps(target.spans, answer_spans), [len(row.target)]]
        return spelled._replace(guidance=_carried(row.guidance, written, read))

    def entered(self, text: str, features: str) -> Tokens:
        tokens = self.source(text, features)
        is_respelled = self.has_features or self.lowercase or self.source_tokens == "text"
        if is_respelled or not tokens or self._ends_in_marker(text.split()):
            return self.retokenized(Example(tokens, ())).source if tokens else ()
        # To the letter: a space may be a piece.
        return within_limits(self.pieces.source(text).pieces)

    def supplied(self, text: str, source: Tokens) -> Tokens:
        """The continuation of a text is taken to the letter."""
        if not self.pieces.open_ended:
            return super().supplied(text, source)
        return within_limits(self.pieces.target(text, source).pieces)

    def links_as_read(self, source: Tokens, output: Sequence[str], links: Links) -> Links:
        (text, spans), (answer, answer_spans) = self._laid_out(source, self.as_read(output))
        read = [*_overlaps(self.pieces.source(text).spans, spans), [len(source)]]
        return _carried(
            links, _overlaps(answer_spans, self.pieces.output(output, answer).spans), read
        )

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
        return self.pieces.words(tokens, whole)

    def template(self, source: Sequence[str]) -> tuple[int, int]:
        return self.pieces.template(source)

    def typed(self, source: Sequence[str]) -> tuple[str, str]:
        text = self.pieces.source_text(source)
        parts = FEATURES_THEN_TEXT.fullmatch(text) if self.has_features else None
        names = re.findall(r"\[([^\]]*)\]", parts[1]) if parts else []
        text = parts[2] if parts else text
        text = f"{text} ." if self._ends_in_marker(text.split()) else text
        return text, self.features_separator.join(names)

    def features(self, source: Sequence[str]) -> list[str]:
        names = self.typed(source)[1].split(self.features_separator) if self.has_features else []
        return [f"[{name}]" for name in names if name]

    def _laid_out(self, source: Tokens, target: Sequence[str]) -> list[tuple[str, list[range]]]:
        """Each side as text, and where each token lies in it, with the space before it."""
        features = sum(map(self.is_feature, source))
        source_gaps = self.source_gaps(source[features:])
        if features:
            source_gaps = ["", *[" "] * features, *source_gaps[1:]]
        sides = []
        for tokens, gaps in (source, source_gaps), (target, self.target_gaps(target)):
            parts = [gap + token for gap, token in zip(gaps, tokens, strict=False)]
            ends = itertools.accumulate(map(len, parts), initial=0)
            sides.append(("".join(parts), list(itertools.starmap(range, itertools.pairwise(ends)))))
        return sides


def _overlaps(spans: Sequence[range], others: Sequence[range]) -> list[list[int]]:
    """For each span, the places of the others that share a character with it."""
    owners: dict[int, list[int]] = {}
    for place, other in enumerate(others):
        for character in other:
            owners.setdefault(character, []).append(place)
    return [sorted({p for character in span for p in owners.get(character, ())}) for span in spans]


def _carried(links: Links, steps: list[list[int]], positions: list[list[int]]) -> Links:
    """`steps` has the old steps of each new one, and `positions` the new ones of each old one."""
    return tuple(
        tuple(sorted({new for step in old for p in links[step] for new in positions[p]}))
        for old in steps
    )
