"""From a file on a disk to its lines of text."""

import glob
import itertools
import math
import re
from pathlib import Path

import charset_normalizer

from agmodel.config.reading import ReadOptions
from agmodel.data.reader.table import Table
from agmodel.data.tokenizer import printable
from agmodel.errors import InputError
from agmodel.messages import Setting

MAX_BYTES = 200 * 2**20
SHOWN_WORDS = 8
BYTE_ORDER_MARK = "\ufeff"


def read_bytes(path: Path) -> bytes:
    """Return the file's content, unless it is missing or too large."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise too_large(path.name)
        return path.read_bytes()
    except OSError as error:
        cause = f"Cannot read {path}: {error.strerror}."
    sides = sorted(side.name for side in path.parent.glob(f"{glob.escape(path.name)}.*"))
    if path.exists() or len(sides) < 2:
        raise InputError(cause)
    raise InputError(
        f"{cause} Choose among {', '.join(sides)} with ",
        Setting("source_suffix"),
        " and ",
        Setting("target_suffix"),
        ".",
    )


def too_large(name: str) -> InputError:
    return InputError(f"{name} is over the limit of {MAX_BYTES // 2**20} MB.")


def text_table(name: str, content: bytes, options: ReadOptions) -> Table:
    """Return a table that has the file's lines, and no rows yet."""
    try:
        text, encoding = _decoded(content, options)
    except ValueError:
        tried = options.encoding or f"UTF-8 or {options.code_page()}"
        raise InputError(
            f"{name} is not text in {tried}. Save it as tab-separated UTF-8 or as CSV, or name "
            "its code page with ",
            Setting("encoding"),
            ".",
        ) from None
    table = Table(name, encoding=encoding, lines=_split_lines(text))
    if encoding == "cp1252" and not (options.encoding or content.isascii()):
        table.note(
            f"It is not UTF-8, so it is read as Windows-1252: {_accented_words(text)}. If that is "
            "misspelled, name the code page, as in ",
            Setting("encoding", "cp1254"),
            " for Turkish.",
        )
    for number, line in enumerate(table.lines, start=1):
        if "\0" in line:
            table.reject(
                number, "a NUL byte, which is not text. Save the file as tab-separated UTF-8."
            )
        elif "\r" in line.strip():
            table.reject(
                number, "a carriage return stands inside the line. Make it a space or a new line."
            )
    return table


def _decoded(content: bytes, options: ReadOptions) -> tuple[str, str]:
    """Return the text and the encoding to write it back in, or raise a ValueError."""
    if options.encoding:
        return content.decode(options.encoding), options.encoding
    # Tokens need not look like prose, so no text is too messy, and valid UTF-8 always wins.
    matches = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", options.code_page()], threshold=math.inf
    )
    match = max(matches, key=lambda match: "utf_8" in match.could_be_from_charset)
    if content.isascii():
        return str(match), options.encoding_for_ascii()
    has_mark = match.encoding == "utf_8" and match.bom
    return str(match), "utf_8_sig" if has_mark else match.encoding


def _split_lines(text: str) -> list[str]:
    is_old_mac = "\r" in text and "\n" not in text.rstrip("\n")
    # Files that were joined end to end have a byte order mark at the start of each.
    lines = [
        line.strip("\r\n").removeprefix(BYTE_ORDER_MARK)
        for line in text.split("\r" if is_old_mac else "\n")
    ]
    return lines if lines[-1] else lines[:-1]


def _accented_words(text: str) -> str:
    """List a word for each accented letter, since code pages agree on most and differ in a few."""
    words = (word[0] for word in re.finditer(r"[^\s,;]{1,30}", text) if not word[0].isascii())
    by_letter: dict[str, str] = {}
    for word in itertools.islice(words, 1000):
        for letter in word:
            if not letter.isascii():
                by_letter.setdefault(letter, word)
    distinct = list(dict.fromkeys(by_letter.values()))
    return ", ".join(map(printable, distinct[:SHOWN_WORDS]))
