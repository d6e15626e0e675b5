"""A file of examples to train or test on: a table's rows, split into tokens."""

import csv
import io
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agmodel.config.reading import DEFAULT_OPTIONS, ReadOptions, Splitting
from agmodel.data import advice
from agmodel.data.columns import (
    Places,
    RowText,
    column_places,
    fitted_to_header,
    overrules,
    table_rows,
)
from agmodel.data.example import Example, format_guidance, parse_guidance
from agmodel.data.punctuation import Spacing
from agmodel.data.reader import read_table
from agmodel.data.reader.table import Table
from agmodel.data.spelling import Spelling
from agmodel.data.tokenizer import Tokenizer, printable
from agmodel.data.word_links import with_token_links
from agmodel.errors import InputError
from agmodel.links import END
from agmodel.messages import Message, Setting

SHOWN = 40  # tokens or links of a row that is described
ROW_SHAPE = (
    "A line is source, target and perhaps guidance, separated by tabs, commas or semicolons. "
    "A title needs a header row below it."
)


@dataclass(frozen=True)
class DataFile:
    """A file's examples, with what they were read from."""

    examples: list[Example]
    tokenizer: Tokenizer
    rows: list[RowText]  # as written, since an example keeps neither its line nor possible links
    table: Table
    places: Places

    @property
    def notes(self) -> list[Message]:
        return self.table.notes

    @property
    def line_count(self) -> int:
        return len(self.table.lines)

    @property
    def groups(self) -> list[str]:
        """Each row's label, unless no row has one."""
        labels = [" ".join(row.group.split()) for row in self.rows]
        return labels if any(labels) else []

    def summary(self) -> dict[str, Any]:
        """Return what `agmodel check` reports."""
        sources = [example.source for example in self.examples]
        targets = [example.target for example in self.examples]
        return {
            "examples": len(self.examples),
            "guided": sum(example.guidance is not None for example in self.examples),
            "longest_source": max(map(len, sources)),
            "longest_target": max(map(len, targets)),
            "source_vocabulary": sorted(set().union(*sources)),
            "target_vocabulary": sorted(set().union(*targets)),
            "first_row": describe_row(self.examples[0]),
            "notes": self.notes,
        }


def read_file(
    path: Path,
    options: ReadOptions = DEFAULT_OPTIONS,
    tokenizer: Tokenizer | None = None,
    overrides: Container[str] = (),
    *,
    gaps: bool = False,
    empty_answers: bool = False,
    dot_is_marker: bool = False,
) -> DataFile:
    """Read a file of sources and targets.

    Args:
        path: The file, or one of several parallel files.
        options: How to read it.
        tokenizer: That of the training file. Without one, this file decides it.
        overrides: The options that were chosen for this very file, which no header overrides.
        gaps: Pass over rows that lack a source or a target.
        empty_answers: Take an empty target cell for the right answer, as a test may.
        dot_is_marker: A final dot is known to be the end marker, whatever the rows look like.
    """
    table = read_table(path, options, with_parallel=True)
    advice.check_has_columns(table)
    if tokenizer:
        options = fitted_to_run(options, table, tokenizer, overrides)
    advice.check_first_row(table, options)
    rows = table_rows(table, options)
    if gaps:
        rows = _without_gaps(table, rows)
    rows = _with_targets(table, rows, options, empty_answers)

    is_training_file = tokenizer is None
    if tokenizer is None:
        tokenizer = _new_tokenizer(rows, options, table.header, dot_is_marker)
    else:
        tokenizer = with_dot_settled(tokenizer, rows)
    rows, examples = tokenized(table, rows, tokenizer)
    table.settle_bad_rows(options.skip_bad_rows)
    if not examples:
        raise InputError(f"{path.name} holds no examples.")

    if is_training_file and not (table.header or options.columns):
        advice.check_not_counts(table, rows, examples)
    if tokenizer.has_features and not any(row.features for row in rows):
        raise InputError(f"{path.name} has no features. Check ", Setting("features_column"), ".")
    if is_training_file and options.guidance_column and not any(row.guidance for row in rows):
        raise InputError(f"{path.name} has no guidance in column {options.guidance_column!r}.")
    if "group_column" in overrides and not any(row.group for row in rows):
        raise InputError(f"{path.name} has no groups in column {options.group_column}.")
    advice.note_likely_mistakes(table, examples, tokenizer)
    if is_training_file:
        advice.note_unspelled(table, examples, tokenizer)
    return DataFile(examples, tokenizer, rows, table, column_places(table, options))


def fitted_to_run(
    options: ReadOptions, table: Table, tokenizer: Tokenizer, overrides: Container[str]
) -> ReadOptions:
    """Return a run's options for a later file, with the columns that this file's header names.

    If training chose its columns against this very header, the run's columns stay.
    """
    if tuple(table.header) == tokenizer.overruled:
        return options
    return fitted_to_header(options, table.header, overrides)


def tokenized(
    table: Table, rows: list[RowText], tokenizer: Tokenizer
) -> tuple[list[RowText], list[Example]]:
    """Return the rows that make examples, and those examples. The table rejects the others."""
    kept, examples = [], []
    for row in with_token_links(table, rows, tokenizer):
        try:
            examples.append(_example(row, tokenizer, table))
            kept.append(row)
        except InputError as error:
            table.reject(row.line, error.message)
    return kept, examples


def with_dot_settled(tokenizer: Tokenizer, rows: list[RowText]) -> Tokenizer:
    """Return the tokenizer, set to read a final dot as the end marker if these rows use it so.

    That happens only if the training file left the question open.
    """
    if tokenizer.dot_is_marker is None and _stop_at_a_dot(rows, tokenizer):
        return tokenizer.model_copy(update={"dot_is_marker": True})
    return tokenizer


def describe_row(example: Example) -> str:
    """Show a row as it was read, for the misreadings that only a person can see."""
    source = list(map(printable, example.source))
    target = list(map(printable, example.target))
    described = f"source: {first_few(source)}  |  target: {first_few(target)}"
    links = []
    for token, positions in zip(target, example.guidance or (), strict=False):
        links += [f"{[*source, END][position]} → {token}" for position in positions]
    return f"{described}  |  links: {first_few(links, ', ')}" if links else described


def first_few(items: list[str], between: str = " ") -> str:
    """Join the first items, with an ellipsis if there are more."""
    return between.join(items if len(items) <= SHOWN else [*items[:SHOWN], "…"])


def as_tsv(examples: Iterable[Example]) -> str:
    """Return the examples as the text of a tab-separated file."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for source, target, guidance in examples:
        writer.writerow([" ".join(source), " ".join(target), format_guidance(guidance)])
    return text.getvalue()


def _example(row: RowText, tokenizer: Tokenizer, table: Table) -> Example:
    source = tokenizer.source(row.source, row.features)
    target = tokenizer.target(row.target)
    if all(map(tokenizer.is_feature, source)):
        raise InputError(_missing_cell_message("source", table))
    try:
        return Example(source, target, parse_guidance(row.guidance, len(source), len(target)))
    except InputError as error:
        raise InputError(error.message, advice.likely_cause(row, tokenizer, table)) from None


def _missing_cell_message(role: str, table: Table) -> str:
    """Return why a row without its source or target is rejected."""
    if table.delimiter and not table.header:
        return f"the {role} is missing. {ROW_SHAPE}"
    return f"the {role} is missing."


def _with_targets(
    table: Table, rows: list[RowText], options: ReadOptions, empty_answers: bool
) -> list[RowText]:
    """Return the rows that have a target. The table rejects the others."""
    empty = {row.line for row in rows if not row.target.strip()}
    # If most are empty the answers are withheld, and without its cell a row has lost its tab.
    if empty and empty_answers and len(empty) <= len(rows) / 2:
        place = column_places(table, options)["target"]
        with_cell = {
            line for line, cells in table.records if place < len(cells) and cells[place] in ("", [])
        }
        if answered := empty & with_cell:
            table.note(f"Rows whose right answer is empty: {len(answered):,}.")
        empty -= with_cell
    for line in empty:
        table.reject(line, _missing_cell_message("target", table))
    return [row for row in rows if row.line not in empty]


def _without_gaps(table: Table, rows: list[RowText]) -> list[RowText]:
    """Drop and note the rows that lack a source or a target."""
    gaps = {row.line for row in rows if not (row.source and row.target)}
    if table.format != "tsv":  # a line without a comma is a sign that commas separate nothing
        gaps -= {line for line, cells in table.records if len(cells) == 1}
    if gaps:
        table.note(
            f"Lines that lack a source or a target, and are left blank: {len(gaps):,}. The first "
            f"is line {min(gaps)}."
        )
    return [row for row in rows if row.line not in gaps]


def _new_tokenizer(
    rows: list[RowText], options: ReadOptions, header: list[str], dot_is_marker: bool
) -> Tokenizer:
    """Return the tokenizer that the options ask for, fitted to how these rows are written."""
    sources = [row.source for row in rows]
    targets = [row.target for row in rows]
    tokenizer = Tokenizer(
        source_tokens=options.splitting("source"),
        target_tokens=options.splitting("target"),
        lowercase=options.lowercase,
        source_spacing=_spacing(sources, options.splitting("source")),
        target_spacing=_spacing(targets, options.splitting("target")),
        has_features=options.features_column is not None,
        features_separator=options.features_separator,
        dot_is_marker=False,
        spelling=Spelling.of(
            [target.lower() for target in targets] if options.lowercase else targets
        ),
        overruled=tuple(header) if overrules(options, header) else (),
    )
    if dot_is_marker or _stop_at_a_dot(rows, tokenizer):
        return tokenizer.model_copy(update={"dot_is_marker": True})
    if any(map(_ends_in_dot, sources)):
        return tokenizer
    return tokenizer.model_copy(update={"dot_is_marker": None})


def _spacing(texts: list[str], splitting: Splitting) -> Spacing:
    return Spacing.of(texts if splitting == "text" else [])


def _stop_at_a_dot(rows: list[RowText], tokenizer: Tokenizer) -> bool:
    """Say whether every source ends in a dot for the stop step, as in the authors' files."""
    if tokenizer.source_tokens != "words":
        return False
    if not all(_ends_in_dot(row.source) and not _ends_in_dot(row.target) for row in rows):
        return False
    for row in rows:
        with suppress(InputError):  # a malformed row is rejected later
            source = tokenizer.source(row.source, row.features)
            guidance = parse_guidance(row.guidance, len(source), len(tokenizer.target(row.target)))
            if guidance and guidance[-1] == (len(source) - 1,):
                return True
    return False


def _ends_in_dot(text: str) -> bool:
    return text.rsplit(maxsplit=1)[-1:] == ["."]
