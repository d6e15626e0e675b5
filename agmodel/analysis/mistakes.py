"""What is wrong with an output, told from the answer alone. It needs no guidance."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

import pandas as pd
from rapidfuzz.distance import Levenshtein

NOTHING = "∅"

Join = Callable[[Iterable[str]], str]
Stretch = tuple[Sequence[str], Sequence[str]]  # of the answer, and what was written in its place


def stretches(answer: Sequence[str], output: Sequence[str]) -> Iterator[Stretch]:
    """Both in pieces that are equal and unequal by turns."""
    wanted = written = 0
    for block in Levenshtein.opcodes(answer, output).as_matching_blocks():
        if (wanted, written) != (block.a, block.b):
            yield answer[wanted : block.a], output[written : block.b]
        wanted, written = block.a + block.size, block.b + block.size
        if block.size:
            yield answer[block.a : wanted], output[block.b : written]


def in_output(answer: Sequence[str], output: Sequence[str], join: Join) -> list[str]:
    """Such as `ä → a`: what the answer has, and what was written in its place."""
    return [
        _edit(*pair, join) for pair in stretches(list(answer), list(output)) if pair[0] != pair[1]
    ]


def diff(answer: Sequence[str], output: Sequence[str], join: Join) -> str:
    """Such as `H[ä → a]user`."""
    pieces = stretches(list(answer), list(output))
    return join(join(a) if a == b else f"[{_edit(a, b, join)}]" for a, b in pieces)


def commonest(diagnosis: pd.DataFrame) -> pd.DataFrame:
    """With the number of failures that hold each, and one of them."""
    counts, examples = Counter[str](), dict[str, str]()
    for edits, shown in zip(diagnosis.mistakes, diagnosis["diff"], strict=True):
        counts.update(dict.fromkeys(edits, 1))
        examples |= {edit: shown for edit in edits if edit not in examples}
    rows = [(edit, count, examples[edit]) for edit, count in counts.most_common()]
    return pd.DataFrame(rows, columns=["mistake", "failures", "example"])


def _edit(wanted: Sequence[str], written: Sequence[str], join: Join) -> str:
    sides = (join(token.replace(" ", "␣") for token in side) for side in (wanted, written))
    return " → ".join(side or NOTHING for side in sides)
