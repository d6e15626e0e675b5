"""Finding a table's header among its first rows."""

from collections.abc import Callable
from typing import NamedTuple

from agmodel.config.reading import ReadOptions
from agmodel.data.reader.table import ParsedRow, Table
from agmodel.messages import Setting

SAMPLE = 50  # the lines in which the format and a header are looked for
COLUMNS = ("source", "target", "guidance")  # of a file that has no header, in their order
ROLES = (*COLUMNS, "features")
ALIASES = {"input": "source", "src": "source", "output": "target", "tgt": "target"}


def plain_name(name: str) -> str:
    """Return a column's name in lower case, and `source` or `target` for their other names."""
    name = name.strip().lower()
    return ALIASES.get(name, name)


class HeaderFinder(NamedTuple):
    """Knows a header by the roles that it names, or by the names that the user chose."""

    options: ReadOptions
    is_own_header: Callable[[list[str]], bool]

    def is_header(self, cells: list[str], is_first: bool) -> bool:
        """Say whether these cells are a header. The caller's names count only in a first row."""
        names = set(map(plain_name, cells))
        if "source" in names and len(names.intersection(ROLES)) > 1:
            return True
        for column in self.options.columns.values():
            if isinstance(column, str) and plain_name(column) in names:
                return True
        return is_first and self.is_own_header(cells)

    def take_header(self, table: Table) -> None:
        """Move the header, if there is one, out of the table's records. Drop any title above it."""
        start = self._header_place(table)
        if start is None:
            return
        examples_above = [record for record in table.records[:start] if _has_columns(record)]
        line, header = table.records[start]
        if examples_above and isinstance(self.options.source_column, int):
            return  # the columns are known, and that row only happens to read like a header
        if examples_above:
            raise table.error(
                examples_above[0].line,
                f"this looks like an example, but a header comes after it, on line {line}. If that "
                "is an example too, use ",
                Setting("source_column", 1),
                Setting("target_column", 2),
                ".",
            )
        if start:
            table.note(f"What stands above the header on line {line} is a title.")
        table.header = header
        table.header_line = line
        table.records = table.records[start + 1 :]
        for record in table.records:
            if record.cells == header and _has_columns(record):
                table.reject(record.line, "the header is repeated. Remove this line.")

    def _header_place(self, table: Table) -> int | None:
        """Return the header's index among the table's records, or None if there is none."""
        # In a single column nothing tells a title from a row, so only the first can be a header.
        candidates = table.records[:SAMPLE]
        if not any(map(_has_columns, candidates)):
            candidates = candidates[:1]
        is_first = True
        for place, record in enumerate(candidates):
            may_be_first = is_first and (place == 0 or _has_columns(record))
            if self.is_header(record.cells, may_be_first):
                return place
            is_first = is_first and not _has_columns(record)
        return None


def _has_columns(record: ParsedRow) -> bool:
    return sum(map(bool, record.cells)) > 1
