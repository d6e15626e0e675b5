"""Symbol rewriting (Weber et al. 2018; the paper's §4.2), with the authors' token names."""

import itertools
import random
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

from agmodel.data.example import Example, Tokens, guide
from agmodel.errors import InputError
from agmodel.tasks.base import Task

SYMBOLS = (*"ABCDEFGHIJKLMNOPQRTUVWXYZ", *(f"{letter}S" for letter in "ABCDEFGHIJKLMNO"))


class Split(NamedTuple):
    """How the rows of a split are drawn."""

    rows: int
    fewest_symbols: int
    most_symbols: int
    repeat_share: float  # of rows in which a symbol comes several times running


SPLITS = {
    "train": Split(100_000, 5, 10, 0.0),
    "validation": Split(1000, 3, 12, 0.5),
    "standard": Split(2000, 5, 10, 0.0),
    "repeat": Split(2000, 5, 10, 1.0),
    "short": Split(2000, 1, 4, 0.0),
    "long": Split(2000, 11, 15, 0.0),
}


@cache
def forms(symbol: str) -> list[Tokens]:
    """Return the 48 right ways to rewrite a symbol."""
    number = SYMBOLS.index(symbol) + 1
    variants = [(f"{letter}{number}_1", f"{letter}{number}_2") for letter in "ABC"]
    return [
        form for order in itertools.permutations(variants) for form in itertools.product(*order)
    ]


class Rewriting(Task):
    """Rewriting each symbol as three tokens. Any of a symbol's `forms` is right."""

    title = "Symbol rewriting"
    summary = (
        "Rewrite each symbol as its own three letters, in any order and either variant. Training "
        "has 5 to 10 symbols, all different. Repeat rows have one symbol several times running, "
        "and long rows have 11 to 15 symbols."
    )
    cause = (  # measured by benchmarks/rewriting_positions.py
        "Guidance teaches the model to count positions, which mends repeats but fails soon after "
        "the trained lengths."
    )
    hint = "Type symbols from A to Z (without S) and AS to OS, such as C K AS."
    unit = "symbols"
    generated = tuple(SPLITS)
    headline = "repeat"

    def generate(self, split: str) -> list[Example]:
        wanted = SPLITS[split]
        rng = self.rng(split)
        rows: list[Example] = []
        while len(rows) < wanted.rows:
            draw = _with_runs if rng.random() < wanted.repeat_share else _distinct
            source = draw(rng.randint(wanted.fewest_symbols, wanted.most_symbols), rng)
            if split == "train" or not self._is_trained(source):
                rows.append(_rewrite(source, rng))
        return rows

    def _is_trained(self, source: Tokens) -> bool:
        """Return whether a training row has this source."""
        train = SPLITS["train"]
        has_trained_length = train.fewest_symbols <= len(source) <= train.most_symbols
        is_distinct = len(set(source)) == len(source)
        # Training's rows take seconds to make, and most sources are ruled out without them.
        return has_trained_length and is_distinct and source in self._trained

    @cached_property
    def _trained(self) -> set[Tokens]:
        return {row.source for row in self.split("train")}

    def solve(self, source: Tokens) -> Example:
        for symbol in source:
            if symbol not in SYMBOLS:
                raise InputError(f"'{symbol}' is not a symbol. {self.hint}")
        return _rewrite(source, random.Random(0))

    def answer(self, example: Example, output: Sequence[str]) -> list[str]:
        if not set(example.source) <= set(SYMBOLS):
            return list(example.target)
        answer: list[str] = []
        for index, symbol in enumerate(example.source):
            answer += _nearest_form(symbol, tuple(output[3 * index : 3 * index + 3]))
        return answer

    def lengths(self) -> list[int]:
        return [1, 3, 5, 8, 10, 12, 15, 20, 30, 50, 100]

    def sample(self, length: int, count: int, rng: random.Random) -> list[Example]:
        return [_rewrite(_distinct(length, rng), rng) for _ in range(count)]


def _nearest_form(symbol: str, written: Tokens) -> Tokens:
    """Return the form of the symbol that agrees longest with what was written."""
    if written in forms(symbol):
        return written

    def matches(form: Tokens) -> list[bool]:
        return [right == token for right, token in zip(form, written, strict=False)]

    return max(forms(symbol), key=matches)


def _rewrite(source: Tokens, rng: random.Random) -> Example:
    """Return a row with a random form of each symbol. Each token is guided to its symbol."""
    target = tuple(token for symbol in source for token in rng.choice(forms(symbol)))
    positions = tuple(step // 3 for step in range(len(target)))
    return Example(source, target, guide(positions, len(source)))


def _distinct(length: int, rng: random.Random) -> Tokens:
    """Draw symbols that come again only once all forty are used."""
    source: list[str] = []
    while len(source) < length:
        source += rng.sample(SYMBOLS, min(length - len(source), len(SYMBOLS)))
    return tuple(source)


def _with_runs(length: int, rng: random.Random) -> Tokens:
    """Draw symbols with at least one unbroken run of 2 to 6."""
    runs = [min(rng.randint(2, 6), length)]
    while sum(runs) < length:
        run = rng.choice((1, rng.randint(2, 6)))
        runs.append(min(run, length - sum(runs)))
    rng.shuffle(runs)
    symbols = rng.sample(SYMBOLS, len(runs))
    return tuple(symbol for symbol, run in zip(symbols, runs, strict=True) for _ in range(run))
