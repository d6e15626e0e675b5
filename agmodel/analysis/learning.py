"""What learning curves show: the split that tells models apart, and where their lines end."""

from collections.abc import Sequence
from statistics import median

import pandas as pd

from agmodel.analysis.labels import as_rows, group_label, listed, split_label
from agmodel.measures import MEASURES
from agmodel.runs.catalog import Group

ACCURACY = "sequence_accuracy"
APART = 0.1  # models that end this far apart on the usual split need no other


def measures(groups: Sequence[Group], history: pd.DataFrame) -> list[str]:
    """Those that were recorded. Without a stop token, the two accuracies are one."""
    stopping = all(group.first.settings.stop_token for group in groups)
    offered = (name for name in MEASURES if stopping or name != "length_given_accuracy")
    return [name for name in offered if history[name].notna().any()]


def telling_split(groups: Sequence[Group], history: pd.DataFrame) -> str:
    run = groups[0].first

    def gap(split: str) -> float:
        ends = _ends(history[history.split == split_label(split)], ACCURACY).values()
        return max(ends, default=0) - min(ends, default=0)

    if gap(run.headline_split) >= APART:
        return run.headline_split
    widest = max((name for name in run.record.data.digests if name != "train"), key=gap, default="")
    return widest if gap(widest) >= APART else run.headline_split


def finding(history: pd.DataFrame, measure: str, finished: bool = True) -> str:
    """Where the highest and the lowest line end, on the first split."""
    split = history.split.iloc[0]
    ends = _ends(history[history.split == split], measure)
    if not ends:
        return f"These models did not record their {MEASURES[measure].lower()} on {as_rows(split)}."
    ranked = sorted(ends, key=ends.__getitem__, reverse=True)
    form = ".2f" if measure.endswith("loss") else ".0%"
    said = [f"{ends[name]:{form}} for {name}" for name in dict.fromkeys([ranked[0], ranked[-1]])]
    what = "accuracy" if measure == ACCURACY else MEASURES[measure].lower()
    return f"On {as_rows(split)}, {what} {'ends at' if finished else 'is now'} {listed(said)}."


def _ends(history: pd.DataFrame, measure: str) -> dict[str, float]:
    known = history[history[measure].notna()]
    last = known[known.step == known.groupby("run").step.transform("max")]
    return {str(name): end for name, end in last.groupby("run")[measure].mean().items()}


def sample_note(groups: Sequence[Group], splits: Sequence[str]) -> str:
    """Why a curve may end away from the score that the other pages give."""
    for group in groups:
        kept, last = (
            median(getattr(r.record, n) for r in group.runs) for n in ("best_step", "step")
        )
        if group.first.record.finished and kept < last / 2:
            return (
                f" Other pages show the step that validation chose, which for {group_label(group)} "
                f"is about {kept:,.0f}."
            )
    watched = [
        rows
        for run in (group.first for group in groups)
        for score in run.record.scores
        if score.name in splits and (rows := run.settings.watched_rows(score.name)) < score.examples
    ]
    return f" Curves sample {min(watched):,} rows, so final scores differ." if watched else ""
