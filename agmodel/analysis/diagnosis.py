"""Why a model fails, summed up: its commonest cause of failure, and an example of it."""

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from agmodel.analysis.labels import counted
from agmodel.data.example import Example
from agmodel.diff import KINDS, align
from agmodel.inference.diagnosis import (
    KIND_LABELS,
    LOOKED_WRONG,
    STOPPED_WRONG,
    WROTE_WRONG,
    diagnosis_table,
)
from agmodel.links import linked_by
from agmodel.runs.run import Run
from agmodel.steering import Steering

if TYPE_CHECKING:
    from agmodel.inference.metrics import Outcome

CANDIDATES = 200  # the shortest failures, among which to look for an example
FINALISTS = 12  # of those, the ones whose attention weights are compared
MOST = 0.95  # of training's answers
PHRASES = {  # by cause, to follow "it"
    LOOKED_WRONG: "looked in the wrong place",
    WROTE_WRONG: "looked right but wrote wrong",
    STOPPED_WRONG: "stopped at the wrong time",
    KIND_LABELS["omission"]: "leaves something out",
    KIND_LABELS["addition"]: "adds something",
    KIND_LABELS["substitution"]: "writes a wrong token",
    KIND_LABELS["order"]: "writes the right tokens in the wrong order",
    KIND_LABELS["several"]: "makes several kinds of mistake",
}


class Summary(NamedTuple):
    table: pd.DataFrame  # as `Run.diagnose` returns it
    failures: int
    finding: str  # to follow a model's name
    typical: int | None  # the row of a failure that the finding describes


@lru_cache(maxsize=32)
def unsteered(run: Run, examples: tuple[Example, ...]) -> "list[Outcome]":
    """Decode the examples to their ends with no steering, and return how each went.

    An oracle-trained model still follows the oracle, since it has no attention of its own.
    """
    from agmodel.inference.metrics import outcomes

    return outcomes(run.predictor, examples, Steering(), whole=True)


@lru_cache(maxsize=32)
def summary(run: Run, examples: tuple[Example, ...]) -> Summary:
    """Diagnose the examples, and choose a short, clear failure with the commonest cause."""
    judged = unsteered(run, examples)
    table = diagnosis_table(run.task, judged)
    failed = table[~table.correct]
    inputs = counted(len(table), "inputs")
    if failed.empty:
        return Summary(table, 0, f"has no failures in {inputs}.", None)
    described, sentence = commonest_failure(failed)
    shortest = described.length.nsmallest(CANDIDATES).index  # short ones are easy to read
    if run.task.by_position:
        typical = shortest[0]
    else:
        clarity = {row: _clarity(judged[row], table.unread[row]) for row in shortest}
        typical = _clearest(run, examples, clarity)
    return Summary(table, len(failed), f"fails on {len(failed):,} of {inputs}. {sentence}", typical)


def commonest_failure(failed: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Return the failures with the commonest cause, and a sentence that says what it is.

    If that cause is "several" and most failures are too short, or most are too long, those failures
    are described in its place.
    """
    cause = failed.cause.mode()[0]
    described = failed[failed.cause == cause]
    if cause == KIND_LABELS["several"]:
        # That says little by itself, so name what most failures have in common.
        surplus = failed.output_length - failed.answer_length
        by_length = {"omission": failed[surplus < 0], "addition": failed[surplus > 0]}
        for kind, sharing in by_length.items():
            if len(sharing) > len(failed) / 2:
                mixed = (sharing.error == "several").sum()
                sentence = _how_often(len(sharing), len(failed), KIND_LABELS[kind])
                sentence += f", in {mixed:,} of them along with other mistakes."
                pure = sharing[sharing.error == kind]
                return (sharing if pure.empty else pure), sentence
    return described, _how_often(len(described), len(failed), cause) + "."


def by_kind(table: pd.DataFrame) -> dict[str, int]:
    """Count the failures of each kind."""
    return {kind: int((table.error == kind).sum()) for kind in KINDS}


def trained_answer_lengths(run: Run) -> tuple[int, int] | None:
    """Return the lengths of training's shortest and longest answers, or None without its rows."""
    lengths = _answer_lengths(run)
    return (lengths[0], lengths[-1]) if lengths else None


def training_limits(run: Run) -> dict[str, int]:
    """Return the answer lengths at which training stopped, by their labels.

    A few long answers may lie far beyond the rest, and then the end of the rest is given too.
    """
    lengths = _answer_lengths(run)
    if not lengths:
        return {}
    limits = {"Training's longest answer": lengths[-1]}
    end_of_most = lengths[int(MOST * len(lengths))]
    if end_of_most < 0.8 * lengths[-1]:
        limits[f"{MOST:.0%} of training's answers end by here"] = end_of_most
    return limits


@lru_cache(maxsize=32)
def _answer_lengths(run: Run) -> list[int]:
    """Return the length of each training answer, shortest first, if the run has those rows."""
    if "train" not in run.task.split_names:
        return []
    return sorted(len(run.task.tokenizer.as_read(row.target)) for row in run.task.split("train"))


def _how_often(count: int, failures: int, cause: str) -> str:
    which = "Each time" if count == failures else f"In {count:,} of {failures:,} failures"
    return f"{which} it {PHRASES[cause]}"


def _clearest(run: Run, examples: tuple[Example, ...], clarity: dict[int, float]) -> int:
    """Return a row of high clarity whose unread words got little weight.

    A word counts as unread even if it came a close second, and such a map would look otherwise.
    """
    from agmodel.inference.tracing import traces

    finalists = sorted(clarity, key=clarity.__getitem__, reverse=True)[:FINALISTS]
    if clarity[finalists[0]] == 0:
        return finalists[0]
    scores = {}
    traced = traces(run.predictor, [examples[row] for row in finalists], Steering())
    for row, trace in zip(finalists, traced, strict=True):
        on_unread = np.array(trace.attention)[:, trace.unread]
        scores[row] = clarity[row] * (1 - on_unread.max(initial=0))
    return max(scores, key=scores.__getitem__)


def _clarity(outcome: "Outcome", unread: list[int]) -> float:
    """Rate from 0 to 1 how well the unread words agree with those that the mistakes link to."""
    mistaken: set[int] = set()
    for stretch in align(outcome.answer, outcome.whole):
        if not stretch.equal:
            mistaken.update(linked_by(outcome.example.guidance, stretch.answer))
    both = mistaken.intersection(unread)
    either = mistaken.union(unread)
    return len(both) / len(either) if either else 0
