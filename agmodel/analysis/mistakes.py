"""What is wrong with an output, told from the answer alone. It needs no guidance."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

from agmodel.analysis.diagnosis import unsteered
from agmodel.data.example import Example
from agmodel.diff import align
from agmodel.runs.run import Run

NOTHING = "∅"

Join = Callable[[Iterable[str]], str]


class Diff(NamedTuple):
    text: str  # such as `H[ä → a]user`
    mistakes: list[str]  # such as `ä → a`: what the answer has, and what was written in its place


def diff(answer: Sequence[str], output: Sequence[str], join: Join) -> Diff:
    """Return the output with each mistake in brackets, and a list of those mistakes."""
    pieces, mistakes = [], []
    for stretch in align(answer, output):
        wanted = [answer[place] for place in stretch.answer]
        written = [output[place] for place in stretch.output]
        if stretch.equal:
            pieces.append(join(wanted))
        else:
            mistakes.append(f"{_shown(wanted, join)} → {_shown(written, join)}")
            pieces.append(f"[{mistakes[-1]}]")
    return Diff(join(pieces), mistakes)


@lru_cache(maxsize=32)
def diffs(run: Run, examples: tuple[Example, ...]) -> dict[int, Diff]:
    """Return the diff of each failure, by its row, in the tokens of a file."""
    tokenizer = run.record.data.tokenizer
    found = {}
    for row, outcome in enumerate(unsteered(run, examples)):
        if not outcome.correct:
            answer = tokenizer.as_read(outcome.answer)
            output = tokenizer.as_read(outcome.whole)
            found[row] = diff(answer, output, tokenizer.join_as_read)
    return found


def commonest(failures: Iterable[Diff]) -> pd.DataFrame:
    """Return each mistake with the number of failures that hold it, and one of them."""
    counts: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for failure in failures:
        for mistake in dict.fromkeys(failure.mistakes):
            counts[mistake] += 1
            examples.setdefault(mistake, failure.text)
    rows = [(mistake, count, examples[mistake]) for mistake, count in counts.most_common()]
    return pd.DataFrame(rows, columns=["mistake", "failures", "example"])


def _shown(tokens: Sequence[str], join: Join) -> str:
    return join(token.replace(" ", "␣") for token in tokens) or NOTHING
