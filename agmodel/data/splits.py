"""Which file is which split: training, validation or a test."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from agmodel import manifest
from agmodel.config.reading import DEFAULT_OPTIONS, ReadOptions
from agmodel.data.file_names import LINKS_SUFFIX, files_of, name_without_side, split_names
from agmodel.data.reader.text import read_bytes
from agmodel.errors import InputError
from agmodel.paths import expanded

TEXT_SUFFIXES = (".tsv", ".csv", ".txt", ".jsonl")
NOT_DATA = ("readme", "license", "licence")
NOT_TESTS = ("train", "validation")
VALIDATION_NAMES = ("validation", "valid", "val", "dev")  # the first that a folder has counts
MAX_SPLITS = 100

PathName = str | Path


@dataclass(frozen=True)
class DataFiles:
    """The files of one data set."""

    name: str  # the folder's, or the training file's stem
    splits: tuple[tuple[str, Path], ...]  # train, perhaps validation, then the tests
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        data: PathName | None = None,
        train_file: PathName | None = None,
        validation_file: PathName | None = None,
        test_file: PathName | Iterable[PathName] | None = (),
    ) -> "DataFiles | None":
        """Return a folder's files, or files that are named one by one, or None for neither."""
        tests = [test_file] if isinstance(test_file, str | os.PathLike) else list(test_file or ())
        notes: list[str] = []
        if data and (train_file or validation_file or tests):
            raise InputError("Give a folder with --data or files with --train-file, not both.")
        if data:
            name = expanded(data).resolve().name
            paths = _folder_splits(expanded(data), notes)
        elif train_file:
            name = Path(train_file).stem
            paths = _named_splits(train_file, validation_file, tests)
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

    def fingerprint(self, options: ReadOptions = DEFAULT_OPTIONS) -> str:
        """Return a short hash of the files. A missing one is left for the reader to report."""
        digest = hashlib.sha256()
        for split, path in sorted(self.splits):
            found = filter(Path.exists, files_of(path, options))
            digest.update(os.fsencode(split) + b"".join(map(read_bytes, found)))
        return digest.hexdigest()[:6]


def _named_splits(
    train: PathName, validation: PathName | None, tests: list[PathName]
) -> dict[str, Path]:
    """Return the named files by split. A test is called after its file."""
    paths = {"train": expanded(train)}
    if validation:
        paths["validation"] = expanded(validation)
    test_paths = list(map(expanded, tests))
    for name, path in zip(split_names(test_paths), test_paths, strict=True):
        # A run keeps a file for each split, and some file systems do not tell cases apart.
        if name.lower() in {*NOT_TESTS, *map(str.lower, paths)}:
            raise InputError(
                f"A test is named after its file, so {path} would be '{name}', which is "
                "the name of another split. Rename the file."
            )
        paths[name] = path
    return paths


def _folder_splits(folder: Path, notes: list[str]) -> dict[str, Path]:
    """Return a folder's data files by split. Those that are passed over are added to `notes`."""
    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder. Give the folder that holds train.tsv, or name a file "
            "with --train-file."
        )
    paths: dict[str, Path] = {}
    for stem, path in _data_files(folder, notes):
        name = stem.lower() if stem.lower() in NOT_TESTS else stem
        if paths.setdefault(name, path) != path:
            raise InputError(f"{paths[name].name} and {path.name} are one split. Keep one.")
    if "train" not in paths:
        raise InputError(
            f"{folder} holds no train.tsv (or train.csv, .txt, .jsonl or .parquet, or train.src "
            "with train.tgt). A file of another name is given with --train-file."
        )
    by_lower_case = {name.lower(): name for name in paths}
    for name in VALIDATION_NAMES:
        if name in by_lower_case:
            paths["validation"] = paths.pop(by_lower_case[name])
            break
    return paths


def _data_files(folder: Path, notes: list[str]) -> list[tuple[str, Path]]:
    """Return the folder's data files, each with the stem that names its split."""
    reports = manifest.listed_files(folder)  # of a comparison that was given it as --out too
    found = [
        path for path in sorted(folder.iterdir()) if _may_be_data(path) and path not in reports
    ]
    of_train = {path.suffix.lower() for path in found if path.stem.lower() == "train"}
    is_text = not of_train.isdisjoint(TEXT_SUFFIXES)
    suffixes = TEXT_SUFFIXES if is_text else (*TEXT_SUFFIXES, ".parquet")
    side_suffixes = set() if is_text else of_train - {".parquet", f".{LINKS_SUFFIX}"}
    sides_by_stem = Counter(path.stem for path in found if path.suffix.lower() in side_suffixes)
    other_sides = {side: path for path in found for side in files_of(path, DEFAULT_OPTIONS)[1:]}

    named = []
    for path in found:
        if sides_by_stem[path.stem] > 1:  # the options say which suffix is the source's
            named.append((path.stem, folder / path.stem))
        elif path.suffix.lower() not in suffixes:
            notes.append(f"{path.name} is not read: data files end in {', '.join(suffixes)}.")
        elif path in other_sides.values():  # such as src-train.txt
            named.append((name_without_side(path, DEFAULT_OPTIONS.source_suffix), path))
        elif path not in other_sides:
            named.append((path.stem, path))
    return named


def _may_be_data(path: Path) -> bool:
    return path.is_file() and not path.name.lower().startswith((".", "~$", *NOT_DATA))
