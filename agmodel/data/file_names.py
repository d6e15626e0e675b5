"""From the names that a user gives to the files and splits that they stand for."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePath

from agmodel.config.reading import ReadOptions

LINKS_SUFFIX = "align"
TABLE_SUFFIXES = (".tsv", ".csv", ".jsonl", ".parquet")  # never one side of parallel files
NAME_SEPARATOR = re.compile(r"([-_.])")


def files_of(path: Path, options: ReadOptions) -> list[Path]:
    """Return the file alone, or the parallel files that it is one of: sources, targets, any links.

    Those are found from NAME.src, from NAME, and from names like OpenNMT's src-train.txt.
    """
    sources = path if path.is_file() else Path(f"{path}.{options.source_suffix}")
    targets = _other_side(sources, options.source_suffix, options.target_suffix)
    if not (targets and sources.is_file()):
        return [path]
    links = _other_side(sources, options.source_suffix, LINKS_SUFFIX)
    return [sources, targets, links] if links else [sources, targets]


def name_without_side(path: Path, side: str) -> str:
    """Return the stem without the part that names a side, so src-train.txt gives train."""
    return re.sub(rf"^{side}[-_.]|[-_.]{side}(?=[-_.]|$)", "", path.stem, count=1)


def split_names(paths: Sequence[PurePath]) -> list[str]:
    """Name each test by its stem, or whole where stems are alike, like deu.dev and deu.tst."""
    stems = Counter(path.stem.lower() for path in paths)
    return [path.stem if stems[path.stem.lower()] == 1 else path.name for path in paths]


def _other_side(path: Path, side: str, other: str) -> Path | None:
    """Return the file whose name has `other` where this one's has `side`, if there is one."""
    candidates = []
    if path.suffix == f".{side}":
        candidates.append(path.with_suffix(f".{other}"))
    elif path.suffix.lower() not in TABLE_SUFFIXES:
        parts = NAME_SEPARATOR.split(path.name)
        for place, part in enumerate(parts):
            if part == side:
                name = "".join([*parts[:place], other, *parts[place + 1 :]])
                candidates.append(path.with_name(name))
    return next(filter(Path.is_file, candidates), None)
