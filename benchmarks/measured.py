"""Printing a benchmark's table. With --write, it also goes under `<!-- measured: NAME -->`."""

import re
import sys
from collections.abc import Iterable, Sequence

from agmodel import paths

TINY = "--tiny" in sys.argv  # only to see that a benchmark still runs
RESULTS = paths.APP / "docs" / "results.md"


def as_markdown(columns: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    head, *body = (f"| {' | '.join(map(str, cells))} |\n" for cells in (columns, *rows))
    return "".join([head, "|---" * len(columns), "|\n", *body])


def publish(name: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(table := as_markdown(columns, rows))
    if "--write" in sys.argv and not TINY:
        before, marker, after = RESULTS.read_text("utf-8").partition(f"<!-- measured: {name} -->\n")
        if not marker:
            raise SystemExit(f"{RESULTS} has no place for the table '{name}'.")
        RESULTS.write_text(before + marker + table + re.sub(r"\A(\|.*\n)*", "", after), "utf-8")
