"""What went wrong in each decoding: the kind of error, its cause, and what was never read."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from agmodel.diff import error_kind
from agmodel.links import links_at, unread_positions
from agmodel.tasks.base import Task

if TYPE_CHECKING:
    from agmodel.inference.metrics import Outcome

LOOKED_WRONG = "Looked in the wrong place"
WROTE_WRONG = "Looked right, wrote wrong"
STOPPED_WRONG = "Stopped at the wrong time"
GUIDED_CAUSES = LOOKED_WRONG, WROTE_WRONG, STOPPED_WRONG
KIND_LABELS = {
    "omission": "Left something out",
    "addition": "Added something",
    "substitution": "Wrote a wrong token",
    "order": "Wrote in the wrong order",
    "several": "Made several kinds of mistake",
}
CAUSES = (*GUIDED_CAUSES, *KIND_LABELS.values())


def diagnosis_table(task: Task, judged: "Sequence[Outcome]") -> pd.DataFrame:
    """Return a row for each outcome. They must have been decoded whole."""
    table = pd.DataFrame([_row(task, outcome) for outcome in judged])
    return table.astype({"first_error": "Int64"})


def guided_cause(outcome: "Outcome") -> str | None:
    """Return the cause of the first error: the model stopped, looked or wrote wrongly.

    It is None if the output is right, or if the step wrote a wrong token and has no link.
    """
    step = outcome.first_error
    if step is None:
        return None
    if step >= min(len(outcome.output), len(outcome.answer)):
        return STOPPED_WRONG
    links = links_at(outcome.example.guidance, step)
    if not links:
        return None
    return WROTE_WRONG if outcome.looked[step] in links else LOOKED_WRONG


def _row(task: Task, outcome: "Outcome") -> dict[str, Any]:
    """Return one outcome as a row of the diagnosis."""
    example, tokenizer = outcome.example, task.tokenizer
    text, features = tokenizer.typed(example.source)
    answer = tokenizer.as_read(outcome.answer)
    output = tokenizer.as_read(outcome.whole)
    kind = "none" if outcome.correct else error_kind(answer, output)
    if kind == "none" and not outcome.correct:  # it differs in a space, or it never stopped
        kind = "addition"
    # Only true guidance can say that a look was wrong.
    truly_guided = bool(example.guidance) and not task.is_inferred(example)
    cause = guided_cause(outcome) if truly_guided else None
    return {
        "source": text,
        "features": features,
        "answer": tokenizer.join(outcome.answer),
        "output": tokenizer.join(outcome.whole),
        "correct": outcome.correct,
        "error": kind,
        "unread": unread_positions(example.guidance, outcome.whole_looks, len(example.source)),
        "cause": cause or KIND_LABELS.get(kind),
        "first_error": outcome.first_error,
        "length": task.length(example),
        "answer_length": len(answer),
        "output_length": len(output),
        "has_links": bool(example.guidance),
        "truly_guided": truly_guided,
    }
