"""From files on a disk to their text, or to the table that they hold."""

import glob
import itertools
import math
import re
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from agmodel.config import Reading
from agmodel.data.formats import COLUMNS, LineError, Table, object_table, split_lines
from agmodel.data.tokenizer import escaped
from agmodel.errors import InputError

MAX_BYTES = 200 * 2**20
PARQUET = b"PAR1"
SHOWN_WORDS = 8


class Text(NamedTuple):
    lines: list[str]
    encoding: str


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _too_large(path)
        return path.read_bytes()
    except OSError as error:
        message = f"Cannot read {path}: {error.strerror}."
        sides = [] if path.exists() else sorted(path.parent.glob(f"{glob.escape(path.name)}.*"))
        if len(sides) > 1:
            names = ", ".join(side.name for side in sides)
            message += f" Choose among {names} with --source-suffix and --target-suffix."
        raise InputError(message) from None


def decode(content: bytes, path: Path, reading: Reading, notes: list[str]) -> Text:
    code_page = reading.encoding or "cp1252"
    matches = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", code_page], threshold=math.inf
    )
    # Tokens need not look like prose, so no reading is too messy, and valid UTF-8 always wins.
    match = max(matches, key=lambda match: "utf_8" in match.could_be_from_charset, default=None)
    if match is None:
        raise InputError(
            f"{path.name} is not text in UTF-8 or {code_page}. Save it as tab-separated UTF-8 or "
            "as CSV, or name its code page with --encoding."
        )
    text, encoding = str(match), match.encoding
    if content.isascii():
        encoding = reading.encoding or "utf_8"
    elif encoding == "utf_8" and match.bom:
        encoding = "utf_8_sig"
    elif encoding == "cp1252" and not reading.encoding:
        notes.append(
            f"It is not UTF-8, so it is read as Windows-1252: {_accented_words(text)}. If that is "
            "misspelled, name the code page, as in --encoding cp1254 for Turkish."
        )
    return Text(split_lines(text), encoding)


def parallel_table(paths: list[Path], reading: Reading, notes: list[str]) -> tuple[Table, int]:
    """Line N of each file is a cell of row N. The number is that of the sources' lines."""
    columns = []
    for path in paths:
        try:
            columns.append(decode(read_bytes(path), path, reading, notes).lines)
        except LineError as error:
            raise InputError(f"{path.name}, {error}") from None
    rows = itertools.zip_longest(*columns, fillvalue="")
    cells = enumerate(([cell.strip() for cell in row] for row in rows), start=1)
    records = [(number, row) for number, row in cells if any(row)]
    for path, lines in zip(paths, columns, strict=True):
        if records and len(lines) < records[-1][0]:
            counts = ", ".join(f"{p.name} {len(c):,}" for p, c in zip(paths, columns, strict=True))
            raise InputError(
                f"{path.name} ends early. Parallel files need as many lines: {counts}."
            )
    notes.append(f"It is read line by line with {' and '.join(path.name for path in paths[1:])}.")
    return Table(records, list(COLUMNS[: len(paths)]), header_line=1), len(columns[0])


def is_parquet(content: bytes) -> bool:
    return content.startswith(PARQUET) and b"\0" in content


def parquet_table(content: bytes, path: Path) -> Table:
    import pyarrow.parquet

    rows, size = [], 0
    try:
        for batch in pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content)).iter_batches(256):
            if (size := size + batch.nbytes) > MAX_BYTES:  # it may unpack to far more than its size
                raise _too_large(path)
            rows += batch.to_pylist()
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{path.name} cannot be read as Parquet: {error}") from None
    return object_table(list(enumerate(rows, start=1)))


def _too_large(path: Path) -> InputError:
    return InputError(f"{path.name} is over the limit of {MAX_BYTES // 2**20} MB.")


def _accented_words(text: str) -> str:
    """A word for each such letter, since code pages that differ in one agree on many others."""
    words = (word[0] for word in re.finditer(r"[^\s,;]{1,30}", text) if not word[0].isascii())
    first: dict[str, str] = {}
    for word in itertools.islice(words, 1000):
        first |= {letter: word for letter in word if not letter.isascii() and letter not in first}
    return ", ".join(map(escaped, list(dict.fromkeys(first.values()))[:SHOWN_WORDS]))
