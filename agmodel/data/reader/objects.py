"""Parsing JSON Lines and Parquet, whose rows are objects with named values."""

import json
from collections.abc import Iterator
from typing import Any

from agmodel.data.reader.table import Object, ParsedRow, Table
from agmodel.data.reader.text import MAX_BYTES, too_large
from agmodel.errors import InputError
from agmodel.messages import Setting

MAX_KEYS = 1000
MAX_DEPTH = 10


def json_object(line: str) -> Object | None:
    """Return the object that the line holds, or None if it holds anything else."""
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def parse_json_lines(table: Table) -> None:
    """Make each line's object a row."""
    lines = table.filled_lines()
    for number, line in lines:
        fields = json_object(line)
        if fields is None:
            table.reject(number, "this is not a JSON object, as other lines are.")
        else:
            table.objects[number] = fields
    if lines and not table.objects:
        raise table.error(
            lines[0][0],
            "this is not a JSON object, nor is any other line. JSON Lines has one on each. If the "
            "file is in another format, name that with ",
            Setting("input_format"),
            ".",
        )
    _tabulate(table)


def parquet_table(name: str, content: bytes) -> Table:
    """Return the table of a Parquet file, whose rows count as its lines."""
    import pyarrow.parquet

    rows = []
    size = 0
    try:
        for batch in pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content)).iter_batches(256):
            size += batch.nbytes
            if size > MAX_BYTES:  # it may unpack to far more than its size
                raise too_large(name)
            rows += batch.to_pylist()
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{name} cannot be read as Parquet: {error}") from None
    table = Table(name, "parquet", lines=[""] * len(rows), objects=dict(enumerate(rows, start=1)))
    _tabulate(table)
    return table


def _tabulate(table: Table) -> None:
    """Give the table a column for each key. A nested one is named by its path: translation.de."""
    rows = {number: dict(_flat(fields)) for number, fields in table.objects.items()}
    keys: dict[str, None] = {}
    for number, fields in rows.items():
        keys |= dict.fromkeys(fields)
        if len(keys) > MAX_KEYS:
            raise table.error(number, f"over {MAX_KEYS:,} different keys, which is the limit.")
    table.header = [key.encode(errors="replace").decode() for key in keys]  # of any escape
    table.header_line = min(rows, default=0)
    table.records = [ParsedRow(number, [*map(fields.get, keys)]) for number, fields in rows.items()]


def _flat(fields: Object, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield an object's values by their keys, with nested keys joined by dots."""
    for key, value in fields.items():
        if isinstance(value, dict) and prefix.count(".") < MAX_DEPTH:
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
