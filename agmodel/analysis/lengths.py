"""Where a model breaks as inputs grow. Lengths that a run did not record are decoded."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from agmodel.analysis.inputs import typed
from agmodel.analysis.labels import counted, group_label
from agmodel.analysis.tables import recorded_lengths
from agmodel.runs.catalog import Group
from agmodel.runs.run import Run

if TYPE_CHECKING:
    from agmodel.inference.metrics import Outcome

NOTICEABLE = 0.05  # a smaller change in accuracy is not told as helping or hurting
HOLDING = 0.9  # a model holds up at a length where its accuracy is at least this
ENOUGH = 20  # a length with fewer inputs is left out of the sentences


class ByLength(NamedTuple):
    own: pd.DataFrame  # of the seed that has weights
    seeds: pd.DataFrame  # recorded in training by all seeds, with the oracle on if it was asked for
    finding: str


@lru_cache(maxsize=256)
def probed(run: Run, length: int, oracle: bool) -> "list[Outcome]":
    from agmodel.inference.lengths import probe

    return probe(run.predictor, length, oracle)


@lru_cache(maxsize=4096)
def _row(run: Run, length: int, oracle: bool) -> dict[Any, Any]:
    if recorded := _recorded(run).get((length, oracle)):
        return recorded
    from agmodel.inference.lengths import summary

    row = summary(probed(run, length, oracle), length, oracle, run.settings.stop_token)
    return {name: math.nan if value is None else value for name, value in row.items()}


@lru_cache(maxsize=64)
def _recorded(run: Run) -> dict[tuple[int, bool], dict[Any, Any]]:
    """Uploaded rows may be only some of those that the record was made from."""
    rows = run.lengths.to_dict("records") if run.has_rows else []
    return {(row["length"], row["oracle"]): row for row in rows}


def by_length(
    group: Group,
    lengths: tuple[int, ...],
    oracle: bool,
    progress: Callable[[int], object] = lambda length: None,
) -> ByLength:
    """Accuracy by length, without the oracle and, if asked, with it too.

    `progress` is told each length that the run did not record.
    """
    run = group.first
    oracles = tuple(sorted({run.needs_oracle, run.needs_oracle or (oracle and has_guidance(run))}))
    for length, setting in product(lengths, oracles):
        if (length, setting) not in _recorded(run):
            progress(length)
            _row(run, length, setting)
    return _by_length(group, lengths, oracles)


@lru_cache(maxsize=64)
def _by_length(group: Group, lengths: tuple[int, ...], oracles: tuple[bool, ...]) -> ByLength:
    run, settings = group.first, group.first.settings
    live = pd.DataFrame(_row(run, n, setting) for n in lengths for setting in oracles)
    live = live.assign(
        run=group_label(group),
        folder="",
        model=settings.model,
        supervision=settings.supervision,
        inferred=run.headline_split in run.record.data.inferred,
    )
    recorded = recorded_lengths([group])
    recorded = recorded[recorded.length.isin(lengths)]
    said = finding(live, run.unsteered(recorded), run.task.unit)
    return ByLength(live, recorded[recorded.oracle == oracles[-1]], said)


def first_reach(runs: Sequence[Run]) -> int:
    """A telling length that is quick: the longest that all have recorded, or a near one."""
    lengths, trained = runs[0].task.lengths(), runs[0].record.data.trained_lengths[1]
    near = next((n for n in lengths if n >= min(4 * trained, trained + 10)), lengths[-1])
    recorded = set(lengths).intersection(*(run.lengths.length for run in runs))
    return max(near, *recorded) if recorded else near


def breaking_length(own: pd.DataFrame) -> int:
    """Where a run that is left to itself first fails to hold up; failing that, the longest."""
    alone = own[own.oracle == own.oracle.all()]
    return int(min(alone.length[alone.sequence_accuracy < HOLDING], default=alone.length.max()))


def has_guidance(run: Run) -> bool:
    if run.has_rows and run.lengths.oracle.any():
        return True
    return any(o.example.guidance for o in probed(run, run.task.lengths()[0], False))


def first_errors(run: Run, lengths: Sequence[int], oracle: bool) -> pd.DataFrame:
    """For each length, the share of inputs that first go wrong at each step."""
    rows = []
    for length in lengths:
        steps = [outcome.first_error for outcome in probed(run, length, oracle)]
        failing = sorted({step for step in steps if step is not None})
        rows += [(length, step, steps.count(step) / len(steps)) for step in failing]
    return pd.DataFrame(rows, columns=["length", "step", "share"])


def outcomes_at(run: Run, length: int, oracle: bool) -> "dict[str, Outcome]":
    """How each probed input went, by its text, failures first."""
    judged = sorted(probed(run, length, oracle), key=lambda outcome: outcome.correct)
    return {str(typed(run, outcome.example.source)): outcome for outcome in judged}


def first_failure(run: Run, length: int) -> str:
    """An input that fails without the oracle, so that it stays when the oracle is turned on."""
    return next(iter(outcomes_at(run, length, False)))


def verdict(outcome: "Outcome") -> str:
    return "Right" if outcome.correct else f"Wrong at step {outcome.first_error}"


def finding(live: pd.DataFrame, seeds: pd.DataFrame, unit: str) -> str:
    """What one run's curves show, in words."""
    measure = "sequence_accuracy"
    live = live[live.examples >= min(ENOUGH, live.examples.max())]
    own = live[live.oracle == live.oracle.all()].set_index("length")[measure]
    broken, length = own[own < HOLDING], own.index[-1]
    if broken.empty:
        text = f"holds up to {counted(length, unit)}; its lowest is {own.min():.0%}."
    elif broken.index[0] != own.index[0]:
        length = broken.index[0]
        text = f"first falls below {HOLDING:.0%} at {counted(length, unit)} ({own[length]:.0%})."
    else:
        ends = (f"{own[n]:.0%} at {counted(n, unit)}" for n in sorted({own.index[0], length}))
        text = f"gets {' and '.join(ends)}."
    there = seeds[seeds.length == length][measure]
    if len(there) > 1 and there.max() > there.min():
        text += f" Its {len(there)} seeds get {there.min():.0%} to {there.max():.0%} there."
    if live.oracle.nunique() == 1:
        return text
    effect, told = (_effect(live, name, unit) for name in (measure, "length_given_accuracy"))
    text = f"left to itself {text} The oracle {effect}."
    return f"{text} With the length given, it {told}." if told != effect else text


def _effect(live: pd.DataFrame, measure: str, unit: str) -> str:
    own, steered = (live[live.oracle == on].set_index("length")[measure] for on in (False, True))
    if steered.min() >= HOLDING > own.min():
        level = "100%" if steered.min() == 1 else f"{steered.min():.0%} or more"
        return f"keeps it at {level} up to {counted(steered.index[-1], unit)}"
    effects = []
    for verb, gain in (("helps", steered - own), ("hurts", own - steered)):
        if gain.max() >= NOTICEABLE:
            at = gain.index[int(gain.argmax())]
            effects.append(
                f"{verb} most at {counted(at, unit)} ({own[at]:.0%} to {steered[at]:.0%})"
            )
    return ", and ".join(effects) or f"moves the score by under {100 * NOTICEABLE:.0f} points"
