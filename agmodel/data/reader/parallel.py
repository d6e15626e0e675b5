"""Parsing parallel files, in which line N of each file is a cell of row N."""

import itertools
from pathlib import Path

from agmodel.config.reading import ReadOptions
from agmodel.data.reader.headers import COLUMNS
from agmodel.data.reader.table import ParsedRow, Table
from agmodel.data.reader.text import read_bytes, text_table
from agmodel.errors import InputError


def parallel_table(paths: list[Path], options: ReadOptions) -> Table:
    """Return one table of the sources' file, the targets' file and perhaps a file of links."""
    sides = [text_table(path.name, read_bytes(path), options) for path in paths]
    header = list(COLUMNS[: len(sides)])
    table = Table(sides[0].name, lines=sides[0].lines, header=header, header_line=1)
    for side in sides:
        if not options.input_format:
            _refuse_columns(side)
        table.notes += side.notes
        for number, cause in side.bad_rows.items():
            table.reject(number, f"in {side.name}, ", cause)

    rows = itertools.zip_longest(*(side.lines for side in sides), fillvalue="")
    for number, row in enumerate(rows, start=1):
        cells = [cell.strip() for cell in row]
        if any(cells):
            table.records.append(ParsedRow(number, cells))
    for side in sides:
        if table.records and len(side.lines) < table.records[-1].line:
            counts = ", ".join(f"{each.name} {len(each.lines):,}" for each in sides)
            raise InputError(
                f"{side.name} ends early. Parallel files need as many lines: {counts}."
            )
    table.note(f"It is read line by line with {' and '.join(side.name for side in sides[1:])}.")
    return table


def _refuse_columns(side: Table) -> None:
    """Refuse a file whose lines have columns, such as a number before each sentence."""
    lines = side.filled_lines()
    tabbed = [number for number, line in lines if "\t" in line.strip()]
    if len(tabbed) > len(lines) / 2:
        raise side.error(
            tabbed[0],
            "a tab stands inside the line, as in most others. A parallel file holds one text a "
            "line, so remove the other columns, such as line numbers.",
        )
