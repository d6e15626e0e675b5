"""A comparison's tables in LaTeX. They need only booktabs."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

import pandas as pd

from agmodel.comparison.summary import MISSING, Entry, SummaryTable

# In em. The model's name takes what is left of the line.
WIDTHS = {
    "Seeds": 2.6,
    r"Accuracy, \% (95\% interval)": 7.2,
    r"Edit distance, token error \%": 4.4,
    "Difference, points": 7.8,
    "Verdict": 4.2,
}
GAP = 0.8
HEADING_LETTERS = 14  # in a line of a summary's heading
ARROWS = str.maketrans({"↑": r"$\uparrow$", "↓": r"$\downarrow$"})
ESCAPES = str.maketrans(
    {sign: rf"\{sign}" for sign in "&%$#_{}"}
    | {sign: f"${sign}$" for sign in "<>|"}  # without T1 fonts they print as other signs
    | {sign: f"{{{sign}}}" for sign in "[]*`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {'"': r"\texttt{\char34}"}
)


def summary_as_latex(summary: SummaryTable) -> str:
    """Return the summary as one plain tabular, with its legend beneath."""
    (corner, *titles), *rows = summary.grid(_entry)
    lines = [
        rf"\begin{{tabular}}{{l{'r' * len(titles)}}}",
        r"\toprule",
        " & ".join([corner, *map(_heading, titles)]) + r" \\",
        r"\midrule",
    ]
    for title, *entries in rows:
        cells = ["--" if entry == MISSING else entry for entry in entries]
        lines.append(" & ".join([_escaped(title), *cells]) + r" \\")
    lines += [r"\bottomrule", r"\end{tabular}"]
    legend = _escaped(" ".join(summary.legend()), longest_word=30).translate(ARROWS)
    lines.append(rf"\par\smallskip{{\footnotesize\raggedright {legend}\par}}")
    return "\n".join(lines) + "\n"


def _entry(entry: Entry) -> str:
    accuracy = rf"\textbf{{{entry.accuracy}}}" if entry.is_best else entry.accuracy
    if not entry.marks:
        return accuracy
    # The marks take no width, so that the digits of a column stay in line.
    return rf"{accuracy}\rlap{{\textsuperscript{{{entry.marks.translate(ARROWS)}}}}}"


def _heading(title: str) -> str:
    """Return a column's title, in several lines if it is long."""
    lines = [_escaped(line) for line in textwrap.wrap(title, HEADING_LETTERS)]
    if len(lines) == 1:
        return lines[0]
    stacked = r"\strut\\".join(lines)
    return rf"\shortstack[r]{{{stacked}}}"


def as_latex(table: pd.DataFrame, notes: Sequence[str]) -> str:
    """Return the full table, as wide as the text.

    Each split and group is a tabular of its own, so that a long table can go on to the next page.
    """
    titles = table.Split + ": " + table.Group if "Group" in table else table.Split
    blocks = [_block(str(title), rows) for title, rows in table.groupby(titles, sort=False)]
    blocks[0] = [r"\toprule", _line(["Model", *WIDTHS]), *blocks[0]]
    blocks[-1].append(r"\bottomrule")

    lines = [r"\par\begingroup\footnotesize\raggedright"]
    for block in blocks:
        lines += [rf"\begin{{tabular}}{{@{{}}{_columns()}@{{}}}}", *block, r"\end{tabular}\par"]
    lines += [rf"\smallskip {_escaped(note, longest_word=30)}\par" for note in notes]
    lines.append(r"\endgroup")
    return "\n".join(lines) + "\n"


def _columns() -> str:
    """Return the tabular's columns, in which the model's name takes what the others leave."""
    taken = sum(WIDTHS.values()) + GAP * len(WIDTHS)
    widths = [rf"\dimexpr\linewidth-{taken:.1f}em\relax", *(f"{em}em" for em in WIDTHS.values())]
    gap = rf"@{{\hspace{{{GAP}em}}}}"
    return gap.join(f"p{{{width}}}" for width in widths)


def _block(title: str, rows: pd.DataFrame) -> list[str]:
    """Return the lines of one split or group, under a title that spans all columns."""
    text = rf"\raggedright\itshape {_escaped(title, longest_word=30)}"
    heading = rf"\multicolumn{{{len(WIDTHS) + 1}}}{{@{{}}p{{\linewidth}}@{{}}}}{{{text}}} \\"
    return [r"\midrule", heading, *map(_row, rows.to_dict("records"))]


def _row(row: dict[Any, Any]) -> str:
    """Return one model's line. Cells hold several figures, so that the table fits a page."""
    marks = rf"\textsuperscript{{{row['Notes']}}}" if row.get("Notes") else ""
    accuracy = rf"{row['Accuracy, %']}{marks}\newline ({row['95% interval']})"
    if validation := row.get("Validation, %"):
        accuracy += rf"\newline validation: {validation}"
    if unseen := row.get("Unseen, %"):
        accuracy += rf"\newline unseen: {unseen}"
    edits = rf"{row['Edit distance']}\newline {row['Token error rate, %']}"
    gain = re.sub("[-+]", r"$\g<0>$", row["Difference, points"])
    figures = [cell.replace(" (", r"\newline (") for cell in (edits, gain)]
    name = _escaped(row["Model"], longest_word=10)
    return _line([name, row["Seeds"], accuracy, *figures, row["Verdict"]])


def _line(cells: Sequence[str]) -> str:
    return " & ".join(rf"\raggedright {cell}" for cell in cells) + r" \tabularnewline"


def _escaped(text: str, longest_word: int | None = None) -> str:
    """Return a user's text as LaTeX. A word that would stick out of its column may break."""
    words = []
    for word in re.split("([ -])", " ".join(text.split())):
        may_break = longest_word is not None and len(word) > longest_word
        between_letters = r"\allowbreak{}" if may_break else ""
        words.append(between_letters.join(letter.translate(ESCAPES) for letter in word))
    return re.sub("-(?=-)", "-{}", "".join(words))  # two hyphens would make a dash
