"""Whether guidance helps on a task, in one sentence, by the rule of Compare."""

from collections.abc import Sequence
from functools import lru_cache

from agmodel.analysis.labels import as_rows, group_label, listed, split_label
from agmodel.analysis.lengths import MOSTLY
from agmodel.analysis.tables import final_scores
from agmodel.comparison import verdicts
from agmodel.runs.catalog import Group


def finding(groups: Sequence[Group]) -> str:
    """Say what guidance does on the task's main test. Harm on any other test comes first.

    If the guided model fails there and a third model does not, its score follows.
    """
    headline = groups[0].first.headline_split
    if not is_pair(groups):
        scores = [f"{group_label(group)} gets {score(group, headline):.0%}" for group in groups]
        return f"On {rows_of(groups[0], headline)}, {listed(scores)} right."

    baseline, guided = groups[:2]
    main = f"{effect(baseline, guided)} {_scores_on(baseline, guided, headline)}"
    others = [split for split in tests(baseline, guided) if split != headline]
    harmed = [split for split in others if _verdict(baseline, guided, split) == verdicts.WORSE]
    if not harmed:
        return f"Guidance {main}.{_lasting_rival(guided, groups[2:])}"
    worst = min(harmed, key=lambda split: score(guided, split))
    return f"Guidance hurts {_scores_on(baseline, guided, worst)}, and {main}."


def effect(baseline: Group, guided: Group) -> str:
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


def tests(*groups: Group) -> list[str]:
    """Return the tests that all these models have. Validation is one if there is no other."""
    run = groups[0].first
    splits = list(run.record.data.digests)
    for group in groups[1:]:
        splits = [split for split in splits if split in group.first.record.data.digests]
    not_tests = {"train", "validation"} - {run.headline_split}
    return [split for split in splits if split not in not_tests]


def rows_of(group: Group, split: str) -> str:
    """Return a split's name for a sentence. A model's only test needs no file's name."""
    is_only_test = tests(group) == [split] and split not in ("train", "validation")
    return as_rows("test" if is_only_test else split)


def score(group: Group, split: str) -> float:
    """Return a model's sequence accuracy on a split, as the mean of its seeds."""
    scores = final_scores([group])
    return scores.sequence_accuracy[scores.split == split_label(split)].mean()


def is_pair(groups: Sequence[Group]) -> bool:
    """Return whether the first is a baseline, and the second the same model with guidance."""
    if len(groups) < 2:
        return False
    first, second = (group.first.settings for group in groups[:2])
    same_model = first.model == second.model
    return same_model and first.supervision == "none" and second.supervision == "guided"


def _lasting_rival(guided: Group, others: Sequence[Group]) -> str:
    """Name a model that is mostly right on the main test, if the guided one is not."""
    split = guided.first.headline_split
    for group in others:
        if score(group, split) >= MOSTLY > score(guided, split):
            return f" {group_label(group)} gets {score(group, split):.0%}."
    return ""


def _scores_on(baseline: Group, guided: Group, split: str) -> str:
    scores = f"{score(guided, split):.0%} right, against {score(baseline, split):.0%} without it"
    return f"on {rows_of(baseline, split)} ({scores})"


@lru_cache(maxsize=256)
def _verdict(baseline: Group, guided: Group, split: str) -> str:
    """Return Compare's verdict on the guided model, or "" if a model has no results by row."""
    baseline_runs = [run for run in baseline.runs if run.has_row_results]
    guided_runs = [run for run in guided.runs if run.has_row_results]
    if not baseline_runs or not guided_runs or split not in tests(baseline, guided):
        return ""
    return verdicts.difference(guided_runs, baseline_runs, [split]).verdict
