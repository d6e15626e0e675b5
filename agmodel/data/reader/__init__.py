"""The one reader: from a file to a table of text, with notes on how it was read.

Training, decoding and scoring all call `read_table`, and choose their columns from its result.
"""

from collections.abc import Callable
from pathlib import Path

from agmodel.config.reading import ReadOptions
from agmodel.data.file_names import files_of
from agmodel.data.reader import formats, headers, objects, parallel, separated
from agmodel.data.reader.table import Table
from agmodel.data.reader.text import read_bytes, text_table


def read_table(
    path: Path,
    options: ReadOptions,
    *,
    with_parallel: bool = False,
    needs_columns: bool = True,
    is_own_header: Callable[[list[str]], bool] = lambda cells: False,
) -> Table:
    """Read a file as a table. Malformed rows are left in its `bad_rows`, for the caller to settle.

    Args:
        path: The file.
        options: The user's flags, which are always obeyed.
        with_parallel: Read NAME.src together with NAME.tgt, if there is one.
        needs_columns: False if the file may hold one text a line, whose commas separate nothing.
        is_own_header: Whether a first row is a header, by names that only the caller knows.
    """
    if with_parallel and options.input_format in (None, "lines"):
        paths = files_of(path, options)
        if len(paths) > 1:
            return parallel.parallel_table(paths, options)
    if not options.input_format:
        formats.check_suffix(path.name)
    content = read_bytes(path)
    if formats.is_parquet(path, content, options):
        return objects.parquet_table(path.name, content)

    table = text_table(path.name, content, options)
    finder = headers.HeaderFinder(options, is_own_header)
    table.format, table.delimiter = formats.text_format(table, options, finder, needs_columns)
    if table.format == "jsonl":
        objects.parse_json_lines(table)
    elif table.format == "scan":
        separated.parse_scan(table)
    elif table.format == "fast_align":
        separated.parse_fast_align(table)
        finder.take_header(table)
    elif table.format == "lines":
        separated.parse_lines(table)
        finder.take_header(table)
    else:
        separated.parse_delimited(table, options)
        finder.take_header(table)
    return table
