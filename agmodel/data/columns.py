"""From a table to rows: which column holds the source, target, guidance and features."""

import re
from collections.abc import Container
from types import NoneType
from typing import Any, NamedTuple

from agmodel.config.reading import COLUMN_AND_PART, Reading, Splitting
from agmodel.data.formats import COLUMNS, ROLES, LineError, Table, plain_name
from agmodel.data.tokenizer import BETWEEN, split
from agmodel.errors import InputError

ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++""")
# As pandas saves a list or an array. Brackets with a space inside them are tokens.
LIST = re.compile(rf"\[(?:(?:{ITEM.pattern})(?:,\s*|\s+(?!\])|(?=\])))*+\]")
OPTIONAL = ("guidance", "group")  # one file may have them, and the next not


class Row(NamedTuple):
    line: int
    source: str = ""
    target: str = ""
    guidance: str = ""
    features: str = ""
    group: str = ""


def table_rows(table: Table, reading: Reading, notes: list[str]) -> list[Row]:
    if not table.records:
        return []
    places = column_places(table, reading)
    _check_widths(table, places, reading, notes)
    columns = {}
    for role, place in places.items():
        cells = [cells[place] if place < len(cells) else "" for _, cells in table.records]
        if table.delimiter and role not in OPTIONAL and _are_lists(cells, reading.splitting(role)):
            notes.append(f"The {role} cells are lists, so each item is read as a token.")
            cells = [[_unquoted(item) for item in ITEM.findall(cell)] for cell in cells]
        columns[role] = cells
    rows = []
    for index, (line, _) in enumerate(table.records):
        try:
            texts = {role: _text(cells[index], role, reading) for role, cells in columns.items()}
        except InputError as error:
            raise LineError(line, error) from None
        rows.append(Row(line, **texts))
    if part := COLUMN_AND_PART.fullmatch(str(reading.group_column)):
        parts = (row.group.split(reading.features_separator)[int(part[2]) - 1 :] for row in rows)
        return [row._replace(group="".join(p[:1])) for row, p in zip(rows, parts, strict=True)]
    return rows


def fitted(reading: Reading, header: list[str], given: Container[str] = ()) -> Reading:
    """The reading, with what a header says in place of every column that was not just `given`."""
    names, changes = list(map(plain_name, header)), dict[str, str | None]()
    for role, column in reading.columns.items():
        setting = f"{role}_column"
        if setting in given or (isinstance(column, str) and plain_name(column) in names):
            continue
        if role in names:
            changes[setting] = role
        elif isinstance(column, int) and column <= len(names) and names[column - 1] in ROLES:
            changes[setting] = role  # which is then reported missing
    return reading.model_copy(update=changes)


def overrules(reading: Reading, header: list[str]) -> bool:
    """Whether columns are chosen against the header's own names, as to swap source and target."""
    names = dict(enumerate(map(plain_name, header), start=1))
    numbered = [(role, n) for role, n in reading.columns.items() if isinstance(n, int)]
    return any(role in names.values() and names.get(n) != role for role, n in numbered)


def column_places(table: Table, reading: Reading) -> dict[str, int]:
    """Each role's index: as chosen, else as the header names it, else the first that is free."""
    places = _chosen_places(table, reading)
    group = {"group": places.pop("group")} if "group" in places else {}  # it may share a column
    every = [i for i, name in enumerate(table.header) if name] if table.header else range(4)
    free = [place for place in every if place not in places.values()]
    for role in COLUMNS:
        if table.header and role not in reading.columns:
            places |= _only(role, [i for i in free if plain_name(table.header[i]) == role], table)
    free = [place for place in free if place not in places.values()]
    free = [place for place in free if not (table.header and place in group.values())]
    plain = not table.header and not reading.columns
    missing = [role for role in (COLUMNS if plain else COLUMNS[:2]) if role not in places]
    if table.header and missing and (len(free) != len(missing) or not reading.columns):
        raise LineError(
            table.header_line,
            f"the {missing[0]} is missing. Choose it with --{missing[0]}-column from: "
            f"{', '.join(table.header)}.",
        )
    usual = dict(zip(missing, free, strict=False))
    for role in (role for role, place in usual.items() if place in group.values()):
        raise LineError(
            table.records[0][0],
            f"the groups' column would also be the {role}. Say where that is with --{role}-column.",
        )
    return places | usual | group


def _chosen_places(table: Table, reading: Reading) -> dict[str, int]:
    line, names = (table.header_line, table.header) if table.header else table.records[0]
    places: dict[str, int] = {}
    for role, column in reading.columns.items():
        if isinstance(column, int):
            places[role] = column - 1
            continue
        alike = [i for i, name in enumerate(table.header) if plain_name(name) == plain_name(column)]
        places |= _only(role, [i for i in alike if names[i] == column] or alike, table)
        if role not in places and role not in OPTIONAL:
            raise LineError(
                line,
                f"no column is named '{column}'. Here are: {', '.join(names)}. Choose one with "
                f"--{role}-column.",
            )
    exclusive = [place for role, place in places.items() if role != "group"]
    if len(set(exclusive)) < len(exclusive):
        raise LineError(line, "one column is chosen for two things.")
    return places


def _only(role: str, places: list[int], table: Table) -> dict[str, int]:
    if len(places) > 1:
        raise LineError(table.header_line, f"the header names two {role} columns.")
    return {role: places[0]} if places else {}


def _check_widths(table: Table, places: dict[str, int], reading: Reading, notes: list[str]) -> None:
    """Refuse rows whose cells have slipped, and note the columns that are left out."""
    names = table.header
    if not names and reading.columns:
        names = [str(i + 1) for i in range(len(table.records[0][1]))]
    width = max(len(names), max(places.values()) + 1)
    for line, cells in table.records:
        if any(cells[width:]):
            raise LineError(
                line,
                f"more than {width} columns. A header row, or --source-column and --target-column, "
                "can say which to read. No cell may hold a tab; in CSV, a cell that holds the "
                "delimiter needs quotes.",
            )
        for role in reading.columns:
            if role not in OPTIONAL and places[role] >= len(cells):
                raise LineError(line, f"there is no column {places[role] + 1} for the {role}.")
    if unused := [name for i, name in enumerate(names) if name and i not in places.values()]:
        notes.append(f"Columns that are not used: {', '.join(unused)}.")


def _are_lists(cells: list[str], into: Splitting) -> bool:
    # Brackets alone prove nothing: [7] may be a word, and [1, 2] a text to split into characters.
    signs = "'\"" if into == "characters" else "'\" "
    return all(map(LIST.fullmatch, cells)) and any(sign in cell for cell in cells for sign in signs)


def _unquoted(item: str) -> str:
    escaped = item[1:-1].encode("latin-1", "backslashreplace")
    return escaped.decode("unicode_escape", "replace") if item[0] in "'\"" else item


def _text(cell: Any, role: str, reading: Reading) -> str:
    """A cell as the text that it would be between tabs."""
    if isinstance(cell, str) or cell is None:
        return cell or ""
    items = cell if isinstance(cell, list) else [cell]
    allowed = (str, int, float, bool, NoneType) if role in OPTIONAL else (str, int)
    if any(type(item) not in allowed for item in items):
        raise InputError(f"'{role}' must be text, or a flat list.")
    texts = list(map(str, items))
    if role not in ("source", "target"):
        return (" " if role == "guidance" else reading.features_separator).join(texts)
    into = reading.splitting(role)
    text = BETWEEN[into].join(texts)
    unit: Splitting = "words" if into == "text" else into  # an item may hold punctuation
    if items is cell and ("" in texts or len(split(text, unit)) != len(texts)):
        raise InputError(f"each item of the list in '{role}' must be one token ({unit}).")
    return text
