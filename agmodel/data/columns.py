"""From a table to rows: which column holds the source, target, guidance, features and group."""

import re
from collections import Counter
from collections.abc import Container
from types import NoneType
from typing import Any, NamedTuple

from agmodel.config.reading import COLUMN_AND_PART, ReadOptions, Splitting
from agmodel.data.reader.headers import COLUMNS, ROLES, plain_name
from agmodel.data.reader.table import Table
from agmodel.data.tokenizer import BETWEEN, split
from agmodel.errors import InputError
from agmodel.messages import Message, Setting

ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++""")
# As pandas saves a list or an array. Brackets with a space inside them are tokens.
LIST = re.compile(rf"\[(?:(?:{ITEM.pattern})(?:,\s*|\s+(?!\])|(?=\])))*+\]")
OPTIONAL = ("guidance", "group")  # one file may have them, and the next not
BOTH_COLUMNS = Message(Setting("source_column"), " and ", Setting("target_column"))

Places = dict[str, int]  # each role's index among a record's cells


class RowText(NamedTuple):
    """The texts of one example, before they are split into tokens."""

    line: int
    source: str = ""
    target: str = ""
    guidance: str = ""
    features: str = ""
    group: str = ""


def table_rows(table: Table, options: ReadOptions) -> list[RowText]:
    """Return the table's rows, and reject those whose cells do not fit its columns."""
    if not table.records:
        return []
    places = column_places(table, options)
    _check_widths(table, places, options)
    texts = {role: column_texts(table, place, role, options) for role, place in places.items()}
    if part := COLUMN_AND_PART.fullmatch(str(options.group_column)):
        labels = texts["group"]
        texts["group"] = [_part(label, int(part[2]), options) for label in labels]
    rows = []
    for index, record in enumerate(table.records):
        if record.line not in table.bad_rows:
            rows.append(RowText(record.line, **{role: texts[role][index] for role in texts}))
    return rows


def column_texts(table: Table, place: int, role: str, options: ReadOptions) -> list[str]:
    """Return a column's cells as text, and reject the rows whose cell cannot be."""
    cells = table.column(place)
    may_hold_lists = table.delimiter and role not in OPTIONAL
    if may_hold_lists and _are_lists(cells, options.splitting(role)):
        table.note(f"The {role} cells are lists, so each item is read as a token.")
        cells = list(map(_items, cells))
    texts = []
    for record, cell in zip(table.records, cells, strict=True):
        try:
            texts.append(_cell_text(cell, role, options))
        except InputError as error:
            table.reject(record.line, error.message)
            texts.append("")
    return texts


def fitted_to_header(
    options: ReadOptions, header: list[str], overrides: Container[str] = ()
) -> ReadOptions:
    """Return the options with their columns corrected by this file's header.

    A role goes to the column that the header names after it. Columns in `overrides` stay as they
    are, and so do those that were chosen by a name that the header has.
    """
    names = list(map(plain_name, header))
    changes = {}
    for role, column in options.columns.items():
        setting = f"{role}_column"
        is_in_header = isinstance(column, str) and plain_name(column) in names
        if setting in overrides or is_in_header:
            continue
        is_taken = isinstance(column, int) and column <= len(names) and names[column - 1] in ROLES
        if role in names or is_taken:  # if it is taken, the role is then reported missing
            changes[setting] = role
    return options.model_copy(update=changes)


def overrules(options: ReadOptions, header: list[str]) -> bool:
    """Say whether columns are chosen against the header's names, as to swap source and target."""
    names = dict(enumerate(map(plain_name, header), start=1))
    for role, column in options.columns.items():
        if isinstance(column, int) and role in names.values() and names.get(column) != role:
            return True
    return False


def column_places(table: Table, options: ReadOptions) -> Places:
    """Return each role's index: as chosen, else as the header names it, else the first free one."""
    places = _chosen_places(table, options)
    group = {"group": places.pop("group")} if "group" in places else {}  # it may share a column
    if table.header:
        return _places_by_header(table, options, places, group) | group

    free = [place for place in range(len(ROLES)) if place not in places.values()]
    wanted = COLUMNS[:2] if options.columns else COLUMNS
    missing = [role for role in wanted if role not in places]
    for role, place in zip(missing, free, strict=False):
        if place in group.values():
            raise table.error(
                table.records[0].line,
                f"the groups' column would also be the {role}. Say where that is with ",
                Setting(f"{role}_column"),
                ".",
            )
        places[role] = place
    return places | group


def named_places(header: list[str], name: str) -> list[int]:
    """Return the columns of exactly this name or, failing that, of one that means the same."""
    alike = [place for place, own in enumerate(header) if plain_name(own) == plain_name(name)]
    return [place for place in alike if header[place] == name] or alike


def _places_by_header(table: Table, options: ReadOptions, chosen: Places, group: Places) -> Places:
    """Return the chosen places, with those of the roles that the header names.

    The source or the target may still be missing. If some columns were chosen, and just as many are
    left as are missing, they take those. Otherwise the file is refused.
    """
    places = dict(chosen)
    free = [i for i, name in enumerate(table.header) if name and i not in chosen.values()]
    for role in COLUMNS:
        if role not in options.columns:
            named = [place for place in free if plain_name(table.header[place]) == role]
            places |= _single_place(role, named, table)
    taken = {*places.values(), *group.values()}
    free = [place for place in free if place not in taken]
    missing = [role for role in COLUMNS[:2] if role not in places]
    if missing and not (options.columns and len(free) == len(missing)):
        raise table.error(
            table.header_line,
            f"the {missing[0]} is missing. Choose it with ",
            Setting(f"{missing[0]}_column"),
            f" from: {', '.join(table.header)}.",
        )
    return places | dict(zip(missing, free, strict=False))


def _chosen_places(table: Table, options: ReadOptions) -> Places:
    """Return the index of each column that the options choose, by its number or its name."""
    line = table.header_line or table.records[0].line
    places: Places = {}
    for role, column in options.columns.items():
        if isinstance(column, int):
            places[role] = column - 1
            continue
        places |= _single_place(role, named_places(table.header, column), table)
        if role not in places and role not in OPTIONAL:
            names = ", ".join(table.header or table.records[0].cells)
            raise table.error(
                line,
                f"no column is named '{column}'. Here are: {names}. Choose one with ",
                Setting(f"{role}_column"),
                ".",
            )
    exclusive = [place for role, place in places.items() if role != "group"]
    if len(set(exclusive)) < len(exclusive):
        raise table.error(line, "one column is chosen for two things.")
    return places


def _single_place(role: str, places: list[int], table: Table) -> Places:
    """Return a role's one place, or nothing if it has none. Refuse a header that gives it two."""
    if len(places) > 1:
        raise table.error(table.header_line, f"the header names two {role} columns.")
    return {role: places[0]} if places else {}


def row_width(table: Table) -> int:
    """Return how many cells a row should have.

    That is the header's number. Without a header, it is the first row's or the commonest number,
    whichever is greater.
    """
    if table.header or not table.records:
        return len(table.header)
    widths = Counter(len(record.cells) for record in table.records)
    return max(len(table.records[0].cells), widths.most_common(1)[0][0])


def _check_widths(table: Table, places: Places, options: ReadOptions) -> None:
    """Reject rows whose cells have slipped, and note the columns that are left out."""
    names = table.header
    if not names and options.columns:
        names = [str(place + 1) for place in range(row_width(table))]
    width = max(len(names), max(places.values()) + 1)
    needed = [role for role in options.columns if role not in OPTIONAL]
    too_wide = Message(
        f"more than {width} columns. A header row, or ",
        BOTH_COLUMNS,
        ", can say which to read. No cell may hold a tab; in CSV, a cell that holds the "
        "delimiter needs quotes.",
    )
    for line, cells in table.records:
        if any(cells[width:]):
            table.reject(line, too_wide)
        for role in needed:
            if places[role] >= len(cells):
                table.reject(line, f"there is no column {places[role] + 1} for the {role}.")
    if unused := [name for i, name in enumerate(names) if name and i not in places.values()]:
        table.note(f"Columns that are not used: {', '.join(unused)}.")


def _part(label: str, number: int, options: ReadOptions) -> str:
    """Return one of the label's features, counted from 1, or empty text if it has fewer."""
    features = label.split(options.features_separator)
    return features[number - 1] if number <= len(features) else ""


def _are_lists(cells: list[str], into: Splitting) -> bool:
    """Say whether the cells are lists of tokens that pandas has saved as text."""
    # Brackets alone prove nothing: [7] may be a word, and [1, 2] a text to split into characters.
    signs = "'\"" if into == "characters" else "'\" "
    filled = list(filter(None, cells))
    return all(map(LIST.fullmatch, filled)) and not set(signs).isdisjoint("".join(filled))


def _items(cell: str) -> list[str]:
    """Return the items of a list that pandas has saved as text."""
    items = []
    for item in ITEM.findall(cell):
        if item[0] in "'\"":
            escaped = item[1:-1].encode("latin-1", "backslashreplace")
            item = escaped.decode("unicode_escape", "replace")
        items.append(item)
    return items


def _cell_text(cell: Any, role: str, options: ReadOptions) -> str:
    """Return a cell as the text that it would be between tabs."""
    if isinstance(cell, str) or cell is None:
        return cell or ""
    items = cell if isinstance(cell, list) else [cell]
    allowed = (str, int, float, bool, NoneType) if role in OPTIONAL else (str, int)
    if any(type(item) not in allowed for item in items):
        raise InputError(f"'{role}' must be text, or a flat list.")
    texts = list(map(str, items))
    if role not in ("source", "target"):
        between = " " if role == "guidance" else options.features_separator
        return between.join(texts)
    into = options.splitting(role)
    text = BETWEEN[into].join(texts)
    unit: Splitting = "words" if into == "text" else into  # an item may hold punctuation
    if isinstance(cell, list) and ("" in texts or len(split(text, unit)) != len(texts)):
        raise InputError(f"each item of the list in '{role}' must be one token ({unit}).")
    return text
