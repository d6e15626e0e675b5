"""From a table to rows: which column holds the source, target, guidance and features."""

import ast
import re
import warnings
from typing import Any, NamedTuple

from agmodel.config import Reading
from agmodel.data.formats import COLUMNS, LineError, Table, plain_name
from agmodel.data.tokenizer import BETWEEN, split
from agmodel.errors import InputError

ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++""")
LIST = re.compile(rf"\[(?:(?:{ITEM.pattern}),?\s*+)++\]")  # as pandas saves a list or an array


class Row(NamedTuple):
    line: int
    source: str = ""
    target: str = ""
    guidance: str = ""
    features: str = ""


def table_rows(table: Table, reading: Reading, notes: list[str]) -> list[Row]:
    if not table.records:
        return []
    places = column_places(table, reading)
    _check_widths(table, places, reading, notes)
    columns = {}
    for role, place in places.items():
        cells = [cells[place] if place < len(cells) else "" for _, cells in table.records]
        if table.delimiter and role != "guidance" and all(map(LIST.fullmatch, cells)):
            notes.append(f"The {role} cells are lists, so each item is read as a token.")
            cells = [[_literal(item) for item in ITEM.findall(cell)] for cell in cells]
        columns[role] = cells
    rows = []
    for index, (line, _) in enumerate(table.records):
        try:
            texts = {role: _text(cells[index], role, reading) for role, cells in columns.items()}
        except InputError as error:
            raise LineError(line, error) from None
        rows.append(Row(line, **texts))
    return rows


def column_places(table: Table, reading: Reading) -> dict[str, int]:
    """Each role's index: as chosen, else as the header names it, else the first that is free."""
    places: dict[str, int] = {}
    for role, column in reading.columns.items():
        place = column - 1 if isinstance(column, int) else _named(table, column, places)
        if place in places.values():
            raise LineError(
                table.header_line, f"the {role} column is chosen for something else too."
            )
        if place is not None:
            places[role] = place
        elif role != "guidance":  # which a test file may well lack
            line, names = (table.header_line, table.header) if table.header else table.records[0]
            raise LineError(line, f"no column is named '{column}'. Here are: {', '.join(names)}.")
    for role in COLUMNS:
        if role not in reading.columns and (place := _named(table, role, places)) is not None:
            places[role] = place
    plain = not table.header and not reading.columns
    missing = [role for role in (COLUMNS if plain else COLUMNS[:2]) if role not in places]
    every = [i for i, name in enumerate(table.header) if name] if table.header else range(4)
    free = [place for place in every if place not in places.values()]
    if table.header and missing and (len(free) != len(missing) or not reading.columns):
        raise LineError(
            table.header_line,
            f"the {missing[0]} is missing. Choose it with --{missing[0]}-column from: "
            f"{', '.join(table.header)}.",
        )
    return places | dict(zip(missing, free, strict=False))


def _named(table: Table, name: str, taken: dict[str, int]) -> int | None:
    alike = [i for i, cell in enumerate(table.header) if plain_name(cell) == plain_name(name)]
    free = [i for i in alike if i not in taken.values()]
    exact = [i for i in free if table.header[i] == name]
    if len(exact or free) > 1:
        raise LineError(table.header_line, f"the header names two {name} columns.")
    return next(iter(exact or free), None)


def _check_widths(table: Table, places: dict[str, int], reading: Reading, notes: list[str]) -> None:
    """Refuse rows whose cells have slipped, and note the columns that are left out."""
    names = table.header
    if not names and reading.columns:
        # Only in CSV can a delimiter inside a cell have made a row wider than the first.
        records = table.records[:1] if table.delimiter in (",", ";") else table.records
        names = [str(i + 1) for i in range(max(len(cells) for _, cells in records))]
    width = max(len(names), max(places.values()) + 1)
    for line, cells in table.records:
        if any(cells[width:]):
            raise LineError(
                line,
                f"more than {width} columns. A header row, or --source-column and --target-column, "
                "can say which to read; in CSV, a cell that holds the delimiter needs quotes.",
            )
        for role in ("source", "features"):
            if role in reading.columns and places[role] >= len(cells):
                raise LineError(line, f"there is no column {places[role] + 1} for the {role}.")
    if unused := [name for i, name in enumerate(names) if name and i not in places.values()]:
        notes.append(f"Columns that are not used: {', '.join(unused)}.")


def _literal(item: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes that Python does not know
            return ast.literal_eval(item).encode().decode() if item[0] in "'\"" else item
    except (SyntaxError, ValueError):
        return None


def _text(cell: Any, role: str, reading: Reading) -> str:
    """A cell as the text that it would be between tabs."""
    if isinstance(cell, str) or cell is None:
        return cell or ""
    items = cell if isinstance(cell, list) else [cell]
    if role == "guidance":
        if all(isinstance(item, list) for item in items):  # each step's positions, as a run keeps
            return " ".join(f"{p}-{step}" for step, linked in enumerate(items) for p in linked)
        if not any(isinstance(item, list | dict) for item in items):
            return " ".join(map(str, items))
    if any(type(item) not in (str, int) for item in items):
        raise InputError(f"'{role}' must be text, or a flat list.")
    texts = list(map(str, items))
    if role == "features":
        return reading.features_separator.join(texts)
    into = getattr(reading, f"{role}_tokens") or reading.tokens
    if items is cell and any(
        len(split(text, into)) != 1 for text in texts if BETWEEN[into] or text != " "
    ):
        raise InputError(f"each item of the list in '{role}' must be one token, of {into}.")
    return BETWEEN[into].join(texts)
