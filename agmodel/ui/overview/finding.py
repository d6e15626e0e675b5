"""Whether guidance helps on a task, in one sentence, by the rule of Compare."""

from collections.abc import Sequence
from functools import lru_cache

from agmodel.analysis.labels import as_rows, listed, model_label, split_label
from agmodel.analysis.lengths import MOSTLY
from agmodel.analysis.tables import final_scores
from agmodel.comparison import verdicts
from agmodel.runs.catalog import ModelRuns


def finding(models: Sequence[ModelRuns]) -> str:
    """Say what guidance does on the task's main test. Harm on any other test comes first.

    If the guided model fails there and a third model does not, its score follows.
    """
    headline = models[0].first.headline_split
    if not is_pair(models):
        scores = [f"{model_label(model)} gets {score(model, headline):.0%}" for model in models]
        return f"On {rows_of(models[0], headline)}, {listed(scores)} right."

    baseline, guided = models[:2]
    main = f"{effect(baseline, guided)} {_scores_on(baseline, guided, headline)}"
    others = [split for split in tests(baseline, guided) if split != headline]
    harmed = [split for split in others if _verdict(baseline, guided, split) == verdicts.WORSE]
    if not harmed:
        return f"Guidance {main}.{_lasting_rival(guided, models[2:])}"
    worst = min(harmed, key=lambda split: score(guided, split))
    return f"Guidance hurts {_scores_on(baseline, guided, worst)}, and {main}."


def effect(baseline: ModelRuns, guided: ModelRuns) -> str:
    """Return the words that follow "Guidance" for its verdict on the task's main test."""
    split = baseline.first.headline_split
    still_fails = score(guided, split) < MOSTLY
    words = {
        verdicts.BETTER: "helps too little" if still_fails else "helps",
        verdicts.WORSE: "hurts",
        verdicts.NOT_SETTLED: "makes no clear difference",
        verdicts.TOO_FEW_SEEDS: f"needs {verdicts.FEWEST_SEEDS} seeds a model to be judged",
    }
    return words.get(_verdict(baseline, guided, split), "cannot be judged")


def tests(*models: ModelRuns) -> list[str]:
    """Return the tests that all these models have. Validation is one if there is no other."""
    run = models[0].first
    splits = list(run.record.data.digests)
    for model in models[1:]:
        splits = [split for split in splits if split in model.first.record.data.digests]
    not_tests = {"train", "validation"} - {run.headline_split}
    return [split for split in splits if split not in not_tests]


def rows_of(model: ModelRuns, split: str) -> str:
    """Return a split's name for a sentence. A model's only test needs no file's name."""
    is_only_test = tests(model) == [split] and split not in ("train", "validation")
    return as_rows("test" if is_only_test else split)


def score(model: ModelRuns, split: str) -> float:
    """Return a model's sequence accuracy on a split, as the mean of its seeds."""
    scores = final_scores([model])
    return scores.sequence_accuracy[scores.split == split_label(split)].mean()


def is_pair(models: Sequence[ModelRuns]) -> bool:
    """Return whether the first is a baseline, and the second the same model with guidance."""
    if len(models) < 2:
        return False
    first, second = (model.first.settings for model in models[:2])
    same_model = first.model == second.model
    return same_model and first.supervision == "none" and second.supervision == "guided"


def _lasting_rival(guided: ModelRuns, others: Sequence[ModelRuns]) -> str:
    """Name a model that is mostly right on the main test, if the guided one is not."""
    split = guided.first.headline_split
    for model in others:
        if score(model, split) >= MOSTLY > score(guided, split):
            return f" {model_label(model)} gets {score(model, split):.0%}."
    return ""


def _scores_on(baseline: ModelRuns, guided: ModelRuns, split: str) -> str:
    scores = f"{score(guided, split):.0%} right, against {score(baseline, split):.0%} without it"
    return f"on {rows_of(baseline, split)} ({scores})"


@lru_cache(maxsize=256)
def _verdict(baseline: ModelRuns, guided: ModelRuns, split: str) -> str:
    """Return Compare's verdict on the guided model, or "" if a model has no results by row."""
    baseline_runs = [run for run in baseline.runs if run.has_row_results]
    guided_runs = [run for run in guided.runs if run.has_row_results]
    if not baseline_runs or not guided_runs or split not in tests(baseline, guided):
        return ""
    return verdicts.difference(guided_runs, baseline_runs, [split]).verdict
