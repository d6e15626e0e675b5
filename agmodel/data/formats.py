"""From a file's text to rows of source, target and guidance. The content decides the format."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from agmodel.errors import InputError

COLUMNS = ("source", "target", "guidance")
ALIASES = {"input": "source", "src": "source", "output": "target", "tgt": "target"}
SCAN_LINE = re.compile(r"\s*IN:(.*?)\sOUT:(.*)")
QUOTED = re.compile(r'"(?!\s)([^"]|"")*"')  # a quote followed by a space is a token
SAMPLE = 50  # the lines in which the delimiter and a header are looked for

Lines = list[tuple[int, str]]


class Row(NamedTuple):
    line: int
    source: str
    target: str
    guidance: str = ""


class LineError(InputError):
    def __init__(self, line: int, cause: object) -> None:
        super().__init__(f"line {line}: {cause}")


def parse_rows(text: str, notes: list[str]) -> Iterator[Row]:
    """Every row of the text. What is passed over, other than blank lines, goes into `notes`."""
    numbered = enumerate(re.split(r"\r\n|\r|\n", text), start=1)
    lines = [(number, line) for number, line in numbered if line.strip()]
    first = lines[0][1] if lines else ""
    if re.match(r'\s*\{\s*"[^"]+"\s*:', first):
        return (_json_row(*line, notes) for line in lines)
    if re.match(r'\s*\[\s*\{\s*"', text):
        raise LineError(lines[0][0], "this is a JSON array. Save it with one object on each line.")
    if SCAN_LINE.match(first):
        return (_scan_row(*line) for line in lines)
    return _table_rows(lines, notes)


def _column(name: str) -> str:
    name = name.strip().lower()
    return ALIASES.get(name, name)


def _json_row(number: int, line: str, notes: list[str]) -> Row:
    try:
        fields = {_column(key): value for key, value in json.loads(line).items()}
    except (ValueError, AttributeError, RecursionError):
        raise LineError(number, "this is not a JSON object, as the first line is.") from None
    cells = []
    for column in COLUMNS:
        value = fields.get(column)
        parts = [] if value is None else value if isinstance(value, list) else [value]
        if any(type(part) not in (str, int) for part in parts):
            raise LineError(number, f"'{column}' must be text, or a flat list.")
        if column != "guidance" and parts is value and any(len(str(p).split()) != 1 for p in parts):
            raise LineError(number, f"each item of '{column}' must be one token, without spaces.")
        cells.append(" ".join(map(str, parts)))
    if re.search("[\ud800-\udfff]", "".join(cells)):
        raise LineError(number, "an escape stands for half a character.")
    unused = [key for key in fields if key not in COLUMNS]
    if unused and not notes:
        notes.append(f"Keys that are not used: {', '.join(unused)}.")
    return Row(number, *cells)


def _scan_row(number: int, line: str) -> Row:
    match = SCAN_LINE.match(line)
    if not match:
        raise LineError(number, "expected 'IN: … OUT: …', as on the first line.")
    return Row(number, match[1], match[2])


def _table_rows(lines: Lines, notes: list[str]) -> Iterator[Row]:
    split = _splitter(lines)
    if lines and re.fullmatch("sep=.", lines[0][1]):  # Excel's hint at the delimiter
        lines = lines[1:]
    header: list[str] = []
    order: list[int | None] = [0, 1, 2]
    start = _header_index(lines[:SAMPLE], split)
    if start is not None:
        header = split(*lines[start])
        order = _column_order(lines[start][0], header, notes)
        if start:
            notes.append(f"What stands above the header on line {lines[start][0]} is a title.")
        lines = lines[start + 1 :]
    width = len(header or COLUMNS)
    for number, line in lines:
        cells = split(number, line)
        if not any(cells):
            continue
        if cells == header:
            raise LineError(number, "the header is repeated. Remove this line.")
        if any(cells[width:]):
            raise LineError(
                number,
                f"more than {width} columns. A header row can say which are source, target and "
                "guidance; in CSV, a cell that holds the delimiter needs quotes.",
            )
        yield Row(number, *(cells[i] if i is not None and i < len(cells) else "" for i in order))


def _is_header(cells: list[str]) -> bool:
    return {"source", "target"} <= set(map(_column, cells))


def _header_index(lines: Lines, split: Callable[[int, str], list[str]]) -> int | None:
    rows = [split(*line) for line in lines]
    index = next((i for i, cells in enumerate(rows) if _is_header(cells)), None)
    if index is None and rows and set(map(_column, rows[0])) & set(COLUMNS):
        raise LineError(
            lines[0][0],
            "this looks like a header, but does not name both source and target. "
            "Correct it or, if it is an example, put a header above it.",
        )
    for (number, _), cells in zip(lines[: index or 0], rows, strict=False):
        if sum(map(bool, cells)) > 1:
            raise LineError(number, "this looks like an example, but a header comes after it.")
    return index


def _column_order(number: int, header: list[str], notes: list[str]) -> list[int | None]:
    names = [_column(cell) for cell in header]
    for column in COLUMNS:
        if names.count(column) > 1:
            raise LineError(number, f"the header names two {column} columns.")
    if unused := [cell for cell in header if cell and _column(cell) not in COLUMNS]:
        notes.append(f"Columns that are not used: {', '.join(unused)}.")
    return [names.index(column) if column in names else None for column in COLUMNS]


def _splitter(lines: Lines) -> Callable[[int, str], list[str]]:
    delimiter = _delimiter(lines[:SAMPLE])
    # Between tabs a quote is a token, unless a spreadsheet has quoted every cell that holds one.
    quoting = delimiter != "\t" or all(
        QUOTED.fullmatch(cell)
        for _, line in lines
        if '"' in line
        for cell in line.split("\t")
        if '"' in cell
    )
    return partial(_cells, delimiter=delimiter, quoting=quoting)


def _cells(number: int, line: str, delimiter: str, quoting: bool) -> list[str]:
    if not quoting or '"' not in line:
        return [cell.strip() for cell in line.split(delimiter)]
    try:
        reader = csv.reader(
            [line.strip(" ")], delimiter=delimiter, strict=True, skipinitialspace=True
        )
        return [cell.strip() for cell in next(reader)]
    except csv.Error:
        raise LineError(number, "a quoted cell does not close where it should.") from None


def _delimiter(lines: Lines) -> str:
    for delimiter in "\t;,":
        if any(_is_header(line.replace('"', "").split(delimiter)) for _, line in lines):
            return delimiter
    if any("\t" in line.strip() for _, line in lines):
        return "\t"
    bare = [re.sub(r'"[^"]*"', "", line) for _, line in lines]
    semicolons, commas = (sum(mark in line for line in bare) for mark in ";,")
    if semicolons == commas > 0:
        raise LineError(
            lines[0][0],
            "both commas and semicolons could separate the columns. Add a header row, or use tabs.",
        )
    return ";" if semicolons > commas else ","
