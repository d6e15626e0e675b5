"""Which format a file is in. A flag is always obeyed; then the suffix decides; then the content."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path, PurePath

from agmodel.config.reading import FileFormat, ReadOptions
from agmodel.data.example import LINK
from agmodel.data.reader.headers import SAMPLE, HeaderFinder
from agmodel.data.reader.objects import json_object
from agmodel.data.reader.separated import BARS, BARS_THEN_TAB, DELIMITER_HINT, SCAN_LINE
from agmodel.data.reader.table import Table
from agmodel.errors import InputError
from agmodel.messages import Setting

SUFFIXES: dict[str, FileFormat] = {
    ".tsv": "tsv",
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".parquet": "parquet",
}
UNREAD_SUFFIXES = {
    *(".conll", ".conllu", ".xml", ".tmx", ".html", ".pdf", ".docx"),
    *(".xls", ".xlsx", ".ods", ".arrow", ".pkl", ".zip", ".gz", ".bz2", ".xz"),
}
FORMATS_READ = (
    "The formats that are read are tab-separated text (TSV), CSV, JSON Lines, Parquet, SCAN, "
    "fast_align and parallel files, with one example a line."
)
PARQUET_START = b"PAR1"
JSON_LINE = re.compile(r'\s*\{\s*"[^"]+"\s*:')
JSON_ARRAY = re.compile(r'\s*\[\s*\{\s*"')
CONLL_COMMENT = re.compile(r"# (sent_id|text|newdoc id|global\.columns) = [^\t]*$")
QUOTED_CELL = re.compile(r'"[^"]*"')


def check_suffix(name: str) -> None:
    """Refuse a file whose suffix names a format that is not read."""
    suffix = PurePath(name).suffix.lower()
    if suffix in UNREAD_SUFFIXES:
        raise InputError(
            f"{name} is a {suffix} file, which is not read. {FORMATS_READ} If it is one of those, "
            "say which with ",
            Setting("input_format"),
            ".",
        )


def is_parquet(path: Path, content: bytes, options: ReadOptions) -> bool:
    """Say whether the file is Parquet. No text holds a NUL byte, whatever its suffix says."""
    if options.input_format:
        return options.input_format == "parquet"
    has_parquet_bytes = content.startswith(PARQUET_START) and b"\0" in content
    return path.suffix.lower() == ".parquet" or has_parquet_bytes


def text_format(
    table: Table, options: ReadOptions, finder: HeaderFinder, needs_columns: bool
) -> tuple[FileFormat, str]:
    """Return the format of the table's lines, and the delimiter between their cells."""
    sample = [line for _, line in table.filled_lines()[:SAMPLE]]
    chosen = options.input_format or _by_suffix(table, sample, finder)
    chosen = chosen or _by_content(table, sample, options, finder, needs_columns)
    if chosen == "csv":
        return chosen, _csv_delimiter(table, sample, options, finder)
    if chosen == "fast_align":
        return chosen, BARS_THEN_TAB if _are_pairs_beside_links(sample) else BARS
    return chosen, "\t" if chosen in ("tsv", "lines") else ""


def marked_format(lines: Sequence[str]) -> FileFormat | None:
    """Return the format whose own marks these lines have, such as JSON's braces, if any."""
    first = lines[0] if lines else ""
    if json_object(first) and JSON_LINE.match(first):
        return "jsonl"
    if SCAN_LINE.match(first):
        return "scan"
    if _are_pairs_beside_links(lines):
        return "fast_align"
    if _most(lines, _has_tab):
        return None
    if JSON_LINE.match(first) or _most(lines, JSON_LINE.match):
        return "jsonl"
    return "fast_align" if _most(lines, lambda line: BARS in line) else None


def _by_suffix(table: Table, sample: list[str], finder: HeaderFinder) -> FileFormat | None:
    """Return the suffix's format, unless no line could be a row of it."""
    named = SUFFIXES.get(table.suffix)
    if named == "tsv":
        has_cells = any(map(_has_tab, table.lines)) and not _are_pairs_beside_links(sample)
        return named if has_cells else None
    if named != "csv":
        return named
    if sample and all(map(json_object, sample)):
        return None
    if _header_delimiter(sample, finder):
        return named
    bare = _without_quoted_cells(sample)
    is_tabbed = all("\t" in line for line in bare)  # as spreadsheets save Unicode text
    if _most(bare, lambda line: "," in line or ";" in line):
        return "tsv" if is_tabbed else named
    if marked := marked_format(sample):
        return marked
    return "tsv" if _most(bare, _has_tab) else named


def _by_content(
    table: Table, sample: list[str], options: ReadOptions, finder: HeaderFinder, needs_columns: bool
) -> FileFormat:
    """Return the format that the first lines look like."""
    if not sample:
        return "lines"
    _refuse_unread_content(table, sample, needs_columns)
    if marked := marked_format(sample):
        return marked
    if hint := DELIMITER_HINT.fullmatch(sample[0]):
        return "tsv" if hint[1] == "\t" else "csv"
    if _most(sample, _has_tab):
        return "tsv"
    # Among texts, a line that reads like a header is likelier to be one more text.
    if _header_delimiter(sample if needs_columns else sample[:1], finder):
        return "csv"
    if any(map(_has_tab, sample)):
        return "tsv"
    if not needs_columns:
        return "lines"
    if table.suffix != ".tsv" and _has_csv_rows(sample):
        return "csv"
    return "tsv" if any("\t" in line for line in sample) else "lines"


def _refuse_unread_content(table: Table, sample: list[str], needs_columns: bool) -> None:
    """Refuse a JSON array or CoNLL-U, which would otherwise be misread as another format."""
    first_line = table.filled_lines()[0][0]
    is_array = JSON_ARRAY.match("".join(sample[:3])) and not _has_tab(sample[0])
    if is_array and (needs_columns or table.suffix == ".json"):
        raise table.error(first_line, "this is a JSON array. Save it with one object on each line.")
    if CONLL_COMMENT.match(sample[0]):
        raise table.error(first_line, f"this is CoNLL-U, which is not read. {FORMATS_READ}")


def _csv_delimiter(
    table: Table, sample: list[str], options: ReadOptions, finder: HeaderFinder
) -> str:
    """Return a comma or a semicolon, as the file's hint, its header or most of its lines say."""
    first_line = sample[0] if sample else ""
    if hint := DELIMITER_HINT.fullmatch(first_line):
        return hint[1]
    if delimiter := _header_delimiter(sample, finder):
        return delimiter
    bare = _without_quoted_cells(sample)
    semicolons = sum(";" in line for line in bare)
    commas = sum("," in line for line in bare)
    if semicolons != commas or not commas:
        return ";" if semicolons > commas else ","
    if options.features_column and options.features_separator in (";", ","):
        return ";,".replace(options.features_separator, "")
    raise table.error(
        table.filled_lines()[0][0],
        "both commas and semicolons could separate the columns. Add a header row, or use tabs.",
    )


def _header_delimiter(lines: list[str], finder: HeaderFinder) -> str:
    """Return the semicolon or comma that splits one of these lines into a header, if any."""
    for delimiter in ";,":
        split_lines = [line for line in lines if delimiter in line and not _has_tab(line)]
        for place, line in enumerate(split_lines):
            cells = [cell.strip() for cell in line.replace('"', "").split(delimiter)]
            is_sentence = _reads_as_text(line, delimiter) and any(" " in cell for cell in cells)
            if finder.is_header(cells, is_first=place == 0) and not is_sentence:
                return delimiter
    return ""


def _has_csv_rows(lines: list[str]) -> bool:
    """Say whether a comma or a semicolon separates cells in most lines."""
    bare = _without_quoted_cells(lines)
    by_commas = _most(bare, lambda line: not _reads_as_text(line, ","))
    return by_commas or _most(bare, lambda line: not _reads_as_text(line, ";"))


def _reads_as_text(line: str, delimiter: str) -> bool:
    """Say whether the delimiter does not seem to separate cells in this line.

    That is so if the line has none, or if the first is followed by a space or is inside brackets.
    """
    before, found, after = line.strip().partition(delimiter)
    in_sentence = after.startswith(" ") and not before.startswith('"')
    in_brackets = before.count("(") > before.count(")")
    return not found or in_sentence or in_brackets


def _are_pairs_beside_links(lines: Sequence[str]) -> bool:
    """Say whether these are an aligner's input lines, with its output pasted after a tab."""
    for line in lines:
        pair, _, links = line.partition("\t")
        if BARS not in pair or LINK.sub("", links).strip():
            return False
    return any(map(_has_tab, lines))


def _without_quoted_cells(lines: list[str]) -> list[str]:
    return QUOTED_CELL.sub('""', "\n".join(lines)).split("\n")


def _has_tab(line: str) -> bool:
    return "\t" in line.strip()


def _most(lines: Sequence[str], test: Callable[[str], object]) -> bool:
    return sum(bool(test(line)) for line in lines) > len(lines) / 2
