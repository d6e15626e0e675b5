"""A comparison written out: its table as Markdown, LaTeX or CSV, and its findings in words."""

import re
from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd

from agmodel.comparison.table import BASELINE, LENGTH, LINKS, SEEN, VALIDATION, Comparison
from agmodel.comparison.verdicts import TOO_FEW_SEEDS

Format = Literal["markdown", "latex", "csv"]
SUFFIXES: dict[Format, str] = {"markdown": "md", "latex": "tex", "csv": "csv"}
MARKS = {
    VALIDATION: ("a", "Too high: validation rows, which chose the checkpoint, are in this test."),
    SEEN: ("b", "Too high: some of these sources were seen in training. Unseen is without them."),
    LINKS: ("c", "Too high: the oracle gave this model the test's links."),
    LENGTH: ("d", "This model was told how many tokens to write, and others were not."),
}
CAPPED = "A capped output never stopped. It counts as wrong, and is not in the edit distance."


def readable(comparison: Comparison) -> pd.DataFrame:
    """The table in per cent and points, split by split. An empty column is left out."""
    rows = []
    for row in comparison.table.to_dict("records"):
        capped = f" ({row['capped_outputs']:,} capped)" if row["capped_outputs"] else ""
        unseen = _number(100 * row["unseen_accuracy"], 1) if row["seen_rows"] else ""
        rows.append(
            {
                "Split": row["split"],
                "Model": row["model"],
                "Seeds": str(len(row["runs"])),
                "Accuracy, %": f"{100 * row['sequence_accuracy']:.1f}",
                "95% interval": f"{100 * row['low']:.1f} to {100 * row['high']:.1f}",
                "Unseen, %": unseen,
                "Edit distance": _number(row["edit_distance"], 2) + capped,
                "Difference, points": _gain(row),
                "Verdict": row["verdict"],
                "Notes": ", ".join(MARKS[mark][0] for mark in row["marks"]),
            }
        )
    table = pd.DataFrame(sorted(rows, key=lambda row: comparison.splits.index(row["Split"])))
    return table.drop(columns=[name for name in ("Unseen, %", "Notes") if not table[name].any()])


def legend(comparison: Comparison) -> list[str]:
    """What goes under the table."""
    used = set(comparison.table.marks.explode())
    notes = [f"({letter}) {text}" for mark, (letter, text) in MARKS.items() if mark in used]
    return [*notes, CAPPED] if comparison.table.capped_outputs.any() else notes


def as_markdown(table: pd.DataFrame, notes: Sequence[str] = ()) -> str:
    safe = table.map(_plain).rename(columns=_plain)
    return "\n\n".join([safe.to_markdown(index=False, disable_numparse=True), *notes]) + "\n"


def for_spreadsheet(comparison: Comparison) -> pd.DataFrame:
    table = comparison.table
    return table.assign(runs=table.runs.map(len), marks=table.marks.map("; ".join)).round(6)


def findings(comparison: Comparison) -> str:
    """The cautions, every setting that differs and the verdicts, as Markdown."""
    parts = list(map(_plain, comparison.cautions()))
    if len(differences := comparison.differences()):
        parts += ["The models differ in:", as_markdown(differences).rstrip()]
    if verdicts := [v for split in comparison.splits for v in comparison.verdicts(split)]:
        parts.append("\n".join(f"- {_plain(sentence)}" for sentence in verdicts))
    return "\n\n".join(parts) + "\n"


def _gain(row: dict[Any, Any]) -> str:
    """With too few seeds it has no interval, which would be read as a verdict."""
    low, gain, high = (f"{100 * row[f'difference{end}']:+.1f}" for end in ("_low", "", "_high"))
    return {BASELINE: "", TOO_FEW_SEEDS: gain}.get(row["verdict"], f"{gain} ({low} to {high})")


def _number(value: float, decimals: int) -> str:
    return "–" if pd.isna(value) else f"{value:.{decimals}f}"


def _plain(text: str) -> str:
    """An underscore inside a word is no emphasis, and is left for the eye."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
