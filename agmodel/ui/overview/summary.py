"""The up to three highlights of Overview, each a score and a map that was recorded."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

from agmodel.analysis.inputs import Recorded, at_checkpoint
from agmodel.analysis.labels import counted, model_label
from agmodel.analysis.tables import recorded_lengths
from agmodel.runs.catalog import ModelRuns
from agmodel.runs.identity import same_network
from agmodel.trace import Trace
from agmodel.ui.overview.finding import MOSTLY, effect, is_pair, rows_of, score, tests

NEARLY_ALL = 0.9  # an accuracy
LARGE_GAIN = 0.3  # in accuracy, from the oracle
LONGER = "longer"  # the split of a recorded input that is longer than any in training


class Highlight(NamedTuple):
    """One model's score on one split, under a title that says what it shows."""

    model: ModelRuns
    title: str
    split: str
    accuracy: float
    about: str  # follows the accuracy


@lru_cache(maxsize=32)
def highlights(models: tuple[ModelRuns, ...]) -> list[Highlight]:
    """Return what there is to see in these finished models on the same data.

    For a pair that is the baseline, the guided model, and then its failure or a third model.
    """
    if not is_pair(models):
        return [_of_model(model) for model in models]
    baseline, guided, *others = models
    found = [_of_baseline(baseline), _of_guided(baseline, guided)]
    if failure := _failure(guided):
        found.append(failure)
    elif others:
        found.append(_of_model(others[0]))
    return found


def _of_baseline(baseline: ModelRuns) -> Highlight:
    """Return the baseline's score on the main test, under a title that says how it fails."""
    split = baseline.first.headline_split
    accuracy = score(baseline, split)
    training_accuracy = score(baseline, "train")
    rows = rows_of(baseline, split)
    held_out = [score(baseline, name) for name in ("validation", *tests(baseline))]
    if accuracy >= MOSTLY:
        title = "The baseline is mostly right"
    elif max(held_out) >= MOSTLY:
        title = f"The baseline fails on {rows}"
    elif training_accuracy >= NEARLY_ALL:
        title = "The baseline memorises"
    else:
        title = "The baseline fails"
    about = f"right on {rows}, and {training_accuracy:.0%} on its training rows."
    return Highlight(baseline, title, split, accuracy, about)


def _of_guided(baseline: ModelRuns, guided: ModelRuns) -> Highlight:
    """Return the guided model's score on the main test, under a title with the verdict."""
    split = baseline.first.headline_split
    accuracy = score(guided, split)
    rows = rows_of(guided, split)
    what_it_does = effect(baseline, guided)
    if what_it_does != "helps":
        title = f"Guidance {what_it_does}"
    elif accuracy >= NEARLY_ALL:
        title = "Guidance shows it where to look"
    else:
        title = f"Guidance helps on {rows}"

    if same_network(baseline.first.record, guided.first.record):
        sentences = [f"right on {rows}, from the same network with guidance."]
    else:
        sentences = [f"right on {rows}, though other settings differ too."]
    if "train" in guided.first.record.data.inferred:
        sentences.append("Its links are inferred.")
    if accuracy < MOSTLY:
        sentences.append(_oracle_sentence(_scores(guided, split)))
    return Highlight(guided, title, split, accuracy, " ".join(sentences))


def _of_model(model: ModelRuns) -> Highlight:
    split = model.first.headline_split
    kind = model.first.settings.kind
    idea = kind.idea if kind.needs_guidance else ""
    about = f"right on {rows_of(model, split)}. {idea}"
    return Highlight(model, model_label(model), split, score(model, split), about)


def _failure(guided: ModelRuns) -> Highlight | None:
    """Return other inputs on which the guided model mostly fails, longer ones first."""
    run = guided.first
    if length := run.task.showcase_length:
        by_length = recorded_lengths([guided])
        scores = by_length[by_length.length == length]
        accuracy = _without_oracle(scores)
        if accuracy < MOSTLY:
            about = f"right at {counted(length, run.task.unit)}. {_oracle_sentence(scores)}"
            return Highlight(guided, "On long inputs it gets lost", LONGER, accuracy, about)

    for split in tests(guided):
        scores = _scores(guided, split)
        accuracy = _without_oracle(scores)
        if split != run.headline_split and accuracy < MOSTLY:
            title = f"On {rows_of(guided, split)} it gets lost"
            about = f"right there. {_oracle_sentence(scores)}"
            return Highlight(guided, title, split, accuracy, about)
    return None


def _scores(model: ModelRuns, split: str) -> pd.DataFrame:
    scores = pd.concat(run.scores for run in model.runs)
    return scores[scores["name"] == split]


def _without_oracle(scores: pd.DataFrame) -> float:
    return scores.sequence_accuracy[~scores.oracle].mean()


def _oracle_sentence(scores: pd.DataFrame) -> str:
    """Say what the oracle makes of these scores, if it was tried."""
    if not scores.oracle.any():
        return ""
    accuracy = scores.sequence_accuracy[scores.oracle].mean()
    if accuracy - _without_oracle(scores) >= LARGE_GAIN:
        return f"The oracle makes that {accuracy:.0%}, so looking is what fails."
    return f"The oracle makes that {accuracy:.0%}."


@lru_cache(maxsize=32)
def telling_input(models: tuple[ModelRuns, ...]) -> Recorded | None:
    """Return the recorded input that best stands for the models' scores, or None if there is none.

    A held-out input is preferred. So is one that each model gets right if it is mostly right, and
    wrong if it is not.
    """
    run = models[0].first
    traces_by_model = [at_checkpoint(model.first) for model in models]
    mostly_right = [score(model, run.headline_split) >= MOSTLY for model in models]

    def merits(key: Recorded) -> list[int]:
        """List what speaks for an input, the weightiest first."""
        trace = traces_by_model[0][key]
        is_held_out = key.split != "train"
        is_copy = _is_copy(models[0], key, trace)
        is_disputed = run.task.is_disputed(trace.input)
        in_main_test = key.split == run.headline_split
        found: list[int] = [is_held_out, not is_copy, not is_disputed, in_main_test]
        for traces, is_right in zip(traces_by_model, mostly_right, strict=True):
            found.append(key in traces and traces[key].correct == is_right)
        shortness = -len(key.input.text)
        return [*found, shortness]

    return max(traces_by_model[0], key=merits, default=None)


def example(highlight: Highlight, shared: Recorded | None) -> tuple[Recorded, Trace] | None:
    """Return a recorded input that bears out the score, and the shared one if that does.

    An input that is only copied shows nothing of the task, so one of another split may stand in.
    """
    traces = at_checkpoint(highlight.model.first)
    keys = [key for key in traces if key.split == highlight.split]
    if not keys:
        return None
    changed = [key for key in keys if not _is_copy(highlight.model, key, traces[key])]
    if changed:
        keys = changed
    elif shared and shared in traces:
        keys = [shared]
    best = max(keys, key=lambda key: (is_typical(highlight, traces[key]), key == shared))
    return best, traces[best]


def _is_copy(model: ModelRuns, key: Recorded, trace: Trace) -> bool:
    answer = model.first.record.data.tokenizer.join(trace.answer or ())
    return answer == key.input.text


def is_typical(highlight: Highlight, trace: Trace) -> bool:
    """Return whether the output is right or wrong as most of those behind the score are."""
    return trace.correct == (highlight.accuracy >= MOSTLY)


def rules_applied(model: ModelRuns, key: Recorded) -> Sequence[str]:
    """Say, step by step, how the task's rules give this input's answer, if it has rules."""
    run = model.first
    trace = at_checkpoint(run)[key]
    answer = trace.answer or []
    applied = []
    for step, token in enumerate(answer):
        if rule := run.task.rule_used(trace.input, answer[:step]):
            table, row = rule
            applied.append(f"{table} turns {row} into {token}")
    return applied
