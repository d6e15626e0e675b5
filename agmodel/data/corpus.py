"""A folder of data files, as splits."""

import hashlib
import os
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from agmodel.data.example import Example, Tokens
from agmodel.data.files import read_file
from agmodel.errors import InputError

SUFFIXES = (".tsv", ".csv", ".txt", ".jsonl")
NOT_DATA = ("readme", "license", "licence")
HELD_OUT_SHARE, HELD_OUT_MOST = 0.1, 1000


@dataclass(frozen=True)
class Corpus:
    splits: dict[str, list[Example]]  # train, validation, then the tests
    dot_is_marker: bool = True
    notes: list[str] = field(default_factory=list)
    name: str = ""  # the folder's
    fingerprint: str = ""  # of its files; runs that share it can be compared


def read_folder(folder: Path) -> Corpus:
    notes: list[str] = []
    paths = data_files(folder, notes)
    train = read_file(paths["train"])
    files = {"train": train} | {
        n: read_file(p, train.dot_is_marker) for n, p in paths.items() if n != "train"
    }
    notes += [note for file in files.values() for note in file.notes]
    splits = {"train": train.examples, "validation": []}
    splits |= {name: file.examples for name, file in files.items()}
    if not splits["validation"]:
        splits["train"], held = _hold_out(train.examples)
        splits["validation"] = held or splits["train"]
        notes.append(
            f"There is no validation file, so {len(held):,} training rows are held out for it."
            if held
            else "There is no validation file and no row to spare: the training rows serve as both."
        )
    return Corpus(splits, train.dot_is_marker, notes, folder.resolve().name, fingerprint(folder))


def fingerprint(folder: Path) -> str:
    digest = hashlib.sha256()
    for name, path in sorted(data_files(folder, []).items()):
        digest.update(os.fsencode(name) + path.read_bytes())
    return digest.hexdigest()[:6]


def data_files(folder: Path, notes: list[str]) -> dict[str, Path]:
    """The file of each split."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds train.tsv.")
    paths: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        stem = path.stem.lower()
        if not path.is_file() or stem.startswith((".", "~$", *NOT_DATA)):
            continue
        if path.suffix.lower() not in SUFFIXES:
            notes.append(f"{path.name} is not read: data files end in {', '.join(SUFFIXES)}.")
            continue
        name = stem if stem in ("train", "validation") else path.stem
        if name in paths:
            raise InputError(f"{paths[name].name} and {path.name} are one split. Keep one.")
        paths[name] = path
    if "train" not in paths:
        raise InputError(f"{folder} holds no train.tsv (or train.csv, .txt or .jsonl).")
    return paths


def _hold_out(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """Part the rows by source, leaving every token in training at least once."""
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
    return [e for e in examples if e.source not in held], [e for e in examples if e.source in held]


def _token_counts(examples: list[Example]) -> Counter[tuple[str, str]]:
    counts = Counter(("source", token) for example in examples for token in example.source)
    counts.update(("target", token) for example in examples for token in example.target)
    return counts
