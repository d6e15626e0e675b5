"""Looking at one input: its traces, what steering changed, and the code that repeats it."""

import random
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from agmodel.analysis.inputs import Typed, at_checkpoint
from agmodel.analysis.labels import split_label
from agmodel.charts.heatmap import Heatmap
from agmodel.charts.merging import Words, merged, with_marker
from agmodel.data.example import Example
from agmodel.data.tokenizer import Tokenizer
from agmodel.links import END
from agmodel.runs.catalog import Group
from agmodel.runs.run import Run
from agmodel.steering import Steering
from agmodel.tasks import task_type
from agmodel.trace import Trace

LONG = 100  # tokens; the trace of a longer input can take tens of MB, so few of those are kept
MANY_WEIGHTS = 50_000  # so can that of a shorter one, if it has this many over all heads
DRAWN = 4000  # inputs of a length, among which to look for a token
TEMPLATE = "<template>"
MERGED = "Subwords are merged into words"


class Options(NamedTuple):
    """As `Run.predict` takes them."""

    target: str | None = None
    max_length: int | None = None
    n_best: int | None = None


USUAL = Options()


def example_of(run: Run, typed: Typed) -> Example:
    """A run without its rows still knows the answers to the inputs that it recorded."""
    example = run.example(*typed)
    if not example.target and (found := _recorded(run, example)):
        return Example(example.source, tuple(found[1].answer or ()), found[1].guidance)
    return example


def _recorded(run: Run, example: Example) -> tuple[str, Trace] | None:
    traces = () if run.has_rows else at_checkpoint(run).items()
    return next(((k.split, t) for k, t in traces if t.input == example.source), None)


def _decode(run: Run, example: Example, steering: Steering, options: Options) -> Trace:
    from agmodel.inference import tracing

    predictor, found = run.predictor.limited(options.max_length), _recorded(run, example)
    trace = tracing.trace(predictor, example, steering, 1, options.target, options.n_best)
    return replace(trace, inferred=found[1].inferred) if found else trace


_short_traces, _long_traces = lru_cache(maxsize=128)(_decode), lru_cache(maxsize=6)(_decode)


def trace_of(run: Run, example: Example, steering: Steering, options: Options = USUAL) -> Trace:
    """Heads that nothing acts on only change the view, and so need no decoding of their own."""
    if steering.heads and run.steering(steering) == Steering(heads=steering.heads):
        trace = trace_of(run, example, Steering(), options)
        rows = [trace.heads[layer][head] for layer, head in steering.heads]
        return replace(trace, attention=np.mean(rows, axis=0).tolist())
    model = run.predictor.model
    length = max(len(example.source), len(options.target or "") // 4, options.max_length or 0)
    large = length > LONG or model.layers * model.heads * length**2 > MANY_WEIGHTS
    return (_long_traces if large else _short_traces)(run, example, steering, options)


def has_subwords(run: Run) -> bool:
    return run.record.data.tokenizer.subwords


def spelled(run: Run, token: str) -> str:
    """A subword as the text that it stands for."""
    text = run.record.data.tokenizer.words([token], whole=False)[0][0]
    return text.strip(" ") or text


def same_subwords(*runs: Run) -> bool:
    """Runs that have none count as the same."""
    return len({run.record.data.tokenizer.revision for run in runs}) == 1


def shared_splits(groups: Iterable[Group]) -> list[str]:
    first, *others = (group.first.task.split_names for group in groups)
    return [split for split in first if all(split in names for names in others)]


def heatmap_of(run: Run, trace: Trace, words: bool = False) -> Heatmap:
    """Return a trace's map, with its output as text. `words` merges subwords into words."""
    tokenizer = run.record.data.tokenizer
    if task_type(run.settings.task).by_position and not trace.by_position:
        trace = replace(trace, by_position=True)  # a recorded trace does not keep this
    by_piece = trace.prompt is not None and trace.answer is None and not words  # as its rows are
    written = tokenizer.words(trace.output, not by_piece)
    output = [text for text, _ in written]
    ends = [span[-1] for _, span in written]
    answer = None if trace.answer is None else [text for text, _ in tokenizer.words(trace.answer)]
    writes_words = tokenizer.target_tokens != "characters" or tokenizer.subwords
    separator = " " if writes_words and not by_piece else ""
    heatmap = trace.heatmap().with_output(output, answer, separator, ends)
    if trace.prompt is None and not (words and tokenizer.subwords):
        return heatmap
    rows = with_marker(tokenizer.words(trace.output, words), trace.steps[len(trace.output) :])
    right = tokenizer.words(trace.answer, words) if trace.answer else None
    return merged(heatmap, _columns(tokenizer, trace, words), rows, right, trace.guidance)


def _columns(tokenizer: Tokenizer, trace: Trace, words: bool) -> Words:
    """A template is folded into one column on each side of the input."""
    if trace.prompt is None:
        return with_marker(tokenizer.words(trace.input), [END])
    (head, tail), source = tokenizer.template(trace.input), trace.source
    columns: Words = []
    for start, stop, folded in (
        (0, head, True),
        (head, trace.prompt - tail, False),
        (trace.prompt - tail, trace.prompt, True),
        (trace.prompt, len(source), False),
    ):
        parts = (
            [(TEMPLATE, range(stop - start))]
            if folded
            else tokenizer.words(source[start:stop], words)
        )
        columns += [(text, range(start + s.start, start + s.stop)) for text, s in parts if s]
    return columns


def provenance(run: Run, example: Example) -> str:
    """Empty where the run lacks the rows that would tell."""
    found = run.task.find(example.source) or _recorded(run, example)
    trained = "fine-tuned" if has_subwords(run) else "trained"  # what pretraining saw is not known
    if not found:
        return f"Never {trained} on" if "train" in run.task.split_names else ""
    if found[0] == "train":
        return f"{trained.capitalize()} on"
    return f"Not {trained} on: {split_label(found[0]).lower()}"


@lru_cache(maxsize=32)
def examples_of(run: Run, split: str, count: int, token: str | None = None) -> tuple[Example, ...]:
    """Up to `count` distinct rows of a split, perhaps only those whose source holds a token."""
    return _some(run.split(split), count, token)


@lru_cache(maxsize=32)
def rows_of(run: Run, split: str, count: int, token: str | None = None) -> tuple[Example, ...]:
    """Do as `examples_of`, but keep a source that comes again, as a split's score does."""
    rows = [row for row in run.split(split) if not token or token in row.source]
    return tuple(random.Random(0).sample(rows, min(count, len(rows))))


def same_rows(run: Run, other: Run, examples: Iterable[Example]) -> tuple[Example, ...]:
    """A run's rows in the tokens of another that read the same files."""
    ours, theirs = run.record.data.pair_digests, other.record.data.pair_digests
    twins: dict[Example, Example] = {}
    for split in run.task.split_names:
        if split in other.task.split_names and ours.get(split) == theirs.get(split):
            twins.update(zip(run.split(split), other.split(split), strict=True))
    return tuple(twins[example] for example in examples if example in twins)


@lru_cache(maxsize=32)
def examples_at_length(
    run: Run, length: int, count: int, token: str | None = None
) -> tuple[Example, ...]:
    rng, rows = random.Random(0), []
    for drawn in (count, max(count, DRAWN)):
        rows += run.task.sample(length, drawn, rng)
        if len(found := _some(rows, count, token)) == count:
            break
    return found


def _some(rows: Sequence[Example], count: int, token: str | None) -> tuple[Example, ...]:
    distinct = list({row.source: row for row in rows if not token or token in row.source}.values())
    return tuple(random.Random(0).sample(distinct, min(count, len(distinct))))


def as_python(
    steerings: Mapping[Group, Steering],
    typed: Typed,
    options: Options = USUAL,
    side: str = "",
    ranked: Collection[Group] = (),
    split: str = "",
) -> str:
    """A loop for the runs that are steered alike. `ranked` ones also rank their heads."""
    text = ", ".join(
        [repr(typed.text)] + ([f"features={typed.features!r}"] if typed.features else [])
    )
    more = [f"{name}={value!r}" for name, value in options._asdict().items() if value]
    loops: dict[str, list[str]] = {}
    for group, steering in steerings.items():
        wanted = "THE FILE THAT HOLDS THIS INPUT" if steering.needs_guidance else ""
        wanted = f"THE FILE OF {split.upper()}" if split and group in ranked else wanted
        files = f".with_files({wanted!r})" if wanted and not group.first.has_rows else ""
        lines = [
            f"run = agmodel.load(name){files}",
            f"trace = run.predict({', '.join([text, *_arguments(steering), *more])})",
            "print(trace.text)  # in a notebook, display(trace) draws the heatmap",
        ]
        if side and group.first.predictor.model.self_attends:
            lines.append(f"trace = trace.within({side!r})")
        if group in ranked:
            supplied = f"{text}, target={options.target!r}" if options.target else text
            lines.append(f"print(run.rank_heads({f'split={split!r}' if split else supplied}))")
        name = group.name if group.shipped else str(group.first.path)
        loops.setdefault("".join(f"    {line}\n" for line in lines), []).append(name)
    return "import agmodel\n" + "".join(
        f"\nfor name in {n!r}:\n{body}" for body, n in loops.items()
    )


def _arguments(steering: Steering) -> list[str]:
    arguments = ["oracle=True"] if steering.control == "oracle" else []
    layers: list[object] = [steering.control] if steering.control in ("uniform", "shifted") else []
    layers += [dict(steering.edits)] if steering.edits else []
    if layers:
        arguments.append(f"attend={layers[0] if len(layers) == 1 else layers!r}")
    arguments += [f"block={list(steering.block)!r}"] if steering.block else []
    return arguments + ([f"heads={list(steering.heads)!r}"] if steering.heads else [])
