"""Where a model breaks as inputs grow: live decoding by length."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import pandas as pd

from agmodel.runs.run import Run

if TYPE_CHECKING:
    from agmodel.inference.metrics import Outcome

NOTICEABLE = 0.05


@lru_cache(maxsize=256)
def probed(run: Run, length: int, oracle: bool) -> "list[Outcome]":
    from agmodel.inference.lengths import probe

    return probe(run.predictor, length, oracle)


@lru_cache(maxsize=4096)
def _accuracy_at(run: Run, length: int, oracle: bool) -> dict[str, float]:
    from agmodel.inference.lengths import summary

    row = summary(probed(run, length, oracle), length, oracle, run.settings.stop_token)
    return {name: math.nan if value is None else value for name, value in row.items()}


def accuracy_by_length(
    run: Run,
    lengths: Sequence[int],
    oracle: bool,
    progress: Callable[[int], object] = lambda length: None,
) -> pd.DataFrame:
    """With its own attention and, if asked, the oracle's. `progress` is told each length."""
    oracles = [True] if run.needs_oracle else [False, True][: 1 + oracle]
    rows = []
    for length in lengths:
        progress(length)
        rows += [_accuracy_at(run, length, setting) for setting in oracles]
    return pd.DataFrame(rows)


def first_reach(run: Run) -> int:
    """A length far enough past the trained ones to be telling, and near enough to be quick."""
    lengths, trained = run.task.lengths(), run.record.data.trained_lengths[1]
    return next((n for n in lengths if n >= min(4 * trained, trained + 10)), lengths[-1])


def has_guidance(run: Run) -> bool:
    return any(o.example.guidance for o in probed(run, run.task.lengths()[0], False))


def first_errors(run: Run, lengths: Sequence[int], oracle: bool) -> pd.DataFrame:
    """For each length, the share of inputs that first go wrong at each step."""
    rows = []
    for length in lengths:
        steps = [outcome.first_error for outcome in probed(run, length, oracle)]
        failing = sorted({step for step in steps if step is not None})
        rows += [(length, step, steps.count(step) / len(steps)) for step in failing]
    return pd.DataFrame(rows, columns=["length", "step", "share"])


def outcomes_at(run: Run, length: int, oracle: bool) -> dict[str, str]:
    """How each probed input went, failures first."""
    return {
        " ".join(o.example.source): "Right" if o.correct else f"Wrong at step {o.first_error}"
        for o in sorted(probed(run, length, oracle), key=lambda outcome: outcome.correct)
    }


def finding(table: pd.DataFrame, unit: str) -> str:
    """What one run's `accuracy_by_length` shows, in words."""
    stops = table.sequence_accuracy.notna().any()
    own = table[table.oracle == table.oracle.all()].set_index("length")
    accuracy = own.sequence_accuracy if stops else own.length_given_accuracy
    broken = accuracy[accuracy < 0.9]
    text = (
        f"first falls below 90% at {broken.index[0]} {unit} ({broken.iloc[0]:.0%})."
        if len(broken)
        else f"holds up to {accuracy.index[-1]} {unit}; its lowest is {accuracy.min():.0%}."
    )
    if table.oracle.nunique() == 1:
        return text
    gain = table[table.oracle].set_index("length").length_given_accuracy - own.length_given_accuracy
    if gain.max() < NOTICEABLE:
        return f"{text} " + ("The oracle does not help." if len(broken) else "It needs no oracle.")
    last = table[table.oracle].length_given_accuracy.iloc[-1]
    return (
        f"{text} The oracle helps most at {gain.idxmax()} {unit}, by {100 * gain.max():.0f} points "
        f"when the length is given; at {gain.index[-1]} it gives {last:.0%}."
    )
