"""Parsing lines whose cells are separated by tabs, commas, bars or SCAN's keywords."""

import csv
import re
from collections.abc import Iterator

from agmodel.charts.text import not_a_formula
from agmodel.config.reading import ReadOptions
from agmodel.data.reader.table import Line, ParsedRow, Table

BARS = "|||"  # fast_align's delimiter
BARS_THEN_TAB = "|||\t"  # an aligner's input, with its output pasted beside it
SCAN_LINE = re.compile(r"\s*IN:(.*?)(?:\sOUT:(.*))?$")
DELIMITER_HINT = re.compile("sep=([,;|\t])[,;]*")  # Excel's, on a first line of its own
# A whole cell between tabs, as a spreadsheet quotes it. A quote followed by a space is a token.
QUOTED = re.compile(r'(?<![^\t\n])"(?!\s)(?:[^"\t]|"")*+"(?![^\t\n])')


def parse_lines(table: Table) -> None:
    """Make each line a row of one cell."""
    table.records = [ParsedRow(number, [line.strip()]) for number, line in table.filled_lines()]


def parse_scan(table: Table) -> None:
    """Make each line a row of a source and a target, which is empty if OUT: is missing."""
    for number, line in table.filled_lines():
        if match := SCAN_LINE.match(line):
            table.records.append(ParsedRow(number, list(match.groups(default=""))))
        else:
            table.reject(number, "expected 'IN: … OUT: …', as SCAN has it.")


def parse_fast_align(table: Table) -> None:
    """Split each line at its bars, and at the tab before any links."""
    lines = table.filled_lines()
    if table.delimiter == BARS_THEN_TAB:
        lines = [(number, line.replace("\t", BARS)) for number, line in lines]
    table.records = _filled(_split(lines, BARS))


def parse_delimited(table: Table, options: ReadOptions) -> None:
    """Split each line of a TSV or CSV file into cells, without a spreadsheet's quoting."""
    lines = table.filled_lines()
    if lines and DELIMITER_HINT.fullmatch(lines[0][1]):
        lines = lines[1:]
    if table.format == "tsv" and not _is_quoted(lines, options):
        table.records = _filled(_split(lines, "\t"))
    else:
        table.records = _filled(_unquoted(table, lines))
    for record in table.records:
        if "\n" in "".join(record.cells):
            table.note(
                f"A line break in a quoted cell is read as a space, as on line {record.line}."
            )
            break
    if table.format == "csv" or table.suffix == ".csv":
        _remove_formula_guards(table)


def _split(lines: list[Line], delimiter: str) -> Iterator[ParsedRow]:
    for number, line in lines:
        yield ParsedRow(number, [cell.strip() for cell in line.split(delimiter)])


def _filled(records: Iterator[ParsedRow]) -> list[ParsedRow]:
    return [record for record in records if any(record.cells)]


def _unquoted(table: Table, lines: list[Line]) -> Iterator[ParsedRow]:
    """Yield the records as the csv module reads them. After a bad one, go on at its second line."""
    start = 0
    while start < len(lines):
        texts = (lines[place][1].strip(" ") + "\n" for place in range(start, len(lines)))
        reader = csv.reader(texts, delimiter=table.delimiter, strict=True, skipinitialspace=True)
        first_unread = start
        try:
            for cells in reader:
                yield ParsedRow(lines[first_unread][0], [cell.strip() for cell in cells])
                first_unread = start + reader.line_num
        except csv.Error:
            table.reject(lines[first_unread][0], "a quoted cell does not close where it should.")
        start = first_unread + 1


def _is_quoted(lines: list[Line], options: ReadOptions) -> bool:
    """Say whether the quotes in these lines are a spreadsheet's quoting, and not part of the text.

    They are only if every cell that holds a quote is quoted as a whole.
    """
    text = "\n".join(line for _, line in lines)
    if '"' not in text or '"' in QUOTED.sub("", text):
        return False
    if "characters" not in (options.splitting("source"), options.splitting("target")):
        return True
    # A form may be spelled with quotes, so look for a reason that a spreadsheet had to add them.
    needed = any(re.search('[",;\n]', cell[1:-1]) for cell in QUOTED.findall(text))
    return needed or all('"' in line for _, line in lines)


def _remove_formula_guards(table: Table) -> None:
    """Remove the ' that agmodel writes before a cell that a spreadsheet would run as a formula."""
    guarded = []
    for record in table.records:
        for place, cell in enumerate(record.cells):
            if not_a_formula(cell) != cell:
                return  # nobody guarded this file, so its apostrophes are text
            is_quotation = cell.endswith("'") and cell.count("'") % 2 == 0
            if cell.startswith("'") and not_a_formula(cell[1:]) == cell and not is_quotation:
                guarded.append((record, place))
    for record, place in guarded:
        record.cells[place] = record.cells[place][1:]
    if guarded:
        table.note(
            "A ' that only keeps a spreadsheet from running a formula is dropped, as on line "
            f"{guarded[0][0].line}."
        )
