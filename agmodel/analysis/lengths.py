"""Where a model breaks as inputs grow. Lengths that a run did not record are decoded."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product
from statistics import fmean
from typing import TYPE_CHECKING, Any

import pandas as pd

from agmodel.analysis.inputs import typed
from agmodel.analysis.labels import counted, group_label
from agmodel.runs.catalog import Group
from agmodel.runs.run import Run

if TYPE_CHECKING:
    from agmodel.inference.metrics import Outcome

NOTICEABLE = 0.05  # a smaller change in accuracy is not told as helping or hurting
HARM = 0.3  # a fall under the oracle that needs explaining
HOLDING = 0.9  # a model holds up at a length where its accuracy is at least this
ENOUGH = 10  # a length with fewer inputs is left out, unless none has more

Scores = dict[int, float]  # accuracy by length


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
) -> pd.DataFrame:
    """Accuracy by length, without the oracle and, if asked, with it too.

    Of all seeds where they recorded it, or else of the first. `progress` is told what is decoded.
    """
    run = group.first
    oracles = tuple(sorted({run.needs_oracle, run.needs_oracle or (oracle and has_guidance(run))}))
    for length, setting in product(lengths, oracles):
        if (length, setting) not in _recorded(run):
            progress(length)
            _row(run, length, setting)
    return _by_length(group, lengths, oracles)


@lru_cache(maxsize=64)
def _by_length(group: Group, lengths: tuple[int, ...], oracles: tuple[bool, ...]) -> pd.DataFrame:
    first, wanted = group.first, list(product(lengths, oracles))
    complete = [run for run in group.runs if _recorded(run).keys() >= set(wanted)]
    table = pd.DataFrame(
        _row(run, *point) | {"folder": str(group.runs.index(run) + 1)}
        for run in (complete if first in complete else [first])
        for point in wanted
    )
    return with_enough_inputs(table).assign(
        run=group_label(group),
        model=first.settings.model,
        supervision=first.settings.supervision,
        inferred=first.has_inferred_links,
    )


def with_enough_inputs(table: pd.DataFrame) -> pd.DataFrame:
    return table[table.examples >= min(ENOUGH, table.examples.max())]


def first_reach(runs: Sequence[Run]) -> int:
    """A telling length that is quick: the longest that all have recorded, or a near one."""
    lengths, trained = runs[0].task.lengths(), runs[0].record.data.trained_lengths[1]
    near = next((n for n in lengths if n >= min(4 * trained, trained + 10)), lengths[-1])
    recorded = set(lengths).intersection(*(run.lengths.length for run in runs))
    return max(near, *recorded) if recorded else near


def breaking_length(table: pd.DataFrame) -> int:
    """Where a model that is left to itself first fails to hold up; failing that, the longest."""
    own = _means(table)[0]
    return next((length for length, score in own.items() if score < HOLDING), max(own))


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


def finding(tables: Sequence[pd.DataFrame], unit: str) -> str:
    """What the first model's curves show, and any other that the oracle wholly mends."""
    (name, means), *others = ((table.run.iloc[0], _means(table)) for table in tables)
    if len(means) == 1:
        return f"{name} {_decline(means[0], unit)}."
    mended = [(name, means) for name, means in others if means[1:] and _is_mended(*means)]
    effects = (
        _effect(name, own, steered, unit) for name, (own, steered) in [(name, means), *mended[:1]]
    )
    return f"The oracle {', and '.join(effects)}."


def harmed_baselines(tables: Sequence[pd.DataFrame]) -> str:
    """Or a line that the oracle brings down would look like a fault."""
    plain = (_means(table) for table in tables if table.supervision.iloc[0] == "none")
    if any(means[0][n] - means[-1][n] >= HARM for means in plain for n in means[0]):
        return " It can harm a baseline, which learned to look elsewhere."
    return ""


def _means(table: pd.DataFrame) -> list[Scores]:
    """By length: left to itself and, if that was measured too, under the oracle."""
    scores: dict[bool, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for oracle, length, score in zip(
        table.oracle, table.length, table.sequence_accuracy, strict=True
    ):
        scores[oracle][length].append(score)
    return [{n: fmean(each) for n, each in sorted(scores[on].items())} for on in sorted(scores)]


def _decline(own: Scores, unit: str) -> str:
    lengths = list(own)
    broken = next((length for length in lengths if own[length] < HOLDING), None)
    if broken is None:
        return f"stays at {_level(own, unit)}"
    if broken == lengths[0]:
        ends = (f"{own[n]:.0%} right at {counted(n, unit)}" for n in sorted({broken, lengths[-1]}))
        return f"gets {' and '.join(ends)}"
    held = lengths[lengths.index(broken) - 1]
    before = f"{own[held]:.0%} right at {counted(held, unit)}"
    later = {length: own[length] for length in lengths if length >= broken}
    bottom = next(n for n, score in later.items() if score <= min(later.values()) + 2 * NOTICEABLE)
    return f"falls from {before} to {own[bottom]:.0%} at {bottom}"


def _effect(name: str, own: Scores, steered: Scores, unit: str) -> str:
    if _is_mended(own, steered):
        return f"keeps {name} at {_level(steered, unit)}"
    gains = {length: steered[length] - own[length] for length in own}
    best, worst = (extreme(gains, key=gains.__getitem__) for extreme in (max, min))
    effects = [
        f"{verb} {name} from {own[at]:.0%} to {steered[at]:.0%} at {counted(at, unit)}"
        for verb, at, sign in (("lifts", best, 1), ("drops", worst, -1))
        if sign * gains[at] >= NOTICEABLE
    ]
    return ", but ".join(effects) or f"moves {name} by under {100 * NOTICEABLE:.0f} points"


def _is_mended(own: Scores, steered: Scores) -> bool:
    return min(steered.values()) >= HOLDING > min(own.values())


def _level(scores: Scores, unit: str) -> str:
    least = math.floor(100 * min(scores.values()) + 1e-9)
    return f"{least}%{' or more' if least < 100 else ''} out to {counted(max(scores), unit)}"
