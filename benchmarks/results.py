"""Write the tables of the README and the docs anew: `python -m benchmarks.results`.

A table stands under one of two markers:

    <!-- table: NAME -->     one of `tables()`
    <!-- scores: SWEEP -->   experiments/SWEEP.csv; `runs=PATTERN` and `measure=METRIC` may follow
"""

import re

import pandas as pd

from agmodel import paths
from benchmarks import public_data_tables, reference_tables, scores, shipped_tables
from benchmarks.measured import as_markdown

DOCUMENTS = [paths.APP / "README.md", *sorted((paths.APP / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- (?P<kind>table|scores): (?P<name>.+?) -->\n)(?:\|.*\n)*", re.MULTILINE)


def tables() -> dict[str, pd.DataFrame]:
    return shipped_tables.tables() | public_data_tables.tables() | reference_tables.tables()


def filled(document: str, made: dict[str, pd.DataFrame]) -> str:
    """The document, with the table under each of its markers written anew."""

    def markdown(match: re.Match[str]) -> str:
        if match["kind"] == "scores":
            sweep, *options = match["name"].split()
            table = scores.table(sweep, **dict(option.split("=") for option in options))
        else:
            table = made[match["name"]]
        return match[1] + as_markdown(list(table.columns), table.to_numpy().tolist())

    return BLOCK.sub(markdown, document)


if __name__ == "__main__":
    made = tables()
    for path in DOCUMENTS:
        path.write_text(filled(path.read_text(encoding="utf-8"), made), encoding="utf-8")
