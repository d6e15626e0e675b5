"""Another system's outputs for a test: one a line, or the test's rows with them as targets."""

from pathlib import Path

from agmodel.config import Reading
from agmodel.data.example import Example, Tokens
from agmodel.data.files import DataFile
from agmodel.data.formats import LineError
from agmodel.data.inputs import read_inputs
from agmodel.data.loading import decode, is_parquet, read_bytes
from agmodel.data.tokenizer import Tokenizer
from agmodel.errors import InputError

MOST = 0.9  # of a test's sources


def read_outputs(
    path: Path, reading: Reading, tokenizer: Tokenizer, test: DataFile, test_name: str
) -> list[Tokens]:
    content = read_bytes(path)
    try:
        lines = [] if is_parquet(content) else decode(content, path, reading, []).lines
        has_columns = is_parquet(content) or any("\t" in line.strip() for line in lines)
        filled = _as_rows(path, reading, tokenizer, test, has_columns)
    except LineError as error:
        raise InputError(f"{path.name}, {error}") from None
    outputs = [row.target for row in filled] or [*map(tokenizer.target, _of_rows(lines, test))]
    if len(outputs) != len(test.examples):
        raise InputError(
            f"{path.name} has {len(outputs):,} lines, and {test_name} has {len(test.examples):,} "
            "rows. It needs one output for each row, in the same order."
        )
    for number, (ours, theirs) in enumerate(zip(test.examples, filled, strict=False), 1):
        if ours.source != theirs.source:
            raise InputError(
                f"{path.name} has columns, but its row {number} has another source than that of "
                f"{test_name}. Give the outputs alone, one a line."
            )
    if filled and not any(outputs):
        raise InputError(f"{path.name} has no outputs as its targets. Give them alone, one a line.")
    return outputs


def _as_rows(
    path: Path, reading: Reading, tokenizer: Tokenizer, test: DataFile, has_columns: bool
) -> list[Example]:
    """An output may hold commas. They part columns only if that gives the test's sources."""
    try:
        file = read_inputs(path, reading, tokenizer, guided=False, is_csv=True)
    except InputError:
        if has_columns:
            raise
        return []
    sources = {row.source for row in test.examples}
    found = sources.intersection(row.source for row in file.examples)
    answered = len(found) >= MOST * len(sources) and any(row.target for row in file.examples)
    return file.examples if has_columns or answered or not file.table.delimiter else []


def _of_rows(lines: list[str], test: DataFile) -> list[str]:
    """Without blank lines where the test has no row, or else without those past its last."""
    own = [lines[row.line - 1] for row in test.rows] if len(lines) == test.line_count else []
    if own and "".join(own).split() == "".join(lines).split():
        return own
    filled = max((number for number, line in enumerate(lines, 1) if line.strip()), default=0)
    return lines[: max(filled, len(test.rows))]
