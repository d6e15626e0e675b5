"""A comparison written out: its table as Markdown or CSV, and its findings in words."""

import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import pandas as pd

from agmodel.analysis.labels import as_rows, listed
from agmodel.comparison.baselines import is_counterpart
from agmodel.comparison.cautions import cautions, how_outputs_were_read
from agmodel.comparison.models import ComparedModel
from agmodel.comparison.table import BASELINE, ENSEMBLE, LENGTH, SEEN, VALIDATION, Comparison
from agmodel.comparison.verdicts import BETTER, FEWEST_SEEDS, NOT_SETTLED, TOO_FEW_SEEDS, WORSE
from agmodel.measures import GIVEN_LINKS, ORACLE_MARKS

Format = Literal["markdown", "latex", "csv"]
ScoreRow = dict[Any, Any]  # of a comparison's table


class Note(NamedTuple):
    """A footnote of the table."""

    letter: str
    meaning: str


SUFFIXES: dict[Format, str] = {"markdown": "md", "latex": "tex", "csv": "csv"}
MARKS = {
    VALIDATION: Note(
        "a", "Too high: validation rows, which chose the checkpoint, are in this test."
    ),
    SEEN: Note("b", "Too high: some of these sources were seen in training."),
    GIVEN_LINKS: Note("c", ORACLE_MARKS[GIVEN_LINKS]),
    LENGTH: Note("d", "Told how many tokens to write, which is easier than stopping unaided."),
    ENSEMBLE: Note("e", "The seeds decode as one. Such a system has no seeds of its own to vary."),
}
UNSEEN = "Unseen is the accuracy on the sources that training lacks."
ANY_ANSWER = "Any answer is the share of sources whose output is one of their several targets."
CAPPED = "A capped output never stopped. It counts as wrong, and is scored as it was cut off."
MORE_SEEDS = (
    f"A verdict needs {FEWEST_SEEDS} seeds of each model. Add some with compare --seeds "
    f"{FEWEST_SEEDS} or train --seed N, or give several files of predictions under one name."
)
OPTIONAL_COLUMNS = (
    "Group",
    "Any answer, %",
    "Validation, %",
    "Unseen, %",
    "Notes",
)  # left out where they are empty
# An underscore inside a word is no emphasis, and is left for the eye.
MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def readable(comparison: Comparison) -> pd.DataFrame:
    """Return the table as text, in per cent and points, split by split."""
    rows = [_readable_row(row) for row in comparison.table.to_dict("records")]
    rows.sort(key=lambda row: (comparison.splits.index(row["Split"]), row["Group"]))
    table = pd.DataFrame(rows)
    empty = [name for name in OPTIONAL_COLUMNS if not table[name].any()]
    return table.replace({"Group": {"": "all"}}).drop(columns=empty)


def _readable_row(row: ScoreRow) -> dict[str, str]:
    """Return a row of the table as text, by the titles of its columns."""
    capped = f" ({row['capped_outputs']:,} capped)" if row["capped_outputs"] else ""
    any_answer = row["any_answer_accuracy"]
    validation = row["validation_accuracy"]
    return {
        "Split": row["split"],
        "Group": row["group"] if pd.notna(row["group"]) else "",
        "Model": row["model"],
        "Seeds": str(len(row["runs"])),
        "Accuracy, %": per_cent(row["sequence_accuracy"]),
        "95% interval": f"{per_cent(row['low'])} to {per_cent(row['high'])}",
        "Any answer, %": per_cent(any_answer) if pd.notna(any_answer) else "",
        "Validation, %": per_cent(validation) if pd.notna(validation) else "",
        "Unseen, %": per_cent(row["unseen_accuracy"]) if row["seen_rows"] else "",
        "Edit distance": f"{row['edit_distance']:.2f}{capped}",
        "Token error rate, %": per_cent(row["token_error_rate"]),
        "Difference, points": _gain(row),
        "Verdict": row["verdict"],
        "Notes": ", ".join(MARKS[mark].letter for mark in row["marks"]),
    }


def legend(comparison: Comparison) -> list[str]:
    """Return the notes that go under the table."""
    used = set(comparison.table.marks.explode())
    notes = [f"({note.letter}) {note.meaning}" for mark, note in MARKS.items() if mark in used]
    if SEEN in used:
        notes.append(UNSEEN)
    if comparison.table.any_answer_accuracy.notna().any():
        notes.append(ANY_ANSWER)
    if comparison.table.capped_outputs.any():
        notes.append(CAPPED)
    return notes


def as_markdown(table: pd.DataFrame, notes: Sequence[str] = ()) -> str:
    """Return a table of text as Markdown, with the notes under it."""
    safe = table.map(escaped).rename(columns=escaped)
    return "\n\n".join([safe.to_markdown(index=False, disable_numparse=True), *notes]) + "\n"


def for_spreadsheet(table: pd.DataFrame) -> pd.DataFrame:
    """Return a comparison's table with one number or text in each cell."""
    return table.assign(runs=table.runs.map(len), marks=table.marks.map("; ".join)).round(6)


def findings(comparison: Comparison, with_settings: bool = True) -> str:
    """Return the cautions, every setting that differs and the verdicts, as Markdown."""
    notes = [*how_outputs_were_read(comparison), *cautions(comparison)]
    parts = list(map(escaped, notes))
    if TOO_FEW_SEEDS in set(comparison.without_ensembles.verdict):
        parts.insert(0, MORE_SEEDS)
    differences = comparison.differences()
    if with_settings and len(differences):
        parts += ["The models differ in:", as_markdown(differences).rstrip()]
    verdicts = [each for split in comparison.splits for each in sentences(comparison, split)]
    if verdicts:
        parts.append("\n".join(f"- {escaped(sentence)}" for sentence in verdicts))
    return "\n\n".join(parts) + "\n"


def findings_by_data_set(comparisons: Sequence[Comparison]) -> str:
    """Return the findings on one data set, or more briefly on each of several."""
    if len(comparisons) == 1:
        return findings(comparisons[0])
    sections = []
    for comparison in comparisons:
        found = findings(comparison, with_settings=False)
        if found.strip():
            sections.append(f"## {escaped(comparison.data_name)}\n\n{found}")
    return "\n".join(sections)


def sentences(comparison: Comparison, split: str) -> list[str]:
    """Return each model's verdict against the baseline, in a sentence."""
    rival = f"{comparison.models[0].name} on {split}"
    found = []
    for row in comparison.on(split).to_dict("records")[1:]:
        low, gain, high = _points(row)
        figure = f"({gain} points; 95% interval {low} to {high})"
        if row["verdict"] == TOO_FEW_SEEDS:
            claim = f"{gain} points against {rival}, with too few seeds for a verdict"
        elif row["verdict"] == NOT_SETTLED:
            claim = f"{NOT_SETTLED} against {rival} {figure}"
        else:
            claim = f"{row['verdict']} than {rival} {figure}"
        found.append(f"{row['run']}: {claim}.")
    return found


def headline(comparison: Comparison, split: str) -> str:
    """Return the main finding: on another system, or on guidance, or else on the best model.

    A model that beats both the baseline and its guided counterpart comes before guidance.
    """
    baseline, *others = comparison.models
    rows = {row["run"]: row for row in comparison.on(split).to_dict("records")}
    if not others:
        accuracy = rows[baseline.name]["sequence_accuracy"]
        return f"{baseline.name} gets {accuracy:.0%} of {as_rows(split)} right."

    outside = [model for model in others if not model.runs]
    guided = [] if outside else [model for model in others if _adds_guidance(model, baseline)]

    def best_row(models: list[ComparedModel]) -> ScoreRow:
        return max((rows[model.name] for model in models), key=lambda row: row["difference"])

    main = best_row(outside or guided or others)
    finding = _finding(comparison, main, guided=bool(guided))
    best = best_row(others)
    if guided and best["difference"] > main["difference"] and best["verdict"] == BETTER:
        return f"{_finding(comparison, best, guided=False)} {finding}"
    return finding


def _finding(comparison: Comparison, row: ScoreRow, guided: bool) -> str:
    """Say how a row's model compares with the baseline. If `guided`, only guidance differs."""
    baseline = comparison.models[0]
    name = row["run"]
    verdict = row["verdict"]
    low, gain, high = _points(row)
    figure = f"{gain} points ({low} to {high})"

    if verdict == TOO_FEW_SEEDS:
        needs = f"A verdict needs {FEWEST_SEEDS} seeds of each."
        return f"{name} differs from {baseline.name} by {gain} points. {needs}"
    if verdict == NOT_SETTLED:
        question = "guidance helps here" if guided else f"{name} beats {baseline.name}"
        advice = "More seeds or test rows may settle it."
        return f"Whether {question} is not settled: {figure}. {advice}"
    if not guided:
        return f"{name} is {verdict} than {baseline.name} here: {figure}."
    if verdict == WORSE:
        return f"Guidance hurts here: {figure}."
    harmed = _splits_where_worse(comparison, name)
    exception = f", but it hurts on {listed(harmed)}" if harmed else ""
    return f"Guidance helps here: {figure}{exception}."


def _adds_guidance(model: ComparedModel, baseline: ComparedModel) -> bool:
    if not baseline.runs or model.kind[1] != "guided":
        return False
    return is_counterpart(baseline.runs[0], model.runs[0])


def _splits_where_worse(comparison: Comparison, model: str) -> list[str]:
    table = comparison.table
    is_worse = table.group.isna() & (table.model == model) & (table.verdict == WORSE)
    return [as_rows(split) for split in table.split[is_worse]]


def _points(row: ScoreRow) -> list[str]:
    """Return a row's difference as signed text in points: [low, mean, high].

    A figure that rounds to 0 has no sign.
    """
    shares = row["difference_low"], row["difference"], row["difference_high"]
    points = [round(100 * share, 1) for share in shares]
    return [f"{each:+.1f}" if each else "0.0" for each in points]


def _gain(row: ScoreRow) -> str:
    """Return a row's difference from the baseline, with its interval if it has a verdict."""
    if row["verdict"] == BASELINE:
        return ""
    low, gain, high = _points(row)
    if row["verdict"] == TOO_FEW_SEEDS:  # an interval would be read as a verdict
        return gain
    return f"{gain} ({low} to {high})"


def per_cent(share: float) -> str:
    return "–" if pd.isna(share) else f"{100 * share:.1f}"


def escaped(text: str) -> str:
    """Return a user's text on one line, so that Markdown shows it as it is."""
    return MARKDOWN_SIGNS.sub(r"\\\g<0>", " ".join(text.split()))
