"""What repairs a model's failures: the oracle, one forced step, or a wider search."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from agmodel.analysis.diagnosis import summary, unsteered
from agmodel.analysis.labels import counted
from agmodel.data.example import Example
from agmodel.inference.diagnosis import CAUSES, GUIDED_CAUSES
from agmodel.links import links_at
from agmodel.runs.run import Run
from agmodel.steering import Steering

if TYPE_CHECKING:
    from agmodel.inference.metrics import Outcome

BEAM = 5
COLUMNS = {
    "oracle_repairs": "boolean",
    "repair_step": "Int64",
    "repair_position": "Int64",
    "in_beam": "boolean",
}

Edit = tuple[int, int]  # a step, and the position that it is made to look at


class EditEffect(NamedTuple):
    tried: int
    mended: int
    broken: int


@lru_cache(maxsize=32)
def with_repairs(run: Run, examples: tuple[Example, ...]) -> pd.DataFrame:
    """Return the failures' rows of the diagnosis, with the COLUMNS that say what repairs each.

    A repair is slow, so only the first few failures are tried. The others have gaps there.
    """
    from agmodel.inference.predictions import in_beam

    table = summary(run, examples).table
    failed = table[~table.correct]
    most = run.settings.kind.sampled_rows
    searched = failed.index[:most]
    steered = failed.index[failed.has_links][:most]

    found = in_beam(run.predictor, [examples[row] for row in searched], BEAM)
    by_oracle = _is_right(run, [(examples[row], Steering("oracle")) for row in steered])
    judged = unsteered(run, examples)
    edits = _earliest_repairs(run, {row: judged[row] for row in steered})
    columns = {
        "oracle_repairs": dict(zip(steered, by_oracle, strict=True)),
        "repair_step": {row: step for row, (step, _) in edits.items()},
        "repair_position": {row: position for row, (_, position) in edits.items()},
        "in_beam": dict(zip(searched, found, strict=True)),
    }
    return failed.join(pd.DataFrame(columns, index=failed.index).astype(COLUMNS))


def by_cause(failed: pd.DataFrame) -> pd.DataFrame:
    """Count each cause's failures, those that were tried, and those that steering repairs."""
    counts = failed.groupby("cause").agg(
        failures=("source", "size"),
        tried=("oracle_repairs", "count"),
        oracle=("oracle_repairs", "sum"),
        one_step=("repair_step", "count"),
    )
    always_shown = GUIDED_CAUSES if failed.truly_guided.any() else ()
    shown = [cause for cause in CAUSES if cause in always_shown or cause in counts.index]
    return counts.reindex(shown, fill_value=0).astype(int).reset_index()


def in_words(failed: pd.DataFrame) -> pd.Series:
    """Name each failure's smallest repair."""
    by_oracle = failed.oracle_repairs.map({True: "The oracle", False: "Neither"})
    by_step = "Step " + failed.repair_step.astype(str) + " → " + failed.repair_position.astype(str)
    return by_step.where(failed.repair_step.notna(), by_oracle.fillna("Not tried"))


def finding(failed: pd.DataFrame) -> str:
    """Say how many failures the oracle repairs, and for how many a beam holds the answer.

    Only the failures that were tried are counted.
    """

    def share(repaired: pd.Series) -> str:
        which = "the first " if repaired.count() < len(failed) else ""
        return f"{repaired.sum()} of {which}{counted(repaired.count(), 'failures')}"

    beam = f"The answer is among a beam search's best {BEAM} for {share(failed.in_beam)}."
    if failed.oracle_repairs.isna().all():
        return f"Without guidance, no repair can be tried. {beam}"
    return f"The oracle repairs {share(failed.oracle_repairs)}. {beam}"


def likeliest_step(failed: pd.DataFrame) -> int:
    """Return the step whose correction repairs most failures."""
    return int(failed.repair_step.mode().get(0, 0))


@lru_cache(maxsize=256)
def try_edit(
    run: Run, examples: tuple[Example, ...], step: int, position: int | None
) -> EditEffect:
    """Force one step to look at a position, and count the examples that this mends and breaks.

    With None, the position is the step's first link. An example that lacks the step or the position
    is not tried.
    """
    trials, was_right = [], []
    for outcome in unsteered(run, examples):
        example = outcome.example
        wanted = links_at(example.guidance, step) if position is None else (position,)
        if wanted and step <= len(example.target) and wanted[0] <= len(example.source):
            trials.append((example, Steering(edits=((step, wanted[0]),))))
            was_right.append(outcome.correct)
    before_and_after = list(zip(was_right, _is_right(run, trials), strict=True))
    mended = before_and_after.count((False, True))
    broken = before_and_after.count((True, False))
    return EditEffect(len(trials), mended, broken)


def _is_right(run: Run, trials: Sequence[tuple[Example, Steering]]) -> list[bool]:
    from agmodel.inference.metrics import outcomes

    examples = [example for example, _ in trials]
    steerings = [steering for _, steering in trials]
    return [outcome.correct for outcome in outcomes(run.predictor, examples, steerings)]


def _earliest_repairs(run: Run, failed: "dict[int, Outcome]") -> dict[int, Edit]:
    """Find, by row, the earliest step that repairs a failure if it looks where it should.

    A step after the first error cannot undo it, so only those up to it are tried.
    """
    last_step = {row: outcome.first_error or 0 for row, outcome in failed.items()}
    repairs: dict[int, Edit] = {}
    for step in range(max(last_step.values(), default=-1) + 1):
        edits = []
        for row, outcome in failed.items():
            if row not in repairs and step <= last_step[row]:
                positions = links_at(outcome.example.guidance, step)
                edits += [(row, (step, position)) for position in positions]
        trials = [(failed[row].example, Steering(edits=(edit,))) for row, edit in edits]
        for (row, edit), right in zip(edits, _is_right(run, trials), strict=True):
            if right:
                repairs.setdefault(row, edit)
    return repairs
