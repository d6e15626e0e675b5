"""Looking at one input: its traces, what steering changed, and the code that repeats it."""

import random
from collections.abc import Sequence
from functools import lru_cache

from agmodel.analysis.labels import split_label
from agmodel.data.example import Example
from agmodel.runs.catalog import Group
from agmodel.runs.run import Run
from agmodel.steering import Steering
from agmodel.trace import Trace

LONG = 100  # tokens; the trace of a longer input can take tens of MB, so few of those are kept


def _decode(run: Run, text: str, steering: Steering) -> Trace:
    return run.predictor.trace(run.example(text), steering)


_short_traces, _long_traces = lru_cache(maxsize=128)(_decode), lru_cache(maxsize=6)(_decode)


def trace_of(run: Run, text: str, steering: Steering) -> Trace:
    return (_long_traces if len(text.split()) > LONG else _short_traces)(run, text, steering)


def changed_steps(run: Run, text: str, steering: Steering) -> list[int]:
    """The steps whose output the edits have changed; with no edits, the control."""
    without = Steering(steering.control) if steering.edits else Steering()
    before, after = trace_of(run, text, without).steps, trace_of(run, text, steering).steps
    return [step for step, token in enumerate(after) if before[step : step + 1] != [token]]


def so_far(trace: Trace, looked: int, wrote: int) -> Trace:
    """The trace with attention shown for its first `looked` steps, and output for `wrote`."""
    unknown, blank = ["?"] * (len(trace.steps) - wrote), [0.0] * len(trace.source)
    return Trace(
        source=trace.source,
        output=trace.steps[:wrote] + unknown,
        attention=[row if step < looked else blank for step, row in enumerate(trace.attention)],
        ending="length-given",
        answer=trace.expected[:wrote] + unknown,
        guidance=trace.guidance and trace.guidance[:looked],
        forced=trace.forced,
    )


def provenance(run: Run, text: str) -> str:
    found = run.task.find(run.example(text).source)
    if not found:
        return "Never trained on"
    return (
        "Trained on" if found[0] == "train" else f"Not trained on: {split_label(found[0]).lower()}"
    )


@lru_cache(maxsize=32)
def examples_of(run: Run, split: str, count: int, token: str | None = None) -> tuple[Example, ...]:
    """Up to `count` distinct rows of a split, perhaps only those whose source holds a token."""
    return _some(run.split(split), count, token)


@lru_cache(maxsize=32)
def examples_at_length(
    run: Run, length: int, count: int, token: str | None = None
) -> tuple[Example, ...]:
    return _some(run.task.sample(length, count, random.Random(0)), count, token)


def _some(rows: Sequence[Example], count: int, token: str | None) -> tuple[Example, ...]:
    distinct = list({row.source: row for row in rows if not token or token in row.source}.values())
    return tuple(random.Random(0).sample(distinct, min(count, len(distinct))))


def as_python(groups: Sequence[Group], text: str, steering: Steering) -> str:
    arguments = [repr(text)] + ["oracle=True"] * (steering.control == "oracle")
    layers: list[object] = [steering.control] if steering.control in ("uniform", "shifted") else []
    layers += [dict(steering.edits)] if steering.edits else []
    if layers:
        arguments.append(f"attend={layers[0] if len(layers) == 1 else layers!r}")
    names = [group.name if group.is_preset else str(group.first.path) for group in groups]
    return (
        f"import agmodel\n\nfor name in {names!r}:\n"
        f"    trace = agmodel.load(name).predict({', '.join(arguments)})\n"
        "    print(trace.output)  # in a notebook, display(trace) draws the heatmap\n"
    )
