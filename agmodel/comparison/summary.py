"""The one table for a paper: models against data sets, or groups against models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from agmodel.analysis.labels import listed
from agmodel.comparison import report
from agmodel.comparison.table import BASELINE, Comparison
from agmodel.comparison.verdicts import BETTER, FEWEST_SEEDS, TOO_FEW_SEEDS, WORSE

ARROWS = {BETTER: "↑", WORSE: "↓"}
MISSING = "–"  # for a model that was not trained on a data set


class Entry(NamedTuple):
    """One model's score on a data set or a group, as the table shows it."""

    accuracy: str
    is_best: bool
    marks: str  # an arrow for a settled difference, and then the letters of the notes


@dataclass(frozen=True)
class SummaryTable:
    """One accuracy for each model on each data set, or on each group of rows."""

    comparisons: Sequence[Comparison]  # one for each data set
    by_group: bool = False

    @property
    def all_rows(self) -> pd.DataFrame:
        """The comparisons' tables as one."""
        return pd.concat([each.table for each in self.comparisons], ignore_index=True)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The comparisons' rows that it shows, each with its model's label and its `part`."""
        rows = []
        for comparison in self.comparisons:
            labels = self._labels(comparison)
            kinds = {model.name: model.kind for model in comparison.models}
            for row in comparison.table.to_dict("records"):
                if self.by_group or pd.isna(row["group"]):
                    model = row["model"]
                    part = self._part_title(comparison, row)
                    rows.append(row | {"label": labels[model], "kind": kinds[model], "part": part})
        return pd.DataFrame(rows)

    def grid(self, written: Callable[[Entry], str]) -> list[list[str]]:
        """Return the header and then each row, with the entries as `written` makes them."""
        scores = self.scores.assign(shown=self.scores.sequence_accuracy.map(report.per_cent))
        best = scores.shown.astype(float).groupby(scores.part).max()  # ties as they are shown
        cells = {}
        for row in scores.to_dict("records"):
            arrow = ARROWS.get(row["verdict"], "")
            letters = ",".join(report.MARKS[mark].letter for mark in row["marks"])
            is_best = float(row["shown"]) == best[row["part"]]
            entry = Entry(row["shown"], is_best, arrow + letters)
            cells[row["label"], row["part"]] = written(entry)

        parts = list(dict.fromkeys(self.scores.part))
        grid = [["Group" if self.by_group else "Model", *parts]]
        for label in dict.fromkeys(self.scores.label):
            grid.append([label, *(cells.get((label, part), MISSING) for part in parts)])
        if self.by_group:
            return [list(column) for column in zip(*grid, strict=True)]
        return grid

    def legend(self) -> list[str]:
        """Return the notes that go under the table."""
        seeds = self.scores.runs.map(len)
        counts = " to ".join(map(str, sorted({seeds.min(), seeds.max()})))
        basis = "with one seed" if seeds.max() == 1 else f"as the mean over {counts} seeds"
        notes = [f"Sequence accuracy in per cent, {basis}. The best is in bold."]
        verdicts = set(self.scores.verdict)
        if verdicts - {TOO_FEW_SEEDS, BASELINE}:
            notes.append(
                f"↑ is better and ↓ worse than {self._baselines()}: the 95% interval of the "
                "difference leaves out zero. Without an arrow, a difference is not settled."
            )
        if TOO_FEW_SEEDS in verdicts:
            notes.append(f"A difference can be settled only with {FEWEST_SEEDS} seeds of each.")
        used = set(self.scores.marks.explode())
        marks = [mark for name, mark in report.MARKS.items() if name in used]
        return notes + [f"({mark.letter}) {mark.meaning}" for mark in marks]

    def as_markdown(self) -> str:
        header, *rows = self.grid(_in_markdown)
        header = [report.escaped(title) for title in header]
        rows = [[report.escaped(title), *entries] for title, *entries in rows]
        table = pd.DataFrame(rows, columns=header).to_markdown(index=False, disable_numparse=True)
        return "\n\n".join([table, *map(report.escaped, self.legend())]) + "\n"

    @property
    def _has_several_data_sets(self) -> bool:
        return len(self.comparisons) > 1

    def _labels(self, comparison: Comparison) -> dict[str, str]:
        """Return each model's label in the summary, by the model's name.

        With several data sets, a label leaves out the data's name, so that one model has one label
        on all of them. The names stay as they are if two labels would then be equal.
        """
        labels = {model.name: model.name_without_data for model in comparison.models}
        are_distinct = len(set(labels.values())) == len(labels)
        if self._has_several_data_sets and are_distinct:
            return labels
        return {name: name for name in labels}

    def _part_title(self, comparison: Comparison, row: dict[Any, Any]) -> str:
        """Return the title of a row's data set, test and group, without what all have in common."""
        titles = []
        if self._has_several_data_sets:
            titles.append(comparison.data_name)
        stands_in_for_a_test = row["split"] == "validation"
        if len(comparison.splits) > 1 or stands_in_for_a_test:
            titles.append(row["split"])
        if self.by_group:
            titles.append("(all)" if pd.isna(row["group"]) else row["group"])
        return ": ".join(titles) or row["split"]

    def _baselines(self) -> str:
        """Return the baseline's label, or each one's with its data sets if they differ."""
        rows = self.scores[self.scores.verdict == BASELINE]
        data_sets = rows.groupby("label", sort=False).data.unique()
        if len(data_sets) == 1:
            return str(data_sets.index[0])
        return listed([f"{label} (on {listed(list(names))})" for label, names in data_sets.items()])


def _in_markdown(entry: Entry) -> str:
    accuracy = f"**{entry.accuracy}**" if entry.is_best else entry.accuracy
    return f"{accuracy} {entry.marks}".strip()
