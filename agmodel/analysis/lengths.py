"""Where a model breaks as inputs grow. Lengths that a run did not record are decoded."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from statistics import fmean
from typing import TYPE_CHECKING, Any

import pandas as pd

from agmodel.analysis.inputs import typed
from agmodel.analysis.labels import as_rows, counted, model_label
from agmodel.data.example import Example
from agmodel.runs.catalog import ModelRuns
from agmodel.runs.run import Run

if TYPE_CHECKING:
    from agmodel.inference.metrics import Outcome

NOTICEABLE = 0.05  # a smaller change in accuracy is not told as helping or hurting
HARM = 0.3  # a drop under the oracle that needs explaining
HOLDING = 0.9  # a model holds up at a length where its accuracy is at least this
MOSTLY = 0.5  # a model with a lower accuracy is said to fail
ENOUGH = 10  # a length with fewer inputs is left out, unless none has more
FEW, ALL = 3, None  # of a length's inputs

Curve = dict[int, float]  # accuracy by length
Point = tuple[int, bool]  # a length, and whether the oracle is on
Scores = dict[Any, Any]  # a row of the table of accuracy by length


# The table of accuracy by length.


def by_length(model: ModelRuns, lengths: tuple[int, ...], oracle: bool) -> pd.DataFrame:
    """Return accuracy by length without the oracle and, if asked, with it too.

    The table holds every seed that recorded all these points, or else the first seed alone.
    """
    return _by_length(model, _points(model.first, lengths, oracle))


def pending(run: Run, lengths: Sequence[int], oracle: bool) -> set[int]:
    """Return the lengths that `by_length` would have to decode."""
    known = _recorded_scores(run).keys() | _decoded(run).keys()
    missing = set(_points(run, lengths, oracle)) - known
    return {length for length, _ in missing}


def from_row_results(model: ModelRuns, split: str, of_answer: bool = False) -> pd.DataFrame:
    """Return accuracy by length on a whole split. This needs neither its rows nor weights.

    `of_answer` counts the answer's tokens, in the runs that recorded them.
    """
    tables = []
    for number, run in enumerate(model.runs, 1):
        results = run.row_results
        if of_answer:
            results = results.assign(length=results.get("target_length"))
        correct = results[results.split == split].groupby("length").correct
        table = correct.agg(examples="size", sequence_accuracy="mean").reset_index()
        tables.append(table.assign(oracle=run.needs_oracle, folder=str(number)))
    return _for_chart(pd.concat(tables), model)


def with_enough_inputs(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table without the lengths that have too few inputs to judge."""
    return table[table.examples >= min(ENOUGH, table.examples.max())]


def default_reach(runs: Sequence[Run]) -> int:
    """Return the greatest length to draw by default.

    That is a length well past training's or, if it is greater, the longest that all runs probed.
    """
    lengths = runs[0].task.lengths()
    trained = runs[0].record.data.trained_lengths[1]
    well_past = min(4 * trained, trained + 10)
    near = next((length for length in lengths if length >= well_past), lengths[-1])
    limit = min(run.settings.probe_up_to for run in runs)
    return max([near, *(length for length in lengths if length <= limit)])


def has_guidance(run: Run) -> bool:
    """Tell whether the probed inputs have guidance for the oracle to follow."""
    if run.has_rows and run.lengths.oracle.any():
        return True
    shortest = run.task.lengths()[0]
    return any(outcome.example.guidance for outcome in probed(run, shortest, False, ALL))


@lru_cache(maxsize=256)
def probed(run: Run, length: int, oracle: bool, first: int | None) -> "list[Outcome]":
    """Decode the inputs of this length, and return how each went.

    `first` limits them to that many, and None takes all.
    """
    from agmodel.inference.lengths import probe

    return probe(run.predictor, length, oracle, first)


def _points(run: Run, lengths: Sequence[int], oracle: bool) -> tuple[Point, ...]:
    """Return the points to draw: each length without the oracle, with it, or both ways."""
    if run.needs_oracle:
        return tuple(product(lengths, [True]))
    if oracle and has_guidance(run):
        return tuple(product(lengths, [False, True]))
    return tuple(product(lengths, [False]))


@lru_cache(maxsize=64)
def _by_length(model: ModelRuns, points: tuple[Point, ...]) -> pd.DataFrame:
    runs = [run for run in model.runs if _recorded_scores(run).keys() >= set(points)]
    if model.first not in runs:
        runs = [model.first]
    rows = []
    for run, point in product(runs, points):
        rows.append(_scores(run, point) | {"folder": str(model.runs.index(run) + 1)})
    return _for_chart(pd.DataFrame(rows), model)


def _for_chart(table: pd.DataFrame, model: ModelRuns) -> pd.DataFrame:
    """Add the columns that a chart needs, and drop the lengths that have too few inputs."""
    return with_enough_inputs(table).assign(
        run=model_label(model),
        model=model.first.settings.model,
        supervision=model.first.settings.supervision,
        inferred=model.first.has_inferred_links,
    )


def _scores(run: Run, point: Point) -> Scores:
    """Return a point's recorded scores, or else decode it once."""
    if point in _recorded_scores(run):
        return _recorded_scores(run)[point]
    decoded = _decoded(run)
    if point not in decoded:
        from agmodel.inference.lengths import summary

        scores = summary(probed(run, *point, ALL), *point, run.settings.stop_token)
        decoded[point] = {
            name: math.nan if value is None else value for name, value in scores.items()
        }
    return decoded[point]


@lru_cache(maxsize=256)
def _recorded_scores(run: Run) -> dict[Point, Scores]:
    """Return the points that the run recorded on the very inputs that it would decode now."""
    # Uploaded rows may be only some of those that the record was made from.
    if not run.has_rows or not run.record.has_probed(run.task.probed_splits):
        return {}
    return {(row["length"], row["oracle"]): row for row in run.lengths.to_dict("records")}


@lru_cache(maxsize=256)
def _decoded(run: Run) -> dict[Point, Scores]:
    """Return the store of the points that this process has decoded for the run."""
    return {}


# The inputs behind a point.


def breaking_length(table: pd.DataFrame) -> int:
    """Return the length at which a model first fails to hold up by itself, or else the longest."""
    own = _curves(table)[0]
    return _first_below(own, HOLDING) or max(own)


def first_errors(run: Run, lengths: Sequence[int], oracle: bool) -> pd.DataFrame:
    """Return, for each length, the share of inputs that first go wrong at each step."""
    rows = []
    for length in lengths:
        steps = [outcome.first_error for outcome in probed(run, length, oracle, ALL)]
        failing = sorted({step for step in steps if step is not None})
        rows += [(length, step, steps.count(step) / len(steps)) for step in failing]
    return pd.DataFrame(rows, columns=["length", "step", "share"])


@lru_cache(maxsize=64)
def inputs_at(run: Run, length: int) -> dict[str, Example]:
    """Return the probed inputs by their text, without decoding them."""
    from agmodel.inference.lengths import probe_inputs

    return {_text(run, example): example for example in probe_inputs(run.task, length)}


def outcomes_at(run: Run, length: int, oracle: bool) -> "dict[str, Outcome]":
    """Return how each probed input went, by its text, failures first."""
    judged = sorted(probed(run, length, oracle, ALL), key=lambda outcome: outcome.correct)
    return {_text(run, outcome.example): outcome for outcome in judged}


def default_input(run: Run, length: int, oracle: bool) -> str:
    """Return the input to show for a point: the first that fails without the oracle, if any does.

    With the oracle, it is the first of those that then goes as most inputs do.
    """
    points = _points(run, [length], oracle)
    alone, as_shown = points[0], points[-1]
    never_fails = _scores(run, alone)["sequence_accuracy"] == 1
    mostly_right = _scores(run, as_shown)["sequence_accuracy"] >= MOSTLY
    # One of the first few nearly always fits, and all long inputs would take many seconds.
    for first in FEW, ALL:
        fitting = probed(run, *alone, first)
        if as_shown != alone:
            pairs = zip(fitting, probed(run, *as_shown, first), strict=True)
            fitting = [own for own, steered in pairs if steered.correct == mostly_right]
        for outcome in fitting:
            if never_fails or not outcome.correct:
                return _text(run, outcome.example)
    return _text(run, fitting[0].example) if fitting else next(iter(inputs_at(run, length)))


def verdict(outcome: "Outcome") -> str:
    return "Right" if outcome.correct else f"Wrong at step {outcome.first_error}"


def _text(run: Run, example: Example) -> str:
    return str(typed(run, example.source))


# The curves in words.


def finding(tables: Sequence[pd.DataFrame], unit: str) -> str:
    """Say what the first model's curves show, and perhaps name a second model.

    With one curve, the second is a model that is still mostly right at the greatest length. With
    the oracle's curve too, it is a model that the oracle wholly mends.
    """
    first, *others = tables
    if len(_curves(first)) == 1:
        own = _curves(first)[0]
        return f"{first.run.iloc[0]} {_decline(own, unit)}.{_lasting_rival(own, others)}"
    mended = [table for table in others if _is_mended(_curves(table))]
    effects = [_oracle_effect(table, unit) for table in [first, *mended[:1]]]
    return f"The oracle {', and '.join(effects)}."


def splits_told(splits: Sequence[str]) -> str:
    """Say which split the inputs come from, or nothing if the task draws its own."""
    if len(splits) > 1:
        return f"Inputs are {as_rows(splits[-1])} or, at other lengths, {as_rows(splits[0])}."
    return f"Inputs are {as_rows(splits[0])}." if splits else ""


def harmed_baselines(tables: Sequence[pd.DataFrame]) -> str:
    """Return a sentence for when the oracle lowers a baseline's accuracy.

    Without it, a line that the oracle brings down would look like a fault.
    """
    for table in tables:
        curves = _curves(table)
        largest_drop = max(curves[0][length] - curves[-1][length] for length in curves[0])
        if table.supervision.iloc[0] == "none" and largest_drop >= HARM:
            return "It can harm a baseline, which learned to look elsewhere."
    return ""


def _curves(table: pd.DataFrame) -> list[Curve]:
    """Return the mean over seeds without the oracle and, if that was measured too, with it."""
    by_point = defaultdict(list)
    for oracle, length, accuracy in zip(
        table.oracle, table.length, table.sequence_accuracy, strict=True
    ):
        by_point[oracle, length].append(accuracy)
    curves: dict[bool, Curve] = defaultdict(dict)
    for (oracle, length), accuracies in sorted(by_point.items()):
        curves[oracle][length] = fmean(accuracies)
    return list(curves.values())


def _first_below(curve: Curve, accuracy: float) -> int | None:
    return next((length for length in curve if curve[length] < accuracy), None)


def _decline(own: Curve, unit: str) -> str:
    """Say where a curve stops holding up and where it bottoms out, to follow a model's name."""

    def right_at(length: int) -> str:
        return f"{own[length]:.0%} right at {counted(length, unit)}"

    lengths = list(own)
    broken = _first_below(own, HOLDING)
    if broken is None:
        return f"stays at {_lowest_in_words(own, unit)}"
    if broken == lengths[0]:
        ends = sorted({broken, lengths[-1]})
        return f"gets {' and '.join(map(right_at, ends))}"
    held = lengths[lengths.index(broken) - 1]
    later = [length for length in lengths if length >= broken]
    lowest = min(own[length] for length in later)
    foot = next(length for length in later if own[length] <= lowest + 2 * NOTICEABLE)
    return f"falls from {right_at(held)} to {own[foot]:.0%} at {foot}"


def _lasting_rival(own: Curve, others: Sequence[pd.DataFrame]) -> str:
    """Name a model that is mostly right at the greatest length, if the curve `own` is not."""
    longest = max(own)
    for table in others:
        accuracy = _curves(table)[0].get(longest, 0)
        if accuracy >= MOSTLY > own[longest]:
            return f" {table.run.iloc[0]} gets {accuracy:.0%} at {longest}."
    return ""


def _oracle_effect(table: pd.DataFrame, unit: str) -> str:
    """Say where the oracle helps and hurts a model most, to follow "The oracle"."""
    name = table.run.iloc[0]
    own, steered = _curves(table)
    if _is_mended([own, steered]):
        return f"keeps {name} at {_lowest_in_words(steered, unit)}"

    def gain(length: int) -> float:
        return steered[length] - own[length]

    def change(length: int) -> str:
        return f"{name} from {own[length]:.0%} to {steered[length]:.0%} at {counted(length, unit)}"

    best = max(own, key=gain)
    worst = min(own, key=gain)
    effects = []
    if gain(best) >= NOTICEABLE:
        effects.append(f"lifts {change(best)}")
    if gain(worst) <= -NOTICEABLE:
        effects.append(f"drops {change(worst)}")
    return ", but ".join(effects) or f"moves {name} by under {100 * NOTICEABLE:.0f} points"


def _is_mended(curves: Sequence[Curve]) -> bool:
    """Tell whether the model holds up at every length with the oracle, and only with it."""
    return min(curves[-1].values()) >= HOLDING > min(curves[0].values())


def _lowest_in_words(curve: Curve, unit: str) -> str:
    """Return a curve's lowest accuracy in words, as in "98% or more out to 10 tables"."""
    least = math.floor(100 * min(curve.values()) + 1e-9)
    level = f"{least}% or more" if least < 100 else "100%"
    return f"{level} out to {counted(max(curve), unit)}"
