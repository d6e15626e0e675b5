"""A comparison written out: its table as Markdown, LaTeX or CSV, and its findings in words."""

import re
from typing import Any, Literal

import pandas as pd

from agmodel.analysis.comparison import BASELINE, Comparison
from agmodel.analysis.verdicts import TOO_FEW_SEEDS

Format = Literal["markdown", "latex", "csv"]
SUFFIXES: dict[Format, str] = {"markdown": "md", "latex": "tex", "csv": "csv"}


def readable(comparison: Comparison) -> pd.DataFrame:
    """The table in per cent and points, split by split."""
    rows = []
    for row in comparison.table.to_dict("records"):
        rows.append(
            {
                "Split": row["split"],
                "Model": row["model"],
                "Seeds": str(len(row["runs"])),
                "Accuracy, %": f"{100 * row['sequence_accuracy']:.1f}",
                "95% interval": f"{100 * row['low']:.1f} to {100 * row['high']:.1f}",
                "Edit distance": f"{row['edit_distance']:.2f}",
                "Difference, points": _gain(row),
                "Verdict": row["verdict"],
            }
        )
    return pd.DataFrame(sorted(rows, key=lambda row: comparison.splits.index(row["Split"])))


def as_markdown(table: pd.DataFrame) -> str:
    safe = table.map(_plain).rename(columns=_plain)
    return safe.to_markdown(index=False, disable_numparse=True) + "\n"


def as_latex(table: pd.DataFrame) -> str:
    # Without T1 fonts, LaTeX prints these three as other signs.
    return re.sub("[<>|]", r"$\g<0>$", table.to_latex(index=False, escape=True))


def with_seed_counts(comparison: Comparison) -> pd.DataFrame:
    """The table for a spreadsheet: plain numbers."""
    return comparison.table.assign(runs=comparison.table.runs.map(len)).round(6)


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


def _plain(text: str) -> str:
    """An underscore inside a word is no emphasis, and is left for the eye."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
