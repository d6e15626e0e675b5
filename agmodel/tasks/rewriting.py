"""Symbol rewriting (Weber et al. 2018; the paper's §4.2), with the authors' token names."""

import itertools
import random
from collections.abc import Sequence
from functools import cache, cached_property

from agmodel.data.example import Example, Tokens, guide
from agmodel.errors import InputError
from agmodel.tasks.base import Task

SYMBOLS = (*"ABCDEFGHIJKLMNOPQRTUVWXYZ", *(f"{letter}S" for letter in "ABCDEFGHIJKLMNO"))

# rows, fewest and most symbols, share of rows with repeats
SPLITS = {
    "train": (100_000, 5, 10, 0.0),
    "validation": (1000, 3, 12, 0.5),
    "standard": (2000, 5, 10, 0.0),
    "repeat": (2000, 5, 10, 1.0),
    "short": (2000, 1, 4, 0.0),
    "long": (2000, 11, 15, 0.0),
}


@cache
def forms(symbol: str) -> list[Tokens]:
    """The 48 right ways to rewrite a symbol."""
    number = SYMBOLS.index(symbol) + 1
    variants = [[f"{letter}{number}_{variant}" for variant in "12"] for letter in "ABC"]
    return [
        form for order in itertools.permutations(variants) for form in itertools.product(*order)
    ]


class Rewriting(Task):
    title = "Symbol rewriting"
    summary = (
        "Rewrite each symbol as its own three letters, in any order and either variant. Training "
        "has 5 to 10 symbols, all different. Repeat rows have one symbol several times running, "
        "and long rows have 11 to 15 symbols."
    )
    hint = "Type symbols from A to Z (without S) and AS to OS, such as C K AS."
    unit = "symbols"
    generated = tuple(SPLITS)
    headline = "repeat"

    def generate(self, split: str) -> list[Example]:
        count, fewest, most, repeats = SPLITS[split]
        rng = self.rng(split)
        rows: list[Example] = []
        while len(rows) < count:
            draw = _with_runs if rng.random() < repeats else _distinct
            source = draw(rng.randint(fewest, most), rng)
            if split == "train" or not self._is_trained(source):
                rows.append(_rewrite(source, rng))
        return rows

    def _is_trained(self, source: Tokens) -> bool:
        """Training's rows take seconds to make, and most tests cannot meet one."""
        _, fewest, most, _ = SPLITS["train"]
        return fewest <= len(source) == len(set(source)) <= most and source in self._trained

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
    if written in forms(symbol):
        return written
    return max(forms(symbol), key=lambda form: list(map(str.__eq__, form, written)))


def _rewrite(source: Tokens, rng: random.Random) -> Example:
    target = tuple(token for symbol in source for token in rng.choice(forms(symbol)))
    return Example(source, target, guide(tuple(i // 3 for i in range(len(target))), len(source)))


def _distinct(length: int, rng: random.Random) -> Tokens:
    """Symbols that come again only once all forty are used."""
    source: list[str] = []
    while len(source) < length:
        source += rng.sample(SYMBOLS, min(length - len(source), len(SYMBOLS)))
    return tuple(source)


def _with_runs(length: int, rng: random.Random) -> Tokens:
    """Symbols with at least one unbroken run of 2 to 6."""
    runs = [min(rng.randint(2, 6), length)]
    while sum(runs) < length:
        runs.append(min(rng.choice((1, rng.randint(2, 6))), length - sum(runs)))
    rng.shuffle(runs)
    symbols = rng.sample(SYMBOLS, len(runs))
    return tuple(symbol for symbol, run in zip(symbols, runs, strict=True) for _ in range(run))
