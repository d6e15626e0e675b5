"""From a file's text to a table of cells. The content decides the format."""

import csv
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from agmodel.config import Reading
from agmodel.data.example import LINK
from agmodel.errors import InputError

COLUMNS = ("source", "target", "guidance")
ROLES = (*COLUMNS, "features")
ALIASES = {"input": "source", "src": "source", "output": "target", "tgt": "target"}
SCAN_LINE = re.compile(r"\s*IN:(.*?)\sOUT:(.*)")
JSON_LINE = re.compile(r'\s*\{\s*"[^"]+"\s*:')
BARS = "|||"  # fast_align's delimiter
BARS_THEN_TAB = "|||\t"  # an aligner's input, with its output pasted beside it
# A whole cell between tabs, as a spreadsheet quotes it. A quote followed by a space is a token.
QUOTED = re.compile(r'(?<![^\t\n])"(?!\s)(?:[^"\t]|"")*+"(?![^\t\n])')
SAMPLE = 50  # the lines in which the delimiter and a header are looked for
MAX_KEYS, MAX_DEPTH = 1000, 10

Object = dict[str, Any]
Lines = list[tuple[int, str]]
Records = list[tuple[int, list[Any]]]  # a line's number and its cells, which are text but in JSON


class Table(NamedTuple):
    records: Records
    header: list[str]  # empty if there is none
    header_line: int = 0
    delimiter: str = ""  # empty for JSON Lines, Parquet, SCAN and parallel files
    objects: Sequence[Object] = ()  # the records of the first two, as they were nested


class LineError(InputError):
    def __init__(self, line: int, cause: object) -> None:
        super().__init__(f"line {line}: {cause}")


def split_lines(text: str) -> list[str]:
    newline = "\r" if "\r" in text and "\n" not in text.rstrip("\n") else "\n"
    lines = [line.strip("\r\n") for line in text.split(newline)]
    for number, line in enumerate(lines, start=1):
        if "\0" in line:
            raise LineError(
                number, "a NUL byte, which is not text. Save the file as tab-separated UTF-8."
            )
        if "\r" in line.strip():
            raise LineError(
                number, "a carriage return stands inside the line. Make it a space or a new line."
            )
    return lines if lines[-1] else lines[:-1]


def filled_lines(lines: list[str]) -> Lines:
    return [(number, line) for number, line in enumerate(lines, start=1) if line.strip()]


def parse_table(lines: Lines, reading: Reading, notes: list[str]) -> Table:
    """Every row of the lines. What is passed over goes into `notes`."""
    first = lines[0][1] if lines else ""
    if re.match(r'\s*\[\s*\{\s*"', "".join(line for _, line in lines[:3])):
        raise LineError(lines[0][0], "this is a JSON array. Save it with one object on each line.")
    if JSON_LINE.match(first) or _most(lines, JSON_LINE.match):
        return object_table([(number, _json_object(number, line)) for number, line in lines])
    if SCAN_LINE.match(first):
        return Table([(number, _scan_cells(number, line)) for number, line in lines], [])
    delimiter = _delimiter(lines[:SAMPLE], reading)
    if re.fullmatch("sep=.", first):  # Excel's hint at the delimiter
        lines = lines[1:]
    records = [record for record in _records(lines, delimiter, reading) if any(record[1])]
    if broken := [number for number, cells in records if any("\n" in cell for cell in cells)]:
        notes.append(f"A line break in a quoted cell is read as a space, as on line {broken[0]}.")
    return _under_header(records, reading, notes)._replace(delimiter=delimiter)


def plain_name(name: str) -> str:
    name = name.strip().lower()
    return ALIASES.get(name, name)


def object_table(objects: list[tuple[int, Object]]) -> Table:
    """Of JSON Lines or Parquet. A nested value's column is named by its path: translation.de."""
    rows = [(number, dict(_flat(fields))) for number, fields in objects]
    keys: dict[str, None] = {}
    for number, fields in rows:
        keys |= dict.fromkeys(fields)
        if len(keys) > MAX_KEYS:
            raise LineError(number, f"over {MAX_KEYS:,} different keys, which is the limit.")
    header = [key.encode(errors="replace").decode() for key in keys]  # an escape can be anything
    records = [(number, [*map(fields.get, keys)]) for number, fields in rows]
    return Table(records, header, rows[0][0] if rows else 0, objects=[row for _, row in objects])


def _flat(fields: Object, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in fields.items():
        if isinstance(value, dict) and prefix.count(".") < MAX_DEPTH:
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _most(lines: Lines, test: Callable[[str], object]) -> bool:
    passed = [bool(test(line)) for _, line in lines[:SAMPLE]]
    return sum(passed) > len(passed) / 2


def _json_object(number: int, line: str) -> Object:
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(line), dict):
            return fields
    raise LineError(number, "this is not a JSON object, as other lines are.")


def _scan_cells(number: int, line: str) -> list[str]:
    match = SCAN_LINE.match(line)
    if not match:
        raise LineError(number, "expected 'IN: … OUT: …', as on the first line.")
    return [match[1], match[2]]


def _delimiter(lines: Lines, reading: Reading) -> str:
    for delimiter in "\t;,":
        rows = (line.replace('"', "").split(delimiter) for _, line in lines if delimiter in line)
        if any(is_header(cells, reading) for cells in rows):
            return delimiter
    if any("\t" in line.strip() for _, line in lines):
        parts = (line.partition("\t") for _, line in lines)
        pasted = all(BARS in pair and not LINK.sub("", links).strip() for pair, _, links in parts)
        return BARS_THEN_TAB if pasted else "\t"
    if _most(lines, lambda line: BARS in line):
        return BARS
    bare = re.sub(r'"[^"]*"', "", "\n".join(line for _, line in lines)).split("\n")
    semicolons, commas = (sum(mark in line for line in bare) for mark in ";,")
    if semicolons == commas > 0:
        if reading.features_column and reading.features_separator in (";", ","):
            return ";,".replace(reading.features_separator, "")
        raise LineError(
            lines[0][0],
            "both commas and semicolons could separate the columns. Add a header row, or use tabs.",
        )
    return ";" if semicolons > commas else ","


def _records(lines: Lines, delimiter: str, reading: Reading) -> Records:
    if delimiter == BARS_THEN_TAB:
        return _records([(n, line.replace("\t", BARS)) for n, line in lines], BARS, reading)
    if delimiter == BARS or (delimiter == "\t" and not _is_quoted(lines, reading)):
        return [(n, [cell.strip() for cell in line.split(delimiter)]) for n, line in lines]
    texts = (line.strip(" ") + "\n" for _, line in lines)
    reader = csv.reader(texts, delimiter=delimiter, strict=True, skipinitialspace=True)
    records = []
    while reader.line_num < len(lines):
        number = lines[reader.line_num][0]
        try:
            records.append((number, [cell.strip() for cell in next(reader)]))
        except csv.Error:
            raise LineError(number, "a quoted cell does not close where it should.") from None
    return records


def _is_quoted(lines: Lines, reading: Reading) -> bool:
    """Between tabs a quote is text, unless a spreadsheet has quoted every cell that holds one."""
    text = "\n".join(line for _, line in lines)
    if '"' not in text or '"' in QUOTED.sub("", text):
        return False
    if "characters" not in map(reading.splitting, ("source", "target")):
        return True
    # A form may be spelled with quotes, so look for a reason that a spreadsheet had to add them.
    needed = any(re.search('[",;\n]', cell[1:-1]) for cell in QUOTED.findall(text))
    return needed or all('"' in line for _, line in lines)


def is_header(cells: list[str], reading: Reading) -> bool:
    found = set(map(plain_name, cells))
    named = {plain_name(column) for column in reading.columns.values() if isinstance(column, str)}
    return ("source" in found and len(found.intersection(ROLES)) > 1) or bool(named & found)


def _under_header(records: Records, reading: Reading, notes: list[str]) -> Table:
    headers = (i for i, (_, cells) in enumerate(records[:SAMPLE]) if is_header(cells, reading))
    start = next(headers, None)
    if start is None:
        number, cells = records[0] if records else (0, [])
        names = set(map(plain_name, cells))
        if reading.columns and names.intersection(ROLES):
            notes.append(f"Line {number} is read as a row. If it is a header, name the columns.")
        elif names & set(COLUMNS) and all(cells[1:2]):
            raise LineError(
                number,
                "this looks like a header, but does not name both source and target. Choose them "
                "with --source-column and --target-column or, if it is an example, put a header "
                "above it.",
            )
        return Table(records, [])
    line, header = records[start]
    for number, cells in records[:start]:
        if sum(map(bool, cells)) > 1:
            raise LineError(number, "this looks like an example, but a header comes after it.")
    if start:
        notes.append(f"What stands above the header on line {line} is a title.")
    for number, cells in records[start + 1 :]:
        if cells == header:
            raise LineError(number, "the header is repeated. Remove this line.")
    return Table(records[start + 1 :], header, line)
