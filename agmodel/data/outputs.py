"""A file of another system's outputs for a test: which column holds them, and for which row."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from agmodel.config.reading import Column, ReadOptions
from agmodel.data import misreadings
from agmodel.data.columns import column_texts, named_places, row_width
from agmodel.data.example import Tokens
from agmodel.data.files import DataFile, first_few
from agmodel.data.misreadings import squashed
from agmodel.data.reader import read_table
from agmodel.data.reader.formats import SUFFIXES, marked_format
from agmodel.data.reader.headers import SAMPLE, plain_name
from agmodel.data.reader.table import ParsedRow, Table
from agmodel.data.tokenizer import Tokenizer, printable
from agmodel.errors import InputError
from agmodel.messages import Message, Setting

OUTPUT_NAMES = {
    *("prediction", "predicted", "hypothesis"),
    *("predictions", "pred", "hyp"),
}
ANSWER_NAMES = {"reference", "references", "ref", "gold", "answer", "label", "expected"}
OTHER_ROLES = {"source", "guidance", "features", "id"}
DECIMAL = re.compile(r"[-+]?(\d*[.,]\d+(e[-+]?\d+)?|\d+e[-+]?\d+)", re.IGNORECASE)
NUMBER = re.compile(rf"[-+]?\d+|{DECIMAL.pattern}", re.IGNORECASE)
CHOOSE = Message("Choose the outputs' column with ", Setting("prediction_column"))


class OutputFile(NamedTuple):
    outputs: list[Tokens]  # one for each of the test's examples
    first_output: str  # as it was read, beside its answer
    notes: list[Message]


def read_outputs(
    path: Path, options: ReadOptions, tokenizer: Tokenizer, test: DataFile, column: Column = None
) -> OutputFile:
    """Read one output for each row of the test, or refuse a file that would get a false score."""
    options = options.without_columns()  # those are the test file's
    table = _read_output_table(path, options, test, column)
    table.records = _one_for_each_row(table, test)
    source_place = _source_place(table, test, column)
    if column is None:
        place = _output_place(table, test, source_place)
    else:
        place = _chosen_place(table, column)
    _note_columns(table, place)

    texts = column_texts(table, place, "target", options)
    outputs = []
    for record, text in zip(table.records, texts, strict=True):
        try:
            outputs.append(tokenizer.target(text))
        except InputError as error:
            table.reject(record.line, error.message)
            outputs.append(())
    table.settle_bad_rows(options.skip_bad_rows)  # such a row has no output, and so is wrong
    misreadings.check_reading(table, texts, tokenizer, test)
    if source_place is None:
        misreadings.check_order(table, texts, test)

    output = _shown(outputs[0])
    answer = _shown(test.examples[0].target)
    return OutputFile(outputs, f"“{output}”, where the answer is “{answer}”", table.notes)


def _read_output_table(path: Path, options: ReadOptions, test: DataFile, column: Column) -> Table:
    """Read the file as one output a line, unless it shows that it has columns."""
    is_header = partial(_is_header_of_outputs, test=test, column=column)
    read = partial(read_table, path, needs_columns=False, is_own_header=is_header)
    if options.input_format or path.suffix.lower() in SUFFIXES.keys() - {".tsv"}:
        return read(options)
    # Answers may themselves be JSON, or hold bars. Then that is no sign of the file's format.
    if marked_format([row.target for row in test.rows[:SAMPLE]]):
        as_lines = read(options.model_copy(update={"input_format": "lines"}))
        if not any("\t" in record.cells[0] for record in as_lines.records):
            return as_lines
    table = read(options)
    if table.format != "lines" or table.header:
        return table
    # An output may hold commas. They separate columns only if that gives the test's sources.
    try:
        as_csv = read(options.model_copy(update={"input_format": "csv"}))
    except InputError:
        return table
    if row_width(as_csv) < 2:
        return table
    sources = {squashed(row.source) for row in test.rows}
    has_sources = any(sources <= set(_keys(as_csv, place)) for place in range(2))
    return as_csv if has_sources or column not in (None, 1) else table


def _is_header_of_outputs(cells: list[str], test: DataFile, column: Column) -> bool:
    """Say whether a first row names the outputs' column, and is not just the first example."""
    first = test.rows[0]
    names = set(map(plain_name, cells))
    if isinstance(column, str):
        return plain_name(column) in names
    own_words = {plain_name(first.source), plain_name(first.target)}
    if len(cells) > 1 and plain_name(first.source) in names:
        return False
    is_tests_header = cells == test.table.header
    known_names = names & (OUTPUT_NAMES | {"source", "target"})
    return is_tests_header or bool(known_names - own_words)


def _one_for_each_row(table: Table, test: DataFile) -> list[ParsedRow]:
    """Return a record for each of the test's rows. A blank or malformed line gives an empty one."""
    by_line = {line: ParsedRow(line, []) for line in table.bad_rows}
    by_line |= {record.line: record for record in table.records}
    tested = [row.line for row in test.rows]
    with_skipped = sorted({*tested, *test.table.bad_rows})

    is_line_for_line = len(table.lines) == test.line_count and by_line.keys() <= set(with_skipped)
    if is_line_for_line and len(by_line) != len(tested) and table.header_line not in tested:
        return [by_line.get(line, ParsedRow(line, [])) for line in tested]
    lines = sorted(by_line)
    if table.format == "lines" or (table.delimiter and row_width(table) == 1):
        lines = _with_blank_lines(table, lines, len(tested))
    records = [by_line.get(line, ParsedRow(line, [])) for line in lines]
    if len(records) == len(with_skipped):
        pairs = zip(records, with_skipped, strict=True)
        return [record for record, line in pairs if line not in test.table.bad_rows]
    if len(records) == len(tested):
        return records
    raise _wrong_count(table, len(records), test)


def _with_blank_lines(table: Table, filled: list[int], wanted: int) -> list[int]:
    """Return the line numbers that hold the outputs, in a file of one column.

    `filled` are the lines with text. A blank line counts as an empty output, unless it comes after
    all of those and after the `wanted` number of outputs.
    """
    if table.format != "lines" and len(filled) == wanted:  # a quoted cell may take several lines
        return filled
    end = max(table.header_line + wanted, max(filled, default=0))
    return list(range(table.header_line + 1, min(end, len(table.lines)) + 1))


def _wrong_count(table: Table, count: int, test: DataFile) -> InputError:
    counts = Message(
        f"{table.name} has {count:,} lines, and {test.table.name} has {len(test.rows):,} rows. "
        "It needs one output for each row, in the same order."
    )
    if table.header or count != len(test.rows) + 1:
        return InputError(counts)
    advice = " If its first line is a header, give the outputs' name in it with "
    return InputError(counts, advice, Setting("prediction_column"), ".")


def _source_place(table: Table, test: DataFile, column: Column) -> int | None:
    """Return the column that repeats the test's sources, or None if there is none.

    Raise an InputError if a column has those sources in another order, or is named as the source
    and has others.
    """
    width = row_width(table)
    if width < 2:
        return None
    sources = [squashed(row.source) for row in test.rows]
    filled = [index for index, record in enumerate(table.records) if record.cells]
    chosen = None if column is None else _chosen_place(table, column)
    places = [place for place in range(width) if place != chosen]
    places = [place for place in places if _name(table, place) not in OUTPUT_NAMES]
    named = [place for place in places if _name(table, place) == "source"]

    refusal = None
    for place in named or places:
        keys = _keys(table, place)
        if named:  # a prompt may stand around the source
            differing = [index for index in filled if sources[index] not in keys[index]]
        else:
            differing = [index for index in filled if sources[index] != keys[index]]
        if not differing:
            return place
        if named or Counter(keys) == Counter(sources):
            refusal = InputError(
                f"{table.name} has columns, but its row {differing[0] + 1} has another source than "
                f"that of {test.table.name}. It needs the test's rows, in the same order."
            )
    if refusal:
        raise refusal
    return None


def _chosen_place(table: Table, column: int | str) -> int:
    places = [column - 1] if isinstance(column, int) else named_places(table.header, column)
    if len(places) != 1 or places[0] >= row_width(table):
        every = _list_columns(table, range(row_width(table)))
        raise InputError(
            f"{table.name} has no single column {column!r}. ", CHOOSE, f" from: {every}."
        )
    return places[0]


def _output_place(table: Table, test: DataFile, source_place: int | None) -> int:
    """Return the only column that can hold the outputs. If several can, refuse to guess."""
    places = range(max(1, row_width(table)))
    candidates = [place for place in places if _name(table, place) in OUTPUT_NAMES]
    if len(places) == 1:
        return 0
    if len(candidates) != 1:
        candidates = _possible_outputs(table, test, source_place)
    if len(candidates) == 1 and _name(table, candidates[0]) not in ANSWER_NAMES:
        return candidates[0]
    if len(candidates) > 1:
        problem = f"{table.name} has several columns that might be the outputs. "
        raise InputError(problem, CHOOSE, f" from: {_list_columns(table, candidates)}.")
    problem = f"{table.name} has no column that is plainly the outputs. "
    raise InputError(problem, CHOOSE, f" from: {_list_columns(table, places)}.")


def _possible_outputs(table: Table, test: DataFile, source_place: int | None) -> list[int]:
    """Return the columns that may hold the outputs."""
    answers = [squashed(row.target) for row in test.rows]
    answers_are_text = not any(map(NUMBER.fullmatch, answers))
    likely, unlikely = [], []
    for place in range(row_width(table)):
        filled = list(filter(None, _keys(table, place)))
        are_numbers = answers_are_text and all(map(NUMBER.fullmatch, filled))
        repeated = _repeated_column(table, place, test)
        is_source = place == source_place and place in (0, test.places["source"])
        has_role = repeated in test.places.values() or _name(table, place) in OTHER_ROLES
        is_score = are_numbers and any(map(DECIMAL.fullmatch, filled))
        is_id = place == 0 and (are_numbers or repeated is not None)
        if is_source or has_role or is_score or is_id:
            continue
        if place == source_place or repeated is not None or are_numbers or not filled:
            unlikely.append(place)
        else:
            likely.append(place)
    # Beside a column of nothing but right answers, any other might be a system that failed.
    if len(likely) == 1 and _are_alike(table, likely[0], answers):
        return sorted(likely + unlikely)
    return likely


def _repeated_column(table: Table, place: int, test: DataFile) -> int | None:
    """Return the test's column that this one repeats, if any but its sources and answers."""
    tested = {row.line for row in test.rows}
    records = [record for record in test.table.records if record.line in tested]
    own = Table(test.table.name, records=records)
    for other in range(row_width(test.table)):
        if other not in (test.places["source"], test.places["target"]):
            keys = _keys(own, other)
            if any(keys) and _are_alike(table, place, keys):
                return other
    return None


def _are_alike(table: Table, place: int, keys: list[str]) -> bool:
    """Say whether the column has these keys, in every row that is not blank."""
    rows = zip(table.records, _keys(table, place), keys, strict=True)
    return all(own == key for record, own, key in rows if record.cells)


def _note_columns(table: Table, place: int) -> None:
    """Reject the rows whose cells have slipped, and say which column of several was taken."""
    width = max(1, row_width(table))
    for line, cells in table.records:
        if any(cells[width:]):
            table.reject(
                line,
                f"more than {width} columns. If each whole line is an output, use ",
                Setting("input_format", "lines"),
                ".",
            )
    if width > 1:
        names = table.header or [str(other + 1) for other in range(width)]
        others = ", ".join(filter(None, names[:place] + names[place + 1 :]))
        unused = f" Not used: {others}." if others else ""
        table.note(f"The outputs are read from column {names[place] or place + 1}.{unused}")


def _name(table: Table, place: int) -> str:
    return plain_name(table.header[place]) if place < len(table.header) else ""


def _keys(table: Table, place: int) -> list[str]:
    """Return a column's cells in a form that neither case nor spacing changes."""
    return [squashed(_as_text(cell)) for cell in table.column(place)]


def _as_text(cell: Any) -> str:
    if isinstance(cell, list):
        return " ".join(map(str, cell))
    return "" if cell is None else str(cell)


def _list_columns(table: Table, places: Sequence[int]) -> str:
    """List columns by their name or number, each with its first cell."""
    described = []
    for place in places:
        name = table.header[place] if _name(table, place) else place + 1
        first_cell = _as_text(table.column(place)[0])
        described.append(f"{name} (“{_shown(first_cell[:40].split())}”)")
    return first_few(described, ", ")


def _shown(tokens: Sequence[str]) -> str:
    return first_few(list(map(printable, tokens)))
