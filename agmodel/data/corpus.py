"""The examples that a data set's files hold together, split by split."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from agmodel.config.reading import DEFAULT_OPTIONS, ReadOptions
from agmodel.data.example import Example, Tokens
from agmodel.data.files import read_file
from agmodel.data.splits import DataFiles
from agmodel.data.tokenizer import Tokenizer
from agmodel.errors import InputError

HELD_OUT_SHARE = 0.1
HELD_OUT_MOST = 1000


@dataclass(frozen=True)
class Corpus:
    """A data set's examples, with the tokenizer that made them."""

    splits: dict[str, list[Example]]  # train, validation, then the tests
    tokenizer: Tokenizer = field(default_factory=Tokenizer)
    notes: list[str] = field(default_factory=list)
    name: str = ""
    fingerprint: str = ""  # of its files; runs that share it can be compared
    groups: dict[str, list[str]] = field(default_factory=dict)  # of the held-out files' rows


def read_corpus(
    files: DataFiles, options: ReadOptions = DEFAULT_OPTIONS, dot_is_marker: bool = False
) -> Corpus:
    """Read every file. Without a validation file, hold out some training rows for it."""
    paths = files.paths
    train = read_file(paths.pop("train"), options, dot_is_marker=dot_is_marker)
    notes = [*files.notes, *train.notes]
    splits = {"train": train.examples, "validation": []}
    groups = {}
    for split, path in paths.items():
        file = read_file(path, options, train.tokenizer)
        notes += file.notes
        splits[split] = file.examples
        if file.groups:
            groups[split] = file.groups
    if not splits["validation"]:
        splits["train"], held = _hold_out(train.examples)
        splits["validation"] = held or splits["train"]
        notes.append(
            f"There is no validation file, so {len(held):,} training rows are held out for it."
            if held
            else "There is no validation file and no row to spare: the training rows serve as both."
        )
    if options.group_column and not (groups or train.groups):
        raise InputError(f"No file has groups in column {options.group_column}.")
    return Corpus(splits, train.tokenizer, notes, files.name, files.fingerprint(options), groups)


def _hold_out(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """Return the rows to keep for training, and those to hold out for validation.

    Rows that share a source stay together, and every token stays in training at least once.
    """
    by_source: dict[Tokens, list[Example]] = defaultdict(list)
    for example in examples:
        by_source[example.source].append(example)
    remaining = _token_counts(examples)
    wanted = min(max(1, round(len(by_source) * HELD_OUT_SHARE)), HELD_OUT_MOST)
    held: set[Tokens] = set()
    for source in random.Random(0).sample(list(by_source), len(by_source)):
        counts = _token_counts(by_source[source])
        if all(remaining[token] > count for token, count in counts.items()):
            remaining.subtract(counts)
            held.add(source)
            if len(held) == wanted:
                break
    kept = [example for example in examples if example.source not in held]
    return kept, [example for example in examples if example.source in held]


def _token_counts(examples: list[Example]) -> Counter[tuple[str, str]]:
    counts = Counter(("source", token) for example in examples for token in example.source)
    counts.update(("target", token) for example in examples for token in example.target)
    return counts
