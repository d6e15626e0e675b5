"""A short table by which to judge links: the commonest outputs, and what each links to."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from agmodel.data.example import Example
from agmodel.data.tokenizer import printable
from agmodel.links import END, links_at

NO_LINK = "(none)"
SHOWN_OUTPUTS = 12
SHOWN_WORDS = 3


class OutputLinks(NamedTuple):
    output: str
    uses: int
    links_to: str  # such as "before 92%, until 5%, (none) 3%"


def link_summary(rows: Sequence[Example]) -> list[OutputLinks]:
    """Return the commonest target tokens, each with the words that it links to most often."""
    uses = Counter(token for row in rows for token in row.target)
    linked: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        source = (*row.source, END)
        for step, token in enumerate(row.target):
            words = {source[position] for position in links_at(row.guidance, step)}
            linked[token].update(sorted(words) or [NO_LINK])
    summary = []
    for token, count in uses.most_common(SHOWN_OUTPUTS):
        commonest = linked[token].most_common(SHOWN_WORDS)
        shares = [f"{printable(word)} {times / count:.0%}" for word, times in commonest]
        summary.append(OutputLinks(printable(token), count, ", ".join(shares)))
    return summary
