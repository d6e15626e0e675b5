"""A run's attention heads: which ones a map shows, where an edit acts, and their ranking.

The measuring is imported late, since it loads torch, which a page does under a spinner.
"""

import math
from dataclasses import replace
from functools import lru_cache
from itertools import groupby, product
from typing import TYPE_CHECKING

import pandas as pd

from agmodel.analysis.inspection import Options, OutsideCacheKey
from agmodel.analysis.labels import listed
from agmodel.charts.head_grid import name
from agmodel.config.heads import HeadsSettings
from agmodel.data.example import Example, Tokens
from agmodel.heads.findings import judged
from agmodel.links import Heads
from agmodel.progress import Progress
from agmodel.runs.run import Run
from agmodel.steering import Steering
from agmodel.trace import Trace

if TYPE_CHECKING:
    from agmodel.heads.ablation import HeadMeasures

PARTS = 10  # of a sample, each of which is cached and moves the progress bar


def shape(run: Run) -> tuple[int, int]:
    """Return the number of layers, and of heads in each."""
    return run.predictor.model.layers, run.predictor.model.heads


def has_several(run: Run) -> bool:
    return shape(run) != (1, 1)


def may_have_several(run: Run) -> bool:
    """Tell from the settings alone, since the model is slow to load and may be missing."""
    return isinstance(run.settings, HeadsSettings)


def default(run: Run) -> Heads:
    """Return the heads that a map shows and an edit acts on, unless others are chosen."""
    return sorted(run.predictor.model.guided_heads)


def guided(run: Run) -> Heads:
    """Return the heads that training guided, which may be none."""
    return default(run) if run.settings.supervision == "guided" else ()


def default_name(run: Run) -> str:
    """Return the words for a trained run's default heads."""
    return "guided heads" if run.settings.guidance_weight else "last layer's heads"


def recorded(run: Run) -> str:
    """Say which heads the attention that was recorded in training shows, if there are several."""
    return f"Mean of the {default_name(run)}" if may_have_several(run) else ""


def described(run: Run, chosen: Heads) -> str:
    """Say what a map of these heads shows, or with none chosen, a map of the default ones."""
    if chosen:
        return mean_caption(chosen, *shape(run))
    why = "guided" if guided(run) else "the default"
    return f"{mean_caption(default(run), *shape(run))} ({why})"


def mean_caption(heads: Heads, layers: int, heads_per_layer: int) -> str:
    """Return the caption for a map of these heads' mean, naming whole layers where possible."""
    if len(heads) == layers * heads_per_layer:
        return f"Mean of all {len(heads)} heads"
    first, _ = min(heads)
    last, _ = max(heads)
    if last > first + 1 and len(heads) == (last - first + 1) * heads_per_layer:
        return f"Mean of the {len(heads)} heads of layers {first} to {last}"
    parts = []
    for layer, members in groupby(sorted(heads), key=lambda head: head[0]):
        names = [name(*head) for head in members]
        is_whole_layer = len(names) == heads_per_layer > 1
        parts += [f"all of layer {layer}"] if is_whole_layer else names
    return ("Head " if len(heads) == 1 else f"Mean of {len(heads)} heads: ") + listed(parts)


def best_tracker(trace: Trace) -> tuple[int, int]:
    """Return the head whose attention moves most from step to step."""
    import torch

    from agmodel.heads.ablation import tracking

    scores = tracking(torch.tensor(trace.heads).permute(2, 0, 1, 3))
    return divmod(int(scores.argmax()), scores.size(1))


@lru_cache(maxsize=64)
def where_edits_act(
    run: Run, example: Example, steering: Steering, options: Options, output: Tokens
) -> dict[str, Heads]:
    """Return the sets of heads in which this steering would change `output`, by their labels.

    The sets that are tried are each whole layer, and all heads together.
    """
    predictor = run.predictor
    layers, heads = map(range, shape(run))
    trials = {f"Layer {layer}": tuple(product([layer], heads)) for layer in layers}
    trials["All heads"] = tuple(product(layers, heads))
    labels = list(trials)
    acting = set()
    for places, batch in predictor.batches([example] * len(trials)):
        rows = [(example, replace(steering, heads=trials[labels[place]])) for place in places]
        cap = min(predictor.limited(options.max_length).steps(*rows[0]), len(output) + 1)
        written = predictor.written([example] * len(rows), predictor.decode(batch, rows, [cap]))
        for place, (tokens, stop) in zip(places, written, strict=True):
            if tuple(tokens[:stop][: options.max_length]) != output:
                acting.add(labels[place])
    return {label: trials[label] for label in labels if label in acting}


def ranked_on(
    run: Run, example: Example, progress: Progress | None = None, target: str | None = None
) -> pd.DataFrame:
    """Rank the heads on one input. `progress` counts trials: one for each head and layer."""
    return _ranked_on(run, example, target, OutsideCacheKey(progress))


def ranked_over(run: Run, split: str, progress: Progress) -> pd.DataFrame:
    """Rank the heads over a sample of a split.

    `progress` counts rows. If it raises, as a page's does on a click, the finished parts are kept.
    """
    from agmodel.heads import ranking

    examples = _sample(run, split)
    size = math.ceil(len(examples) / PARTS)
    measured = []
    for start in range(0, len(examples), size):
        progress(start, len(examples))
        measured += _measured(run, examples[start : start + size])
    return judged(ranking.ranking(run.predictor, examples, measured))


@lru_cache(maxsize=64)
def _ranked_on(
    run: Run, example: Example, target: str | None, outside: OutsideCacheKey
) -> pd.DataFrame:
    from agmodel.heads import ranking

    return judged(ranking.of_input(run.predictor, example, target, outside.progress))


@lru_cache(maxsize=32 * PARTS)
def _measured(run: Run, examples: tuple[Example, ...]) -> "list[HeadMeasures]":
    from agmodel.heads import ablation

    return ablation.measure(run.predictor, examples)


@lru_cache(maxsize=32)
def _sample(run: Run, split: str) -> tuple[Example, ...]:
    from agmodel.heads import ranking

    return ranking.sample(run.predictor, run.split(split))
