"""Reading and writing one data file. Commands, Python and uploads all come through here."""

import csv
import io
import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import charset_normalizer

from agmodel.data.example import Example, Tokens, format_guidance, parse_guidance, tokenize
from agmodel.data.formats import COLUMNS, LineError, Row, parse_rows
from agmodel.errors import InputError

MAX_BYTES = 200 * 2**20


@dataclass(frozen=True)
class DataFile:
    examples: list[Example]
    dot_is_marker: bool
    notes: list[str]

    def summary(self) -> dict[str, Any]:
        return {
            "examples": len(self.examples),
            "guided": sum(example.guidance is not None for example in self.examples),
            "longest_source": max(len(example.source) for example in self.examples),
            "longest_target": max(len(example.target) for example in self.examples),
            "source_vocabulary": sorted({t for e in self.examples for t in e.source}),
            "target_vocabulary": sorted({t for e in self.examples for t in e.target}),
            "notes": self.notes,
        }


def read_file(path: Path, dot_is_marker: bool | None = None, limit: int = MAX_BYTES) -> DataFile:
    """Read a file. Only a training file decides `dot_is_marker` for itself."""
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path.name} is over the limit of {limit // 2**20} MB.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    readings = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf
    )
    # Tokens need not look like prose, so no reading is too messy, and valid UTF-8 always wins.
    decoded = max(readings, key=lambda match: "utf_8" in match.could_be_from_charset, default=None)
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(f"{path.name} is not text. Save it as tab-separated UTF-8 or as CSV.")
    notes = ["It is not UTF-8, so it is read as Windows-1252."] * (
        decoded.encoding == "cp1252" and not content.isascii()
    )
    try:
        rows = list(parse_rows(text, notes))
        if dot_is_marker is None:
            dot_is_marker = len({row.source.rsplit(maxsplit=1)[-1:] == ["."] for row in rows}) == 1
        examples = [_example(row, dot_is_marker) for row in rows]
    except LineError as error:
        raise InputError(f"{path.name}, {error}") from None
    if not examples:
        raise InputError(f"{path.name} holds no examples.")
    if _seems_counted_from_one(examples):
        notes.append("The guidance points to end markers but never to 0. Positions count from 0.")
    return DataFile(examples, dot_is_marker, [f"{path.name}: {note}" for note in notes])


def without_marker(source: Tokens, dot_is_marker: bool) -> Tokens:
    return source[:-1] if dot_is_marker and source[-1:] == (".",) else source


def as_tsv(examples: Iterable[Example]) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_cells, examples))
    return text.getvalue()


def as_json_lines(examples: Iterable[Example]) -> str:
    """The form in which no token can be mistaken for a header or a quote."""
    rows = (dict(zip(COLUMNS, _cells(example), strict=True)) for example in examples)
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _cells(example: Example) -> tuple[str, str, str]:
    return " ".join(example.source), " ".join(example.target), format_guidance(example.guidance)


def _example(row: Row, dot_is_marker: bool) -> Example:
    try:
        source, target = without_marker(tokenize(row.source), dot_is_marker), tokenize(row.target)
        if not source or not target:
            raise InputError(
                f"the {'target' if source else 'source'} is missing. A line is source, target and "
                "perhaps guidance, separated by tabs, commas or semicolons. A title needs a "
                "header row below it."
            )
        return Example(source, target, parse_guidance(row.guidance, len(source), len(target)))
    except InputError as error:
        raise LineError(row.line, error) from None


def _seems_counted_from_one(examples: list[Example]) -> bool:
    guided = [(len(e.source), e.guidance[:-1]) for e in examples if e.guidance]
    if any(0 in step for _, steps in guided for step in steps):
        return False
    return any(end in step for end, steps in guided for step in steps)
