"""A comparison written out: its table as Markdown, LaTeX or CSV, and its findings in words."""

import re
from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd

from agmodel.analysis.labels import as_rows, listed
from agmodel.comparison.models import is_counterpart
from agmodel.comparison.table import BASELINE, ENSEMBLE, LENGTH, LINKS, SEEN, VALIDATION, Comparison
from agmodel.comparison.verdicts import FEWEST_SEEDS, NOT_SETTLED, TOO_FEW_SEEDS, WORSE

Format = Literal["markdown", "latex", "csv"]
SUFFIXES: dict[Format, str] = {"markdown": "md", "latex": "tex", "csv": "csv"}
MARKS = {
    VALIDATION: ("a", "Too high: validation rows, which chose the checkpoint, are in this test."),
    SEEN: ("b", "Too high: some of these sources were seen in training. Unseen is without them."),
    LINKS: ("c", "Too high: given the test's links by the oracle."),
    LENGTH: ("d", "Told how many tokens to write, which is easier than stopping unaided."),
    ENSEMBLE: ("e", "The seeds decode as one. Such a system has no seeds of its own to vary."),
}
CAPPED = (
    "A capped output never stopped, and was cut off. It counts as wrong and in the token error "
    "rate, but not in the edit distance."
)
MORE_SEEDS = (
    f"A verdict needs {FEWEST_SEEDS} seeds of each model. Add some with compare --seeds "
    f"{FEWEST_SEEDS} or train --seed N, or give several files of predictions under one name."
)


def readable(comparison: Comparison) -> pd.DataFrame:
    """The table in per cent and points, split by split. An empty column is left out."""
    rows = []
    for row in comparison.table.to_dict("records"):
        capped = f" ({row['capped_outputs']:,} capped)" if row["capped_outputs"] else ""
        unseen = _number(100 * row["unseen_accuracy"], 1) if row["seen_rows"] else ""
        rows.append(
            {
                "Split": row["split"],
                "Group": row["group"] if pd.notna(row["group"]) else "",
                "Model": row["model"],
                "Seeds": str(len(row["runs"])),
                "Accuracy, %": f"{100 * row['sequence_accuracy']:.1f}",
                "95% interval": f"{100 * row['low']:.1f} to {100 * row['high']:.1f}",
                "Unseen, %": unseen,
                "Edit distance": _number(row["edit_distance"], 2) + capped,
                "Token error rate, %": _number(100 * row["token_error_rate"], 1),
                "Difference, points": _gain(row),
                "Verdict": row["verdict"],
                "Notes": ", ".join(MARKS[mark][0] for mark in row["marks"]),
            }
        )
    rows.sort(key=lambda row: (comparison.splits.index(row["Split"]), row["Group"]))
    table = pd.DataFrame(rows)
    empty = [name for name in ("Group", "Unseen, %", "Notes") if not table[name].any()]
    return table.replace({"Group": {"": "all"}}).drop(columns=empty)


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
    if TOO_FEW_SEEDS in set(comparison.without_ensembles.verdict):
        parts.insert(0, MORE_SEEDS)
    if len(differences := comparison.differences()):
        parts += ["The models differ in:", as_markdown(differences).rstrip()]
    if verdicts := [v for split in comparison.splits for v in sentences(comparison, split)]:
        parts.append("\n".join(f"- {_plain(sentence)}" for sentence in verdicts))
    return "\n\n".join(parts) + "\n"


def sentences(comparison: Comparison, split: str) -> list[str]:
    """One for each model but the first."""
    where, found = f"{comparison.models[0].name} on {split}", []
    for row in comparison.on(split).to_dict("records")[1:]:
        (low, gain, high), verdict = _points(row), row["verdict"]
        claim = f"{verdict} {'against' if verdict == NOT_SETTLED else 'than'} {where}"
        claim += f" ({gain} points; 95% interval {low} to {high})"
        if verdict == TOO_FEW_SEEDS:
            claim = f"{gain} points against {where}, with too few seeds for a verdict"
        found.append(f"{row['run']}: {claim}.")
    return found


def headline(comparison: Comparison, split: str) -> str:
    """How another system does; or what guidance does to the baseline; or how the best one does."""
    (baseline, *others), (first, *rows) = comparison.models, comparison.on(split).to_dict("records")
    if not rows:
        return f"{baseline.name} gets {first['sequence_accuracy']:.0%} of {as_rows(split)} right."
    twins = [
        row
        for row, model in zip(rows, others, strict=True)
        if model.kind[1] == "guided"
        and baseline.runs
        and is_counterpart(baseline.runs[0], model.runs[0])
    ]
    outside = [row for row, model in zip(rows, others, strict=True) if not model.runs]
    twins = [] if outside else twins
    row = max(outside or twins or rows, key=lambda row: row["difference"])
    (low, gain, high), name, rival = _points(row), row["run"], baseline.name
    figure = f"{gain} points ({low} to {high})"
    if row["verdict"] == TOO_FEW_SEEDS:
        needs = f"A verdict needs {FEWEST_SEEDS} seeds of each."
        return f"{name} differs from {rival} by {gain} points. {needs}"
    if row["verdict"] == NOT_SETTLED:
        question = "guidance helps here" if twins else f"{name} beats {rival}"
        return (
            f"Whether {question} is not settled: {figure}. More seeds or test rows may settle it."
        )
    if twins and row["verdict"] == WORSE:
        return f"Guidance hurts here: {figure}."
    if twins:
        whole = comparison.table[comparison.table.group.isna()]
        harmed = [*map(as_rows, whole.split[(whole.model == name) & (whole.verdict == WORSE)])]
        but = f", but it hurts on {listed(harmed)}" if harmed else ""
        return f"Guidance helps here: {figure}{but}."
    return f"{name} is {row['verdict']} than {rival} here: {figure}."


def _points(row: dict[Any, Any]) -> list[str]:
    """A difference between the ends of its interval. One that rounds to nothing has no sign."""
    points = (round(100 * row[f"difference{end}"], 1) for end in ("_low", "", "_high"))
    return [f"{each:+.1f}" if each else "0.0" for each in points]


def _gain(row: dict[Any, Any]) -> str:
    """With too few seeds it has no interval, which would be read as a verdict."""
    low, gain, high = _points(row)
    return {BASELINE: "", TOO_FEW_SEEDS: gain}.get(row["verdict"], f"{gain} ({low} to {high})")


def _number(value: float, decimals: int) -> str:
    return "–" if pd.isna(value) else f"{value:.{decimals}f}"


def _plain(text: str) -> str:
    """An underscore inside a word is no emphasis, and is left for the eye."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
