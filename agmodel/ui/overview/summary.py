"""The argument of Overview in up to three steps, each a number and a map that was recorded."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

from agmodel.analysis.inputs import Recorded, at_checkpoint
from agmodel.analysis.labels import as_rows, counted, group_label
from agmodel.analysis.tables import recorded_lengths
from agmodel.runs.catalog import Group
from agmodel.runs.identity import same_network
from agmodel.trace import Trace
from agmodel.ui.overview.finding import MOSTLY, effect, is_pair, score, tests

FITS, MENDS = 0.9, 0.3  # an accuracy, and a gain from the oracle
LONGER = "longer"  # the split of a recorded input that is longer than any in training


class Step(NamedTuple):
    group: Group
    title: str
    split: str
    accuracy: float
    about: str  # follows the accuracy


@lru_cache(maxsize=32)
def steps(groups: tuple[Group, ...]) -> list[Step]:
    """For finished groups of runs on the same data."""
    if not is_pair(groups):
        return [_of_model(group) for group in groups]
    plain, guided = groups[:2]
    split, fit = plain.first.headline_split, score(plain, "train")
    before, after = score(plain, split), score(guided, split)
    if before >= MOSTLY:
        first = "The baseline is mostly right"
    else:
        first = "The baseline memorises" if fit >= FITS else "The baseline fails"
    second = f"Guidance {effect(plain, guided)}"
    if second == "Guidance helps":
        second = (
            "Guidance shows it where to look" if after >= FITS else f"{second} on {as_rows(split)}"
        )
    if same_network(plain.first.record, guided.first.record):
        how = "from the same network with guidance"
    else:
        how = "though other settings differ too"
    how += ". Its links are inferred" if "train" in guided.first.record.data.inferred else ""
    rows, mended = as_rows(split), _oracle(_scores(guided, split)) if after < MOSTLY else ""
    third = _failure(guided) or next(map(_of_model, groups[2:]), None)
    return [
        Step(plain, first, split, before, f"right on {rows}, and {fit:.0%} on its training rows."),
        Step(guided, second, split, after, f"right on {rows}, {how}. {mended}"),
        *filter(None, [third]),
    ]


def _of_model(group: Group) -> Step:
    split, kind = group.first.headline_split, group.first.settings.kind
    about = f"right on {as_rows(split)}. {kind.idea if kind.needs_guidance else ''}"
    return Step(group, group_label(group), split, score(group, split), about)


def _failure(guided: Group) -> Step | None:
    """Other inputs on which the guided model mostly fails, longer ones first."""
    run, lengths = guided.first, recorded_lengths([guided])
    length = run.task.showcase_length
    found = [(LONGER, lengths[lengths.length == length])] if length else []
    found += [(s, _scores(guided, s)) for s in tests(guided) if s != run.headline_split]
    for split, scores in found:
        if (own := scores.sequence_accuracy[~scores.oracle].mean()) < MOSTLY:
            where = f"at {counted(length or 0, run.task.unit)}" if split == LONGER else "there"
            title = f"On {'long inputs' if split == LONGER else as_rows(split)} it gets lost"
            return Step(guided, title, split, own, f"right {where}. {_oracle(scores)}")
    return None


def _scores(group: Group, split: str) -> pd.DataFrame:
    return pd.concat(run.scores for run in group.runs).query("name == @split")


def _oracle(scores: pd.DataFrame) -> str:
    if not scores.oracle.any():
        return ""
    own, steered = scores.groupby("oracle").sequence_accuracy.mean()
    so = ", so looking is what fails" if steered - own >= MENDS else ""
    return f"The oracle makes that {steered:.0%}{so}."


@lru_cache(maxsize=32)
def telling_input(groups: tuple[Group, ...]) -> Recorded | None:
    """A recorded, held-out input that each model gets right or wrong as it does most."""
    run = groups[0].first
    traces = [at_checkpoint(group.first) for group in groups]
    usual = [score(group, run.headline_split) >= MOSTLY for group in groups]

    def telling(key: Recorded) -> tuple[int, ...]:
        trace = traces[0][key]
        is_copy = run.record.data.tokenizer.join(trace.answer or ()) == key.input.text
        disputed = run.task.is_disputed(trace.input)
        typical = (key in t and t[key].correct == u for t, u in zip(traces, usual, strict=True))
        split = key.split != "train", not is_copy, not disputed, key.split == run.headline_split
        return *split, *typical, -len(key.input.text)

    return max(traces[0], key=telling, default=None)


def example(step: Step, shared: Recorded | None) -> tuple[Recorded, Trace] | None:
    """One that bears out the step's number if any does, and the shared one if that does."""
    recorded = [
        pair for pair in at_checkpoint(step.group.first).items() if pair[0].split == step.split
    ]
    return max(
        recorded, key=lambda pair: (is_typical(step, pair[1]), pair[0] == shared), default=None
    )


def is_typical(step: Step, trace: Trace) -> bool:
    return trace.correct == (step.accuracy >= MOSTLY)


def worked(group: Group, key: Recorded) -> Sequence[str]:
    """How the task's rules give this input's answer, if it has rules."""
    run, trace = group.first, at_checkpoint(group.first)[key]
    answer, source = trace.answer or [], trace.input
    used = ((run.task.rule_used(source, answer[:step]), token) for step, token in enumerate(answer))
    return [f"{rule[0]} turns {rule[1]} into {token}" for rule, token in used if rule]
