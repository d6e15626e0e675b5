"""A file of inputs to decode, and the same file again with outputs as its targets."""

import csv
import io
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agmodel.config import Reading
from agmodel.data.columns import column_places, table_rows
from agmodel.data.example import Example
from agmodel.data.files import example_of, read_text
from agmodel.data.formats import BARS, JSON_LINE, LineError, Table, parse_table, plain_name
from agmodel.data.tokenizer import Tokenizer
from agmodel.errors import InputError


@dataclass(frozen=True)
class InputFile:
    examples: list[Example]  # a target that the file leaves empty is ()
    table: Table
    target_place: int
    notes: list[str]

    @property
    def lines(self) -> list[int]:
        return [line for line, _ in self.table.records]

    def filled(self, outputs: Sequence[str]) -> str:
        """The file's rows and columns, in its format."""
        table, place = self.table, self.target_place
        rows = [
            [*cells[:place], output, *cells[place + 1 :]]
            for (_, cells), output in zip(table.records, outputs, strict=True)
        ]
        if not table.delimiter and table.header:
            objects = (dict(zip(table.header, row, strict=True)) for row in rows)
            return "".join(json.dumps(fields, ensure_ascii=False) + "\n" for fields in objects)
        if not table.delimiter:
            return "".join(f"IN: {source.strip()} OUT: {output}\n" for source, output in rows)
        rows = [table.header] * bool(table.header) + rows
        between = {"\t": "\t", BARS: f" {BARS} "}.get(table.delimiter)
        if between and not any("\n" in cell or "\t" in cell for row in rows for cell in row):
            return "".join(between.join(row) + "\n" for row in rows)
        text = io.StringIO()
        csv.writer(text, delimiter=table.delimiter, lineterminator="\n").writerows(rows)
        return text.getvalue()


def read_inputs(path: Path, reading: Reading, tokenizer: Tokenizer, guided: bool) -> InputFile:
    """Sources alone, or rows whose target is empty or filled. Guidance is read if `guided`."""
    notes: list[str] = []
    try:
        table, reading = _table(read_text(path, notes), path.suffix, reading, notes)
        if not table.records:
            raise InputError(f"{path.name} holds no inputs.")
        table = _with_target(table, reading)
        rows = table_rows(table, reading, notes)
        rows = rows if guided else [row._replace(guidance="") for row in rows]
        examples = [example_of(row, tokenizer, needs_target=False) for row in rows]
    except LineError as error:
        raise InputError(f"{path.name}, {error}") from None
    place = column_places(table, reading)["target"]
    return InputFile(examples, table, place, [f"{path.name}: {note}" for note in notes])


def _table(text: str, suffix: str, reading: Reading, notes: list[str]) -> tuple[Table, Reading]:
    """A sentence may hold commas, so they part columns only under a header or in a .csv file."""
    text = re.sub(r"(?m)^(\s*IN:(?!.*\sOUT:).*?)\s*$", r"\1 OUT:", text)
    first = text.lstrip().partition("\n")[0]
    if "source" in map(plain_name, re.split('["\t;,]', first)) and not JSON_LINE.match(first):
        named = reading.model_copy(update={"source_column": reading.source_column or "source"})
        table = parse_table(text, named, notes)
        return table._replace(delimiter="\t") if len(table.header) == 1 else table, reading
    has_columns = suffix.lower() == ".csv" or reading.features_column
    if has_columns or "\t" in text or BARS in first or first.startswith(("IN:", "{")):
        return parse_table(text, reading, notes), reading
    if any(isinstance(column, str) and column in first for column in reading.columns.values()):
        return parse_table(text, reading, notes), reading
    lines = [(n, [line.strip()]) for n, line in enumerate(re.split(r"\r\n?|\n", text), start=1)]
    if any(mark in first for mark in ",;"):
        notes.append("Each line is read as one source. Name the file .csv if it has columns.")
    return Table([line for line in lines if line[1][0]], [], delimiter="\t"), Reading()


def _with_target(table: Table, reading: Reading) -> Table:
    """The table with a cell for the target in every row, added at the end where there is none."""
    header, column = table.header, reading.target_column
    names = list(map(plain_name, header))
    if header and isinstance(column, str):
        header = header if plain_name(column) in names else [*header, column]
    elif header and not column and "target" not in names:
        header = [*header, "target"]
    width = max(len(header), column if isinstance(column, int) else 2)
    records = [(line, cells + [""] * (width - len(cells))) for line, cells in table.records]
    return table._replace(records=records, header=header)
