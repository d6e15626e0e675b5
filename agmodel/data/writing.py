"""A file of inputs again, in its own format and line for line, with outputs as its targets."""

import csv
import io
import json
from collections.abc import Iterable, Sequence

from agmodel.charts.text import not_a_formula
from agmodel.data.inputs import InputFile
from agmodel.data.reader.separated import BARS, BARS_THEN_TAB
from agmodel.data.reader.table import Object
from agmodel.data.tokenizer import LINE_BREAK_OR_TAB
from agmodel.errors import InputError
from agmodel.messages import Setting


def by_line(texts: Iterable[tuple[int, str]], count: int) -> str:
    """Return `count` lines with each text from its line on, and every other line blank."""
    lines = [""] * count
    for number, text in texts:
        parts = text.split("\n")
        lines[number - 1 : number - 1 + len(parts)] = parts
    return "".join(line + "\n" for line in lines)


def filled(file: InputFile, outputs: Sequence[str], for_spreadsheet: bool = False) -> bytes:
    """Return the file with these outputs as its targets. A row that was skipped is left blank."""
    table = file.table
    if table.format == "parquet":
        objects = _filled_objects(file, outputs)
        blank = dict.fromkeys(next(iter(objects.values())))
        return _as_parquet([objects.get(line, blank) for line in table.objects])
    if table.format == "jsonl":
        objects = _filled_objects(file, outputs)
        texts = {line: json.dumps(fields, ensure_ascii=False) for line, fields in objects.items()}
    else:
        texts = _filled_lines(file, outputs, for_spreadsheet)
    above = enumerate(table.lines[: min(*texts, *table.bad_rows, len(table.lines)) - 1], start=1)
    return _encoded(by_line([*above, *texts.items()], file.line_count), table.encoding)


def _filled_objects(file: InputFile, outputs: Sequence[str]) -> dict[int, Object]:
    name = file.table.header[file.target_place]
    pairs = zip(file.lines, outputs, strict=True)
    return {line: _with_output(file.table.objects[line], name, output) for line, output in pairs}


def _filled_lines(file: InputFile, outputs: Sequence[str], for_spreadsheet: bool) -> dict[int, str]:
    """Return the text of the header and of each row, by its line."""
    table, place = file.table, file.target_place
    rows = {table.header_line: table.header} if table.header else {}
    for (line, cells), output in zip(table.records, outputs, strict=True):
        rows[line] = [*cells[:place], LINE_BREAK_OR_TAB.sub(" ", output), *cells[place + 1 :]]
    if table.format == "scan":
        return {line: f"IN: {cells[0].strip()} OUT: {cells[1]}" for line, cells in rows.items()}
    guarded = for_spreadsheet or table.format == "csv"
    texts = _delimited(list(rows.values()), table.delimiter, guarded)
    return dict(zip(rows, texts, strict=True))


def _delimited(rows: list[list[str]], delimiter: str, guarded: bool) -> list[str]:
    if guarded:
        rows = [list(map(not_a_formula, row)) for row in rows]
    if delimiter == BARS:
        return [f" {BARS} ".join(row) for row in rows]
    if delimiter == BARS_THEN_TAB:
        return ["\t".join([f" {BARS} ".join(row[:2]), *row[2:]]) for row in rows]
    if delimiter == "\t" and not any("\n" in cell or "\t" in cell for row in rows for cell in row):
        return ["\t".join(row) for row in rows]
    return [_csv_line(row, delimiter) for row in rows]


def _csv_line(cells: list[str], delimiter: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerow(cells)
    return text.getvalue()[:-1]


def _with_output(fields: Object, name: str, output: str) -> Object:
    """Return the object with the output under this name, which may be a path into it."""
    for key, inner in fields.items():
        if isinstance(inner, dict) and name.startswith(f"{key}."):
            return fields | {key: _with_output(inner, name.removeprefix(f"{key}."), output)}
    return fields | {name: output}


def _as_parquet(objects: list[Object]) -> bytes:
    import pyarrow.parquet

    content = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(objects), content)
    return content.getvalue()


def _encoded(text: str, encoding: str) -> bytes:
    try:
        return text.encode(encoding)
    except UnicodeEncodeError as error:
        line = text.count("\n", 0, error.start) + 1
        raise InputError(
            f"Line {line} of the output holds {text[error.start]!r}, which {encoding}, the input's "
            "encoding, lacks. Name the right one with ",
            Setting("encoding"),
            ", or save the input as UTF-8.",
        ) from None
