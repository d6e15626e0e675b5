"""Inputs as people type and read them, and those whose attention a run recorded."""

from collections.abc import Sequence
from typing import NamedTuple

from agmodel.analysis.labels import split_label
from agmodel.runs.run import Run
from agmodel.runs.snapshots import Snapshot
from agmodel.trace import Trace

NO_EXAMPLES = "No example is shown, since the first model keeps no row of its data."


class Typed(NamedTuple):
    """An input as a person would type it."""

    text: str
    features: str = ""

    def __str__(self) -> str:
        return f"{self.text} ({self.features})" if self.features else self.text


class Recorded(NamedTuple):
    """An input whose attention was recorded in training."""

    split: str
    input: Typed

    def __str__(self) -> str:
        return f"{split_label(self.split)}: {self.input}"


def typed(run: Run, source: Sequence[str]) -> Typed:
    """Return a source as a person would type it."""
    return Typed(*run.record.data.tokenizer.typed(source))


def recorded_steps(run: Run, key: Recorded) -> dict[int, Trace]:
    """Return the attention on one input, by the training step at which it was recorded."""
    of_split = [shot for shot in run.snapshots if shot.split == key.split]
    return {shot.step: shot.trace for shot in of_split if _key(run, shot) == key}


def at_checkpoint(run: Run) -> dict[Recorded, Trace]:
    """Return each recorded input's attention at the chosen checkpoint, or just before it."""
    steps = [shot.step for shot in run.snapshots if shot.step <= run.record.best_step]
    last = max(steps, default=None)
    return {_key(run, shot): shot.trace for shot in run.snapshots if shot.step == last}


def _key(run: Run, snapshot: Snapshot) -> Recorded:
    return Recorded(snapshot.split, typed(run, snapshot.trace.input))
