"""Reading and writing one data file. Commands, Python and uploads all come through here."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import charset_normalizer

from agmodel.config.reading import PLAIN, Reading
from agmodel.data.columns import Row, table_rows
from agmodel.data.example import Example, format_guidance, parse_guidance
from agmodel.data.formats import LineError, parse_table
from agmodel.data.tokenizer import NO_BREAK_SPACE, Tokenizer
from agmodel.errors import InputError
from agmodel.links import END

MAX_BYTES = 200 * 2**20
SHOWN = 40  # tokens or links of a row that is described


@dataclass(frozen=True)
class DataFile:
    examples: list[Example]
    tokenizer: Tokenizer
    notes: list[str]
    guidance_cells: list[str]  # as written, since an example does not keep possible links apart

    def summary(self) -> dict[str, Any]:
        return {
            "examples": len(self.examples),
            "guided": sum(example.guidance is not None for example in self.examples),
            "longest_source": max(len(example.source) for example in self.examples),
            "longest_target": max(len(example.target) for example in self.examples),
            "source_vocabulary": sorted({t for e in self.examples for t in e.source}),
            "target_vocabulary": sorted({t for e in self.examples for t in e.target}),
            "first_row": describe_row(self.examples[0]),
            "notes": self.notes,
        }


def read_file(path: Path, reading: Reading = PLAIN, tokenizer: Tokenizer | None = None) -> DataFile:
    """Read a file. Only a training file decides the tokenizer; any other is given it."""
    notes: list[str] = []
    try:
        table = parse_table(read_text(path, notes), reading, notes)
        rows = table_rows(table, reading, notes)
        splitter = tokenizer or _tokenizer_for(rows, reading)
        examples = [example_of(row, splitter) for row in rows]
    except LineError as error:
        raise InputError(f"{path.name}, {error}") from None
    if not examples:
        raise InputError(f"{path.name} holds no examples.")
    if splitter.has_features and not any(row.features for row in rows):
        raise InputError(f"{path.name} has no features. Check --features-column.")
    if reading.guidance_column and not tokenizer and not any(row.guidance for row in rows):
        raise InputError(f"{path.name} has no guidance in column {reading.guidance_column!r}.")
    notes += _doubts(examples, splitter)
    return DataFile(
        examples,
        splitter,
        [f"{path.name}: {note}" for note in notes],
        [row.guidance for row in rows],
    )


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is over the limit of {MAX_BYTES // 2**20} MB.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def describe_row(example: Example) -> str:
    """A row as it was read, for the misreadings that only a person can see."""
    source, target = ([*map(_visible, side)] for side in (example.source, example.target))
    steps = zip(target, example.guidance or (), strict=False)
    links = [f"{[*source, END][p]} → {token}" for token, linked in steps for p in linked]
    described = f"source: {_listed(source, ' ')}  |  target: {_listed(target, ' ')}"
    return f"{described}  |  links: {_listed(links, ', ')}" if links else described


def as_tsv(examples: Iterable[Example]) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_cells, examples))
    return text.getvalue()


def _cells(example: Example) -> tuple[str, str, str]:
    return " ".join(example.source), " ".join(example.target), format_guidance(example.guidance)


def read_text(path: Path, notes: list[str]) -> str:
    content = read_bytes(path)
    matches = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf
    )
    # Tokens need not look like prose, so no reading is too messy, and valid UTF-8 always wins.
    decoded = max(matches, key=lambda match: "utf_8" in match.could_be_from_charset, default=None)
    if decoded is None:
        raise InputError(f"{path.name} is not text. Save it as tab-separated UTF-8 or as CSV.")
    if decoded.encoding == "cp1252" and not content.isascii():
        notes.append("It is not UTF-8, so it is read as Windows-1252.")
    return str(decoded)


def _tokenizer_for(rows: list[Row], reading: Reading) -> Tokenizer:
    return Tokenizer(
        source_tokens=reading.splitting("source"),
        target_tokens=reading.splitting("target"),
        has_features=reading.features_column is not None,
        features_separator=reading.features_separator,
        dot_is_marker=len({row.source.rsplit(maxsplit=1)[-1:] == ["."] for row in rows}) == 1,
    )


def example_of(row: Row, tokenizer: Tokenizer, needs_target: bool = True) -> Example:
    try:
        source, target = tokenizer.source(row.source, row.features), tokenizer.target(row.target)
        has_source = not all(map(tokenizer.is_feature, source))
        if not has_source or (needs_target and not target):
            raise InputError(
                f"the {'target' if has_source else 'source'} is missing. A line is source, target "
                "and perhaps guidance, separated by tabs, commas or semicolons. A title needs a "
                "header row below it."
            )
        return Example(source, target, parse_guidance(row.guidance, len(source), len(target)))
    except InputError as error:
        raise LineError(row.line, f"{error}{_likely_cause(row, tokenizer)}") from None


def _likely_cause(row: Row, tokenizer: Tokenizer) -> str:
    has_letters = re.search(r"[^\W\d_p]", row.guidance)  # but for the p of a possible link
    if has_letters and not tokenizer.has_features:
        return (
            " If that column holds features, say so, as for a SIGMORPHON file: "
            "--features-column 3 --tokens characters."
        )
    if row.guidance and NO_BREAK_SPACE.search(row.source + row.target):
        return " The line holds a no-break space, which does not split a word."
    return ""


def _doubts(examples: list[Example], tokenizer: Tokenizer) -> Iterator[str]:
    """Notes on what fits the rules, yet may not be what was meant."""
    guided = [(len(e.source), e.guidance[:-1]) for e in examples if e.guidance]
    if guided and not any(0 in step for _, steps in guided for step in steps):
        reaches_end = any(end in step for end, steps in guided for step in steps)
        if reaches_end or not any(steps[0] for _, steps in guided):
            yield "The guidance never uses 0, as if counted from 1. Positions count from 0."
    if guided and tokenizer.has_features:
        yield "The features come first in a source, so the guidance's positions count them too."
    single = sum(len(example.target) == 1 for example in examples) > len(examples) / 2
    if single and tokenizer.has_features and tokenizer.target_tokens == "words":
        yield "Most targets are one word. To have them spelled, give --tokens characters."
    tokens = {token for example in examples for token in example.source + example.target}
    if joined := min(filter(NO_BREAK_SPACE.search, tokens), default=None):
        yield f"A no-break space is not read as a space, as in the token {_visible(joined)}."


def _visible(token: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in token).replace(" ", "␣")


def _listed(items: list[str], between: str) -> str:
    return between.join(items[:SHOWN] + ["…"] * (len(items) > SHOWN))
