"""A comparison's table in LaTeX, as wide as the text. It needs only booktabs."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

# In em. The model's name takes what is left of the line.
WIDTHS = {
    "Seeds": 2.6,
    r"Accuracy, \% (95\% interval)": 7.2,
    r"Edit distance, token error \%": 4.4,
    "Difference, points": 7.8,
    "Verdict": 4.2,
}
GAP = 0.8
ESCAPES = str.maketrans(
    {sign: rf"\{sign}" for sign in "&%$#_{}"}
    | {sign: f"${sign}$" for sign in "<>|"}  # without T1 fonts they print as other signs
    | {sign: f"{{{sign}}}" for sign in "[]*`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {'"': r"\texttt{\char34}"}
)


def as_latex(table: pd.DataFrame, notes: Sequence[str]) -> str:
    """Each split is a tabular of its own, so that a long table can go on to the next page."""
    taken = sum(WIDTHS.values()) + GAP * len(WIDTHS)
    widths = [rf"\dimexpr\linewidth-{taken:.1f}em\relax", *(f"{em}em" for em in WIDTHS.values())]
    columns = rf"@{{\hspace{{{GAP}em}}}}".join(f"p{{{width}}}" for width in widths)
    parts = []
    titles = (
        table.Split + (": " + table.Group).replace(": ", "") if "Group" in table else table.Split
    )
    for split, rows in table.groupby(titles, sort=False):
        title = rf"\raggedright\itshape {_text(str(split), longest=30)}"
        heading = rf"\multicolumn{{{len(widths)}}}{{@{{}}p{{\linewidth}}@{{}}}}{{{title}}} \\"
        parts.append([r"\midrule", heading, *map(_row, rows.to_dict("records"))])
    parts[0][:0] = [r"\toprule", _line(["Model", *WIDTHS])]
    parts[-1].append(r"\bottomrule")
    begin, end = rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}", r"\end{tabular}\par"
    lines = [line for part in parts for line in (begin, *part, end)]
    lines += [rf"\smallskip {_text(note, longest=30)}\par" for note in notes]
    return "\n".join([r"\par\begingroup\footnotesize\raggedright", *lines, r"\endgroup"]) + "\n"


def _row(row: dict[Any, Any]) -> str:
    marks = rf"\textsuperscript{{{row['Notes']}}}" if row.get("Notes") else ""
    accuracy = rf"{row['Accuracy, %']}{marks}\newline ({row['95% interval']})"
    if unseen := row.get("Unseen, %"):
        accuracy += rf"\newline unseen: {unseen}"
    gain = re.sub("[-+]", r"$\g<0>$", row["Difference, points"])
    edits = rf"{row['Edit distance']}\newline {row['Token error rate, %']}"
    figures = [cell.replace(" (", r"\newline (") for cell in (edits, gain)]
    name = _text(row["Model"], longest=10)
    return _line([name, row["Seeds"], accuracy, *figures, row["Verdict"]])


def _line(cells: Sequence[str]) -> str:
    return " & ".join(rf"\raggedright {cell}" for cell in cells) + r" \tabularnewline"


def _text(text: str, longest: int) -> str:
    """A longer word may break anywhere, or it would stick out of its column."""
    words = re.split("([ -])", " ".join(text.split()))
    escaped = ([letter.translate(ESCAPES) for letter in word] for word in words)
    joined = "".join((r"\allowbreak{}" if len(w) > longest else "").join(w) for w in escaped)
    return re.sub("-(?=-)", "-{}", joined)
