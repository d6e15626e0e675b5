"""Tokens are composed (NFC), but scorers compare bytes. So outputs are spelled as targets were."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from unicodedata import category, is_normalized, normalize

from pydantic import BaseModel, ConfigDict


class Spelling(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    decomposed: bool = False  # every target is in NFD
    letters: tuple[tuple[str, str], ...] = ()  # or else those not written in NFC, and how they are

    @classmethod
    def of(cls, targets: Sequence[str]) -> "Spelling":
        if all(is_normalized("NFC", target) for target in targets):
            return COMPOSED
        if all(is_normalized("NFD", target) for target in targets):
            return cls(decomposed=True)
        ways: dict[str, Counter[str]] = defaultdict(Counter)
        for written, count in Counter(_letters(" ".join(targets))).items():
            composed = normalize("NFC", written)
            ways[composed][written] += count
            if composed[0] == written[0]:  # an order of marks, as in Arabic, suits any letter
                ways[composed[1:]][written[1:]] += count
        commonest = ((composed, counts.most_common(1)[0][0]) for composed, counts in ways.items())
        return cls(letters=tuple(sorted(pair for pair in commonest if pair[0] != pair[1])))

    def __call__(self, text: str) -> str:
        if self.decomposed:
            return normalize("NFD", text)
        if not (commonest := dict(self.letters)):
            return text
        letters = _letters(normalize("NFC", text))
        return "".join(commonest.get(x) or x[0] + commonest.get(x[1:], x[1:]) for x in letters)


COMPOSED = Spelling()


def _letters(text: str) -> Iterator[str]:
    """Each character with the marks that follow it."""
    starts = [i for i, character in enumerate(text) if not i or category(character)[0] != "M"]
    return (text[start:end] for start, end in zip(starts, [*starts[1:], len(text)], strict=False))
