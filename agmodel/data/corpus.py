"""Which file is which split, and the examples that they hold together."""

import hashlib
import os
import random
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from agmodel import manifest
from agmodel.config.reading import PLAIN, Reading
from agmodel.data.example import Example, Tokens
from agmodel.data.file_names import LINKS_SUFFIX, files_of
from agmodel.data.files import read_file
from agmodel.data.loading import read_bytes
from agmodel.data.tokenizer import Tokenizer
from agmodel.errors import InputError
from agmodel.paths import expanded

SUFFIXES = (".tsv", ".csv", ".txt", ".jsonl")
NOT_DATA = ("readme", "license", "licence")
NOT_TESTS = ("train", "validation")
MAX_SPLITS = 100
HELD_OUT_SHARE, HELD_OUT_MOST = 0.1, 1000

Place = str | Path


@dataclass(frozen=True)
class DataFiles:
    name: str  # the folder's, or the training file's stem
    splits: tuple[tuple[str, Path], ...]  # train, perhaps validation, then the tests
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        data: Place | None = None,
        train_file: Place | None = None,
        validation_file: Place | None = None,
        test_file: Place | Iterable[Place] | None = (),
    ) -> "DataFiles | None":
        """The files of a folder, or files that are named one by one. None if there is neither."""
        tests = [test_file] if isinstance(test_file, str | os.PathLike) else list(test_file or ())
        notes: list[str] = []
        if data and (train_file or validation_file or tests):
            raise InputError("Give a folder with --data or files with --train-file, not both.")
        if data:
            name, paths = expanded(data).resolve().name, _folder_files(expanded(data), notes)
        elif train_file:
            name, paths = Path(train_file).stem, _named_files(train_file, validation_file, tests)
        elif validation_file or tests:
            raise InputError("A validation or test file needs a training file: give --train-file.")
        else:
            return None
        if len({*paths, *NOT_TESTS}) > MAX_SPLITS:
            raise InputError(f"{name} has over {MAX_SPLITS} splits, which is the limit.")
        order = [split for split in dict.fromkeys([*NOT_TESTS, *paths]) if split in paths]
        return cls(name, tuple((split, paths[split].absolute()) for split in order), tuple(notes))

    @property
    def paths(self) -> dict[str, Path]:
        return dict(self.splits)

    def fingerprint(self, reading: Reading = PLAIN) -> str:
        """A file that is missing is left for the reader to report."""
        digest = hashlib.sha256()
        for split, path in sorted(self.splits):
            found = filter(Path.exists, files_of(path, reading))
            digest.update(os.fsencode(split) + b"".join(map(read_bytes, found)))
        return digest.hexdigest()[:6]


@dataclass(frozen=True)
class Corpus:
    splits: dict[str, list[Example]]  # train, validation, then the tests
    tokenizer: Tokenizer = field(default_factory=Tokenizer)
    notes: list[str] = field(default_factory=list)
    name: str = ""
    fingerprint: str = ""  # of its files; runs that share it can be compared
    groups: dict[str, list[str]] = field(default_factory=dict)  # of the held-out files' rows


def read_corpus(files: DataFiles, reading: Reading = PLAIN, dot_is_marker: bool = False) -> Corpus:
    paths = files.paths
    train = read_file(paths.pop("train"), reading, dot_is_marker=dot_is_marker)
    others = {split: read_file(path, reading, train.tokenizer) for split, path in paths.items()}
    notes = [*files.notes, *(note for file in (train, *others.values()) for note in file.notes)]
    splits = {"train": train.examples, "validation": []}
    splits |= {split: file.examples for split, file in others.items()}
    if not splits["validation"]:
        splits["train"], held = _hold_out(train.examples)
        splits["validation"] = held or splits["train"]
        notes.append(
            f"There is no validation file, so {len(held):,} training rows are held out for it."
            if held
            else "There is no validation file and no row to spare: the training rows serve as both."
        )
    groups = {split: file.groups for split, file in others.items() if file.groups}
    if reading.group_column and not (groups or train.groups):
        raise InputError(f"No file has groups in column {reading.group_column}.")
    return Corpus(splits, train.tokenizer, notes, files.name, files.fingerprint(reading), groups)


def _folder_files(folder: Path, notes: list[str]) -> dict[str, Path]:
    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder. Give the folder that holds train.tsv, or name a file "
            "with --train-file."
        )
    skipped = (".", "~$", *NOT_DATA)
    found = [
        p
        for p in sorted(folder.iterdir())
        if p.is_file() and not p.name.lower().startswith(skipped)
    ]
    reports = manifest.listed_files(folder)  # of a comparison that was given it as --out too
    found = [path for path in found if path not in reports]
    of_train = {path.suffix.lower() for path in found if path.stem.lower() == "train"}
    is_text = not of_train.isdisjoint(SUFFIXES)
    suffixes = SUFFIXES if is_text else (*SUFFIXES, ".parquet")
    sides = set() if is_text else of_train - {".parquet", f".{LINKS_SUFFIX}"}
    parallel = Counter(path.stem for path in found if path.suffix.lower() in sides)
    paths: dict[str, Path] = {}
    for path in found:
        stem = path.stem
        if parallel[stem] > 1:
            path = folder / stem  # the reading says which suffix is the source's
        elif path.suffix.lower() not in suffixes:
            notes.append(f"{path.name} is not read: data files end in {', '.join(suffixes)}.")
            continue
        name = stem.lower() if stem.lower() in NOT_TESTS else stem
        if paths.setdefault(name, path) != path:
            raise InputError(f"{paths[name].name} and {path.name} are one split. Keep one.")
    if "train" not in paths:
        raise InputError(
            f"{folder} holds no train.tsv (or train.csv, .txt, .jsonl or .parquet, or train.src "
            "with train.tgt). A file of another name is given with --train-file."
        )
    return paths


def _named_files(train: Place, validation: Place | None, tests: list[Place]) -> dict[str, Path]:
    paths = {"train": expanded(train)}
    if validation:
        paths["validation"] = expanded(validation)
    for path in map(expanded, tests):
        # A run keeps a file for each split, and some file systems do not tell cases apart.
        if path.stem.lower() in {*NOT_TESTS, *map(str.lower, paths)}:
            raise InputError(
                f"A test is named after its file, so {path} would be '{path.stem}', which is "
                "the name of another split. Rename the file."
            )
        paths[path.stem] = path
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
