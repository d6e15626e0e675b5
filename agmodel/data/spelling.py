"""Tokens are composed (NFC), but scorers compare bytes. So outputs are spelled as targets were."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from unicodedata import category, is_normalized, normalize

from pydantic import BaseModel, ConfigDict


class Spelling(BaseModel):
    """How the training targets write letters with accents or other marks."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    decomposed: bool = False  # every target is in NFD
    letters: tuple[tuple[str, str], ...] = ()  # or else those not written in NFC, and how they are

    @classmethod
    def of(cls, targets: Sequence[str]) -> "Spelling":
        """Learn the spelling from the targets as they were written."""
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
        letters = []
        for composed, counts in sorted(ways.items()):
            commonest, _ = counts.most_common(1)[0]
            if commonest != composed:
                letters.append((composed, commonest))
        return cls(letters=tuple(letters))

    def __call__(self, text: str) -> str:
        """Return the text in this spelling."""
        if self.decomposed:
            return normalize("NFD", text)
        if not self.letters:
            return text
        written = dict(self.letters)
        spelled = []
        for letter in _letters(normalize("NFC", text)):
            base, marks = letter[0], letter[1:]
            spelled.append(written.get(letter) or base + written.get(marks, marks))
        return "".join(spelled)


COMPOSED = Spelling()


def _letters(text: str) -> Iterator[str]:
    """Yield each character with the marks that follow it."""
    start = 0
    for end in range(1, len(text) + 1):
        if end == len(text) or not category(text[end]).startswith("M"):
            yield text[start:end]
            start = end
