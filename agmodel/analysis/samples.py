"""Choosing the rows that a page decodes. Every visit gets the same ones."""

import random
from collections.abc import Iterable, Sequence
from functools import lru_cache

from agmodel.data.example import Example
from agmodel.runs.catalog import ModelRuns
from agmodel.runs.run import Run

DRAWN = 4000  # inputs of a length, among which to look for a token


def shared_splits(models: Iterable[ModelRuns]) -> list[str]:
    """Return the splits whose rows all these models have."""
    first, *others = (model.first.task.split_names for model in models)
    common = set(first).intersection(*others)
    return [split for split in first if split in common]


@lru_cache(maxsize=32)
def of_split(run: Run, split: str, count: int, token: str | None = None) -> tuple[Example, ...]:
    """Return up to `count` rows of a split, perhaps only those whose source holds a token."""
    return _sample(_holding(run.split(split), token), count)


@lru_cache(maxsize=32)
def distinct_inputs(run: Run, split: str, count: int) -> tuple[Example, ...]:
    """Return up to `count` rows of a split, no two with the same source."""
    return _sample(_distinct(run.split(split)), count)


@lru_cache(maxsize=32)
def at_length(run: Run, length: int, count: int, token: str | None = None) -> tuple[Example, ...]:
    """Return up to `count` distinct inputs of a length, perhaps only those that hold a token."""
    rng = random.Random(0)
    rows = _distinct(_holding(run.task.sample(length, count, rng), token))
    if len(rows) < count:
        more = run.task.sample(length, max(count, DRAWN), rng)
        rows = _distinct(rows + _holding(more, token))
    return _sample(rows, count)


def same_rows(run: Run, other: Run, examples: Iterable[Example]) -> tuple[Example, ...]:
    """Return a run's rows in the tokens of another run that read the same files."""
    ours = run.record.data.pair_digests
    theirs = other.record.data.pair_digests
    in_other_tokens: dict[Example, Example] = {}
    for split in run.task.split_names:
        if split in other.task.split_names and ours.get(split) == theirs.get(split):
            in_other_tokens.update(zip(run.split(split), other.split(split), strict=True))
    return tuple(in_other_tokens[example] for example in examples if example in in_other_tokens)


def _holding(rows: Sequence[Example], token: str | None) -> list[Example]:
    return [row for row in rows if not token or token in row.source]


def _distinct(rows: Sequence[Example]) -> list[Example]:
    return list({row.source: row for row in rows}.values())


def _sample(rows: Sequence[Example], count: int) -> tuple[Example, ...]:
    return tuple(random.Random(0).sample(rows, min(count, len(rows))))
