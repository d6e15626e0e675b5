"""A file of inputs to decode, read so that its outputs can be put into it."""

import re
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from agmodel.config import Reading
from agmodel.data.columns import OPTIONAL, column_places, fitted, table_rows
from agmodel.data.example import Example
from agmodel.data.files import example_of, for_rows
from agmodel.data.formats import (
    BARS,
    JSON_LINE,
    LineError,
    Lines,
    Table,
    filled_lines,
    is_header,
    parse_table,
    plain_name,
)
from agmodel.data.loading import Text, decode, is_parquet, parquet_table, read_bytes
from agmodel.data.tokenizer import Tokenizer
from agmodel.data.word_links import with_token_links
from agmodel.errors import InputError

COVERED_SCAN_LINE = re.compile(r"\s*IN:(?!.*\sOUT:)")


@dataclass(frozen=True)
class InputFile:
    examples: list[Example]  # a target that the file leaves empty is ()
    table: Table
    target_place: int
    notes: list[str]
    text: Text | None  # None for Parquet

    @property
    def lines(self) -> list[int]:
        return [line for line, _ in self.table.records]

    @property
    def line_count(self) -> int:
        return len(self.text.lines if self.text else self.examples)


def read_inputs(
    path: Path,
    reading: Reading,
    tokenizer: Tokenizer,
    guided: bool,
    given: Container[str] = (),
    is_csv: bool = False,
) -> InputFile:
    """Sources alone, or rows whose target is empty or filled. Guidance is read if `guided`."""
    notes: list[str] = []
    try:
        if is_parquet(content := read_bytes(path)):
            text, table = None, parquet_table(content, path)
        else:
            text = decode(content, path, reading, notes)
            is_csv, chosen = is_csv or path.suffix.lower() == ".csv", "source_column" in given
            table, reading = _table(filled_lines(text.lines), is_csv, chosen, reading, notes)
        if not table.records:
            raise InputError(f"{path.name} holds no inputs.")
        if tuple(table.header) != tokenizer.overruled:
            reading = fitted(reading, table.header, given)
        table = _with_target(table, reading)
        rows = table_rows(table, reading, notes)
        tokenizer = for_rows(tokenizer, rows)
        rows = rows if guided else [row._replace(guidance="") for row in rows]
        rows = with_token_links(rows, tokenizer, notes)
        examples = [example_of(row, tokenizer, needs_target=False) for row in rows]
    except LineError as error:
        raise InputError(f"{path.name}, {error}") from None
    place = column_places(table, reading)["target"]
    return InputFile(examples, table, place, [f"{path.name}: {note}" for note in notes], text)


def _table(
    lines: Lines, is_csv: bool, source_chosen: bool, reading: Reading, notes: list[str]
) -> tuple[Table, Reading]:
    """A sentence may hold commas, so they part columns only under a header or in a .csv file."""
    lines = [(n, f"{line} OUT:" if COVERED_SCAN_LINE.match(line) else line) for n, line in lines]
    number, first = lines[0] if lines else (0, "")
    if first.lstrip().startswith("IN:") or JSON_LINE.match(first):
        return parse_table(lines, reading, notes), reading
    cells, finder = re.split("[\t;,]", first.replace('"', "")), reading
    if not (source_chosen or is_header(cells, reading)) and _heads_sources(cells, reading):
        notes.append(f"Line {number} is read as a header. If it is a row, give --source-column 1.")
        finder = reading.model_copy(update={"source_column": "source"})
    headed = is_header(cells, finder)
    has_columns = reading.features_column or BARS in first or (headed and len(cells) > 1)
    if is_csv or has_columns or any("\t" in line.strip() for _, line in lines):
        return parse_table(lines, finder, notes), reading
    records = [(n, [line.strip()]) for n, line in lines]
    if headed:
        return Table(records[1:], [cells[0].strip()], number, "\t"), reading
    if len(cells) > 1:
        notes.append("Each line is read as one source. Name the file .csv if it has columns.")
    return Table(records, [], delimiter="\t"), Reading()


def _heads_sources(cells: list[str], reading: Reading) -> bool:
    """`input` may be a word too. It is one beside features, an empty target or a phrase."""
    named = "source" in map(plain_name, cells) and not reading.features_column
    return named and all(cell and " " not in cell for cell in cells[1:])


def _with_target(table: Table, reading: Reading) -> Table:
    """The table with a cell for the target in every row."""
    records, header = table.records, table.header and _header_with_target(table.header, reading)
    places = column_places(table._replace(header=header), reading)
    target, last = places["target"], max(p for role, p in places.items() if role not in OPTIONAL)
    if not header and target < last and all(len(cells) == last for _, cells in records):
        records = [(line, [*cells[:target], "", *cells[target:]]) for line, cells in records]
    width = max(len(header), target + 1)
    records = [(line, cells + [""] * (width - len(cells))) for line, cells in records]
    return table._replace(records=records, header=header)


def _header_with_target(header: list[str], reading: Reading) -> list[str]:
    names, column = list(map(plain_name, header)), reading.target_column
    if isinstance(column, str):
        return header if plain_name(column) in names else [*header, column]
    if column:
        return header + ["target"] * (column - len(header))
    unnamed = "source" not in names and not reading.source_column
    last_two = unnamed and sum(map(bool, header)) == len(reading.columns) + 2
    return header if "target" in names or last_two else [*header, "target"]
