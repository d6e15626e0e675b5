"""Reading and writing one data file. Commands, Python and uploads all come through here."""

import csv
import io
from collections.abc import Container, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agmodel.config.reading import PLAIN, Reading, Splitting
from agmodel.data import advice
from agmodel.data.columns import Row, fitted, overrules, table_rows
from agmodel.data.example import Example, format_guidance, parse_guidance
from agmodel.data.file_names import files_of
from agmodel.data.formats import LineError, Lines, Table, filled_lines, parse_table
from agmodel.data.loading import decode, is_parquet, parallel_table, parquet_table, read_bytes
from agmodel.data.punctuation import Spacing
from agmodel.data.spelling import Spelling
from agmodel.data.tokenizer import Tokenizer, escaped
from agmodel.data.word_links import with_token_links
from agmodel.errors import InputError
from agmodel.links import END

SHOWN = 40  # tokens or links of a row that is described


@dataclass(frozen=True)
class DataFile:
    examples: list[Example]
    tokenizer: Tokenizer
    notes: list[str]
    rows: list[Row]  # as written, since an example keeps neither its line nor possible links
    line_count: int

    @property
    def groups(self) -> list[str]:
        """Each row's label, unless no row has one."""
        labels = [" ".join(row.group.split()) for row in self.rows]
        return labels if any(labels) else []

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


def read_file(
    path: Path,
    reading: Reading = PLAIN,
    tokenizer: Tokenizer | None = None,
    given: Container[str] = (),  # the settings chosen for this very file, which no header overrides
    gaps: bool = False,  # pass over rows that lack a source or a target
    dot_is_marker: bool = False,  # known from the task, whatever the rows look like
) -> DataFile:
    """Read a file. Only a training file decides the tokenizer; any other is given it."""
    notes: list[str] = []
    lines: Lines = []
    try:
        if len(paths := files_of(path, reading)) > 1:
            table, line_count = parallel_table(paths, reading, notes)
        elif is_parquet(content := read_bytes(path)):
            table = parquet_table(content, path)
            line_count = len(table.records)
        else:
            text = decode(content, path, reading, notes)
            lines, line_count = filled_lines(text.lines), len(text.lines)
            table = parse_table(lines, reading, notes)
        if tokenizer and tuple(table.header) != tokenizer.overruled:
            reading = fitted(reading, table.header, given)
        rows = table_rows(table, reading, notes)
        rows = _without_gaps(rows, table, notes) if gaps else rows
        if tokenizer:
            splitter = for_rows(tokenizer, rows)
        else:
            splitter = _tokenizer_for(rows, reading, table.header, dot_is_marker)
        rows = with_token_links(rows, splitter, notes)
        examples = [example_of(row, splitter) for row in rows]
        if not (tokenizer or table.header or reading.columns):
            advice.check_not_counts(rows, examples)
    except LineError as error:
        raise InputError(f"{path.name}, {advice.without_columns(lines) or error}") from None
    if not examples:
        raise InputError(f"{path.name} holds no examples.")
    if splitter.has_features and not any(row.features for row in rows):
        raise InputError(f"{path.name} has no features. Check --features-column.")
    if reading.guidance_column and not tokenizer and not any(row.guidance for row in rows):
        raise InputError(f"{path.name} has no guidance in column {reading.guidance_column!r}.")
    if "group_column" in given and not any(row.group for row in rows):
        raise InputError(f"{path.name} has no groups in column {reading.group_column}.")
    notes += advice.doubts(examples, splitter)
    notes += () if tokenizer else advice.unspelled(examples, splitter)
    return DataFile(examples, splitter, [f"{path.name}: {n}" for n in notes], rows, line_count)


def describe_row(example: Example) -> str:
    """A row as it was read, for the misreadings that only a person can see."""
    source, target = ([*map(escaped, side)] for side in (example.source, example.target))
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


def example_of(row: Row, tokenizer: Tokenizer, needs_target: bool = True) -> Example:
    try:
        source, target = tokenizer.source(row.source, row.features), tokenizer.target(row.target)
    except InputError as error:
        raise LineError(row.line, error) from None
    has_source = not all(map(tokenizer.is_feature, source))
    if not has_source or (needs_target and not target):
        raise LineError(
            row.line,
            f"the {'target' if has_source else 'source'} is missing. A line is source, target and "
            "perhaps guidance, separated by tabs, commas or semicolons. A title needs a header "
            "row below it.",
        )
    try:
        return Example(source, target, parse_guidance(row.guidance, len(source), len(target)))
    except InputError as error:
        raise LineError(row.line, f"{error}{advice.likely_cause(row, tokenizer)}") from None


def for_rows(tokenizer: Tokenizer, rows: list[Row]) -> Tokenizer:
    """If training left open what a final dot is, these rows say."""
    if tokenizer.dot_is_marker is None and _stop_at_a_dot(rows, tokenizer):
        return tokenizer.model_copy(update={"dot_is_marker": True})
    return tokenizer


def _tokenizer_for(rows: list[Row], reading: Reading, header: list[str], marked: bool) -> Tokenizer:
    tokenizer = Tokenizer(
        source_tokens=reading.splitting("source"),
        target_tokens=reading.splitting("target"),
        lowercase=reading.lowercase,
        source_spacing=_spacing([row.source for row in rows], reading.splitting("source")),
        target_spacing=_spacing([row.target for row in rows], reading.splitting("target")),
        has_features=reading.features_column is not None,
        features_separator=reading.features_separator,
        dot_is_marker=False,
        spelling=Spelling.of([row.target for row in rows]),
        overruled=tuple(header) if overrules(reading, header) else (),
    )
    if marked or _stop_at_a_dot(rows, tokenizer):
        return tokenizer.model_copy(update={"dot_is_marker": True})
    has_dots = any(_ends_in_dot(row.source) for row in rows)
    return tokenizer if has_dots else tokenizer.model_copy(update={"dot_is_marker": None})


def _spacing(texts: list[str], splitting: Splitting) -> Spacing:
    return Spacing.of(texts if splitting == "text" else [])


def _stop_at_a_dot(rows: list[Row], tokenizer: Tokenizer) -> bool:
    """In the authors' files, the dot that ends every source is there for the stop step alone."""
    if tokenizer.source_tokens != "words":
        return False
    if not all(_ends_in_dot(row.source) and not _ends_in_dot(row.target) for row in rows):
        return False
    guided = (example_of(row, tokenizer, needs_target=False) for row in rows if row.guidance)
    return any(e.guidance and e.guidance[-1] == (len(e.source) - 1,) for e in guided)


def _ends_in_dot(text: str) -> bool:
    return text.rsplit(maxsplit=1)[-1:] == ["."]


def _without_gaps(rows: list[Row], table: Table, notes: list[str]) -> list[Row]:
    """A line without a comma is no gap, but a sign that commas do not part the columns."""
    gaps = {
        row.line
        for row, (_, cells) in zip(rows, table.records, strict=True)
        if not (row.source and row.target) and (len(cells) > 1 or table.delimiter == "\t")
    }
    if gaps:
        notes.append(
            f"Lines that lack a source or a target, and are left blank: {len(gaps):,}. The first "
            f"is line {min(gaps)}."
        )
    return [row for row in rows if row.line not in gaps]


def _listed(items: list[str], between: str) -> str:
    return between.join(items[:SHOWN] + (["…"] if len(items) > SHOWN else []))
