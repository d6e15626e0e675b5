"""Looking at one input: its traces, and whether training saw it."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from agmodel.analysis.inputs import Typed, at_checkpoint
from agmodel.analysis.labels import split_label
from agmodel.data.example import Example
from agmodel.progress import Progress
from agmodel.runs.run import Run
from agmodel.steering import Steering
from agmodel.trace import Trace

LONG = 100  # tokens; the trace of a longer input can take tens of MB, so few of those are kept
MANY_WEIGHTS = 50_000  # so can that of a shorter one, if it has this many over all heads


class Options(NamedTuple):
    """Options of decoding, under the names that `Run.predict` gives them."""

    target: str | None = None
    max_length: int | None = None
    n_best: int | None = None


DEFAULT_OPTIONS = Options()


@dataclass(frozen=True)
class OutsideCacheKey:
    """Carries a progress callback into a cached function. All instances are equal."""

    progress: Progress | None = field(compare=False)


def example_of(run: Run, typed: Typed) -> Example:
    """Return the example for a typed input.

    A run without its rows still knows the answers to the inputs that it recorded.
    """
    example = run.example(*typed)
    recorded = None if example.target else _recorded_trace(run, example)
    if not recorded:
        return example
    _, trace = recorded
    return Example(example.source, tuple(trace.answer or ()), trace.guidance)


def _recorded_trace(run: Run, example: Example) -> tuple[str, Trace] | None:
    """Return the split and the trace that a run without its rows recorded for this input."""
    if run.has_rows:
        return None
    for key, trace in at_checkpoint(run).items():
        if trace.input == example.source:
            return key.split, trace
    return None


def _decode(
    run: Run, example: Example, steering: Steering, options: Options, outside: OutsideCacheKey
) -> Trace:
    """Return an example's trace. `trace_of` calls this through one of two caches."""
    from agmodel.inference import tracing

    predictor = replace(run.predictor.limited(options.max_length), on_search_step=outside.progress)
    trace = tracing.trace(predictor, example, steering, 1, options.target, options.n_best)
    recorded = _recorded_trace(run, example)
    return replace(trace, inferred=recorded[1].inferred) if recorded else trace


_short_traces = lru_cache(maxsize=128)(_decode)
_long_traces = lru_cache(maxsize=6)(_decode)


def trace_of(
    run: Run,
    example: Example,
    steering: Steering,
    options: Options = DEFAULT_OPTIONS,
    progress: Progress | None = None,
) -> Trace:
    """Decode an example, or return its trace from a cache. `progress` counts n-best steps."""
    # Heads that nothing acts on only change the view, and so need no decoding of their own.
    if steering.heads and run.steering(steering) == Steering(heads=steering.heads):
        trace = trace_of(run, example, Steering(), options, progress)
        rows = [trace.heads[layer][head] for layer, head in steering.heads]
        return replace(trace, attention=np.mean(rows, axis=0).tolist())
    model = run.predictor.model
    supplied_tokens = len(options.target or "") // 4  # at about four characters each
    length = max(len(example.source), supplied_tokens, options.max_length or 0)
    is_large = length > LONG or model.layers * model.heads * length**2 > MANY_WEIGHTS
    cached = _long_traces if is_large else _short_traces
    return cached(run, example, steering, options, OutsideCacheKey(progress))


def has_subwords(run: Run) -> bool:
    return run.record.data.tokenizer.subwords


def same_subwords(*runs: Run) -> bool:
    """Tell whether the runs split text into the same subwords, or all into none."""
    return len({run.record.data.tokenizer.revision for run in runs}) == 1


def provenance(run: Run, example: Example) -> str:
    """Say whether the run was trained on this input, or nothing if it lacks the rows to tell."""
    found = run.task.find(example.source) or _recorded_trace(run, example)
    trained = "fine-tuned" if has_subwords(run) else "trained"  # what pretraining saw is not known
    if not found:
        return f"Never {trained} on" if "train" in run.task.split_names else ""
    split, _ = found
    if split == "train":
        return f"{trained.capitalize()} on"
    return f"Not {trained} on: {split_label(split).lower()}"
