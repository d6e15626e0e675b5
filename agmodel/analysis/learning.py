"""What learning curves show: the split that tells models apart, and where their lines end."""

from collections.abc import Sequence
from statistics import median

import pandas as pd

from agmodel.analysis.labels import as_rows, listed, model_label, split_label
from agmodel.measures import MEASURES
from agmodel.runs.catalog import ModelRuns

ACCURACY = "sequence_accuracy"
APART = 0.1  # models that end this far apart on the headline split need no other


def measures(models: Sequence[ModelRuns], history: pd.DataFrame) -> list[str]:
    """Return the names of the measures that the history has values for.

    Length-given accuracy is left out if a model has no stop token, since it then equals sequence
    accuracy.
    """
    stopping = all(model.first.settings.stop_token for model in models)
    offered = (name for name in MEASURES if stopping or name != "length_given_accuracy")
    return [name for name in offered if history[name].notna().any()]


def telling_split(models: Sequence[ModelRuns], history: pd.DataFrame) -> str:
    """Return the headline split, unless only another one tells the models apart."""
    run = models[0].first

    def spread(split: str) -> float:
        ends = _last_values(history[history.split == split_label(split)], ACCURACY).values()
        return max(ends, default=0) - min(ends, default=0)

    if spread(run.headline_split) >= APART:
        return run.headline_split
    held_out = [name for name in run.record.data.digests if name != "train"]
    widest = max(held_out, key=spread, default="")
    return widest if spread(widest) >= APART else run.headline_split


def finding(history: pd.DataFrame, measure: str, finished: bool = True) -> str:
    """Say where the highest and the lowest line end, on the first split."""
    split = history.split.iloc[0]
    ends = _last_values(history[history.split == split], measure)
    if not ends:
        return f"These models did not record their {MEASURES[measure].lower()} on {as_rows(split)}."
    ranked = sorted(ends, key=ends.__getitem__, reverse=True)
    extremes = dict.fromkeys([ranked[0], ranked[-1]])
    form = ".2f" if measure.endswith("loss") else ".0%"
    scores = [f"{ends[name]:{form}} for {name}" for name in extremes]
    what = "accuracy" if measure == ACCURACY else MEASURES[measure].lower()
    return f"On {as_rows(split)}, {what} {'ends at' if finished else 'is now'} {listed(scores)}."


def _last_values(history: pd.DataFrame, measure: str) -> dict[str, float]:
    """Return each model's mean at the last step that has this measure."""
    known = history[history[measure].notna()]
    last = known[known.step == known.groupby("run").step.transform("max")]
    return {str(name): end for name, end in last.groupby("run")[measure].mean().items()}


def sample_note(models: Sequence[ModelRuns], splits: Sequence[str]) -> str:
    """Say why a curve may end away from the score that the other pages give."""
    for model in models:
        chosen_step = median(run.record.best_step for run in model.runs)
        last_step = median(run.record.step for run in model.runs)
        if model.first.record.finished and chosen_step < last_step / 2:
            return (
                f" Other pages show the step that validation chose, which for {model_label(model)} "
                f"is about {chosen_step:,.0f}."
            )
    samples = []
    for model in models:
        for score in model.first.record.scores:
            watched = model.first.settings.watched_rows(score.name)
            if score.name in splits and watched < score.examples:
                samples.append(watched)
    return f" Curves sample {min(samples):,} rows, so final scores differ." if samples else ""
