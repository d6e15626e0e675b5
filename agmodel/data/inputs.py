"""A file of inputs to decode, read so that its outputs can be put into it."""

from collections.abc import Container
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from agmodel.config.reading import ReadOptions
from agmodel.data import advice
from agmodel.data.columns import OPTIONAL, column_places, table_rows
from agmodel.data.example import Example
from agmodel.data.files import fitted_to_run, tokenized, with_dot_settled
from agmodel.data.reader import read_table
from agmodel.data.reader.headers import plain_name
from agmodel.data.reader.table import ParsedRow, Table
from agmodel.data.tokenizer import Tokenizer
from agmodel.errors import InputError
from agmodel.messages import Message, Setting


@dataclass(frozen=True)
class InputFile:
    """A file's inputs, and a table of it with a cell for each output."""

    examples: list[Example]  # a target that the file leaves empty is ()
    table: Table
    target_place: int

    @property
    def notes(self) -> list[Message]:
        return self.table.notes

    @property
    def lines(self) -> list[int]:
        """The line of each example."""
        return [record.line for record in self.table.records]

    @property
    def line_count(self) -> int:
        return len(self.table.lines)

    @property
    def is_text(self) -> bool:
        return self.table.format != "parquet"


def read_inputs(
    path: Path,
    options: ReadOptions,
    tokenizer: Tokenizer,
    guided: bool,
    overrides: Container[str] = (),
) -> InputFile:
    """Read sources alone, or rows whose target is empty or filled. Read guidance if `guided`."""
    is_source_chosen = "source_column" in overrides
    is_source_later = is_source_chosen and options.columns["source"] != 1
    table = read_table(
        path,
        options,
        needs_columns=bool(options.features_column) or is_source_later,
        is_own_header=partial(
            _is_header_of_sources, options=options, is_source_chosen=is_source_chosen
        ),
    )
    if not table.records:
        table.settle_bad_rows(skip=False)
        raise InputError(f"{path.name} holds no inputs.")
    _note_guesses(table, options)
    if table.format == "lines" and not (table.header or is_source_later or options.features_column):
        options = options.without_columns()  # those of the run's own files
    options = fitted_to_run(options, table, tokenizer, overrides)
    if table.format != "lines":
        advice.check_first_row(table, options)

    _add_target_column(table, options)
    rows = table_rows(table, options)
    tokenizer = with_dot_settled(tokenizer, rows)
    if not guided:
        rows = [row._replace(guidance="") for row in rows]
    _, examples = tokenized(table, rows, tokenizer)
    table.settle_bad_rows(options.skip_bad_rows)
    return InputFile(examples, table, column_places(table, options)["target"])


def _is_header_of_sources(cells: list[str], options: ReadOptions, is_source_chosen: bool) -> bool:
    """Say whether a first row is a header, though the only known name in it is the source's.

    A name such as `input` may also be a word to decode. It is taken for one if the file has
    features, if the source's column was chosen, or if a later cell is empty or holds a space.
    """
    if is_source_chosen or options.features_column or "source" not in map(plain_name, cells):
        return False
    return all(cell and " " not in cell for cell in cells[1:])


def _note_guesses(table: Table, options: ReadOptions) -> None:
    """Note a first row that was taken for a header, and lines whose commas were taken for text."""
    names = list(map(plain_name, table.header))
    is_chosen = isinstance(options.source_column, str)
    if table.delimiter and "source" in names and "target" not in names and not is_chosen:
        table.note(
            f"Line {table.header_line} is read as a header. If it is a row, use ",
            Setting("source_column", 1),
            ".",
        )
    first_cell = table.records[0].cells[0]
    if table.format == "lines" and not options.input_format and {",", ";"} & set(first_cell):
        table.note(
            "Each line is read as one source. If it has columns, use ",
            Setting("input_format", "csv"),
            ".",
        )


def _add_target_column(table: Table, options: ReadOptions) -> None:
    """Give every record a cell for its target, where the file has left that out."""
    if table.header:
        table.header = _header_with_target(table.header, options)
    places = column_places(table, options)
    target = places["target"]
    last = max(place for role, place in places.items() if role not in OPTIONAL)
    one_short = sum(len(record.cells) == last for record in table.records)
    is_whole = any(len(record.cells) > last for record in table.records)
    is_left_out = not table.header and target < last and one_short and not is_whole
    width = max(len(table.header), target + 1)
    records = []
    for line, cells in table.records:
        if is_left_out:
            cells = [*cells[:target], "", *cells[target:]]
        records.append(ParsedRow(line, cells + [""] * (width - len(cells))))
    table.records = records


def _header_with_target(header: list[str], options: ReadOptions) -> list[str]:
    """Return the header, with a column for the outputs added if it has none."""
    names = list(map(plain_name, header))
    column = options.target_column
    if isinstance(column, str):
        return header if plain_name(column) in names else [*header, column]
    if column:
        return header + ["target"] * (column - len(header))
    is_source_unnamed = "source" not in names and not options.source_column
    two_are_left = sum(map(bool, header)) == len(options.columns) + 2
    if "target" in names or (is_source_unnamed and two_are_left):
        return header
    return [*header, "target"]
