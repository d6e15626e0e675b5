"""A file of inputs again, in its own format and line for line, with outputs as its targets."""

import csv
import io
import json
from collections.abc import Iterable, Sequence

from agmodel.charts.text import not_a_formula
from agmodel.data.formats import BARS, BARS_THEN_TAB, Object
from agmodel.data.inputs import InputFile
from agmodel.data.tokenizer import LINE_BREAK_OR_TAB
from agmodel.errors import InputError


def by_line(texts: Iterable[tuple[int, str]], count: int) -> str:
    """Each text from its line on, and every other line blank."""
    lines = [""] * count
    for number, text in texts:
        parts = text.split("\n")
        lines[number - 1 : number - 1 + len(parts)] = parts
    return "".join(line + "\n" for line in lines)


def filled(file: InputFile, outputs: Sequence[str], for_spreadsheet: bool = False) -> bytes:
    table, place = file.table, file.target_place
    if table.objects:
        pairs = zip(table.objects, outputs, strict=True)
        objects = [_with(fields, table.header[place], output) for fields, output in pairs]
    if not file.text:
        return _as_parquet(objects)
    outputs = [LINE_BREAK_OR_TAB.sub(" ", output) for output in outputs]
    rows = [
        (line, [*cells[:place], output, *cells[place + 1 :]])
        for (line, cells), output in zip(table.records, outputs, strict=True)
    ]
    texts: Iterable[str]
    if table.objects:
        texts = (json.dumps(fields, ensure_ascii=False) for fields in objects)
    elif not table.delimiter:
        texts = (f"IN: {source.strip()} OUT: {output}" for _, (source, output) in rows)
    else:
        rows = [(table.header_line, table.header), *rows] if table.header else rows
        guarded = for_spreadsheet or table.delimiter in (",", ";")
        texts = _delimited([cells for _, cells in rows], table.delimiter, guarded)
    title = list(enumerate(file.text.lines[: rows[0][0] - 1], start=1))
    placed = zip((line for line, _ in rows), texts, strict=True)
    return _encoded(by_line([*title, *placed], file.line_count), file.text.encoding)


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


def _with(fields: Object, name: str, output: str) -> Object:
    for key, inner in fields.items():
        if isinstance(inner, dict) and name.startswith(f"{key}."):
            return fields | {key: _with(inner, name.removeprefix(f"{key}."), output)}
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
            "encoding, lacks. Name the right one with --encoding, or save the input as UTF-8."
        ) from None
