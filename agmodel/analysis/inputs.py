"""Inputs as people type and read them, and those whose attention a run recorded."""

from collections.abc import Sequence
from typing import NamedTuple

from agmodel.analysis.labels import split_label
from agmodel.runs.run import Run
from agmodel.trace import Trace

NO_EXAMPLES = "No example is shown, since the first model keeps no row of its data."


class Typed(NamedTuple):
    text: str
    features: str = ""

    def __str__(self) -> str:
        return f"{self.text} ({self.features})" if self.features else self.text


class Recorded(NamedTuple):
    split: str
    input: Typed

    def __str__(self) -> str:
        return f"{split_label(self.split)}: {self.input}"


def typed(run: Run, source: Sequence[str]) -> Typed:
    return Typed(*run.record.data.tokenizer.typed(source))


def recorded_steps(run: Run, key: Recorded) -> dict[int, Trace]:
    """The attention on one input, by the training step at which it was recorded."""
    shots = (shot for shot in run.snapshots if shot.split == key.split)
    return {s.step: s.trace for s in shots if typed(run, s.trace.input) == key.input}


def at_checkpoint(run: Run) -> dict[Recorded, Trace]:
    last = max((s.step for s in run.snapshots if s.step <= run.record.best_step), default=None)
    shots = (shot for shot in run.snapshots if shot.step == last)
    return {Recorded(s.split, typed(run, s.trace.input)): s.trace for s in shots}
