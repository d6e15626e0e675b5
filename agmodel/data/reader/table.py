"""What the reader makes of a file: rows of cells, and what there is to say about them."""

from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, NamedTuple

from agmodel.config.reading import FileFormat
from agmodel.errors import InputError
from agmodel.messages import Message, Part, Setting

NAMED_LINES = 20  # the most that a note lists

Line = tuple[int, str]  # its number, from 1, and its text
Object = dict[str, Any]


class ParsedRow(NamedTuple):
    """One row's cells, and the line on which it starts."""

    line: int
    cells: list[Any]  # text, but in JSON Lines and Parquet


@dataclass
class Table:
    """A file's rows. Each stage of reading fills it in further."""

    name: str  # of the file
    format: FileFormat = "lines"
    delimiter: str = ""  # empty for JSON Lines, Parquet, SCAN and parallel files
    encoding: str = "utf-8"
    lines: list[str] = field(default_factory=list)  # all of them; a Parquet row's is empty
    header: list[str] = field(default_factory=list)  # empty if there is none
    header_line: int = 0
    records: list[ParsedRow] = field(default_factory=list)
    objects: dict[int, Object] = field(default_factory=dict)  # JSON and Parquet rows, by line
    bad_rows: dict[int, Message] = field(default_factory=dict)  # what is wrong, by line
    notes: list[Message] = field(default_factory=list)

    @property
    def suffix(self) -> str:
        return PurePath(self.name).suffix.lower()

    def filled_lines(self) -> list[Line]:
        """Return the lines that hold text and are not known to be malformed."""
        numbered = enumerate(self.lines, start=1)
        return [(n, line) for n, line in numbered if line.strip() and n not in self.bad_rows]

    def column(self, place: int) -> list[Any]:
        """Return each record's cell at this place, or empty text if the record ends before it."""
        return [cells[place] if place < len(cells) else "" for _, cells in self.records]

    def note(self, *parts: Part) -> None:
        """Keep something that the user should know about how the file was read."""
        self.notes.append(Message(f"{self.name}: ", *parts))

    def error(self, line: int, *parts: Part) -> InputError:
        """Return the error that refuses the whole file because of this line."""
        return InputError(f"{self.name}, line {line}: ", *parts)

    def reject(self, line: int, *parts: Part) -> None:
        """Mark a row as malformed. Only the first cause is kept."""
        self.bad_rows.setdefault(line, Message(*parts))

    def settle_bad_rows(self, skip: bool) -> None:
        """Refuse the file for its first malformed row or, if `skip`, drop and name them all."""
        if not self.bad_rows:
            return
        self.records = [record for record in self.records if record.line not in self.bad_rows]
        lines = sorted(self.bad_rows)
        cause = self.bad_rows[lines[0]]
        counted = f"{len(lines):,} of {len(lines) + len(self.records):,}"
        if skip and self.records:
            self.note(
                f"Malformed rows that are skipped: {counted}, on {_lines_in_words(lines)}. ",
                f"On line {lines[0]}, ",
                cause,
            )
            return
        if len(lines) > len(self.records):  # then the file is misread, and skipping is no cure
            raise self.error(lines[0], cause)
        offer = Message(f" Malformed rows: {counted}. To pass over them, use ")
        raise self.error(lines[0], cause, offer, Setting("skip_bad_rows"), ".")


def _lines_in_words(lines: list[int]) -> str:
    *others, last = map(str, lines)
    if len(lines) > NAMED_LINES:
        return f"lines {', '.join(others[:NAMED_LINES])} …"
    return f"lines {', '.join(others)} and {last}" if others else f"line {last}"
