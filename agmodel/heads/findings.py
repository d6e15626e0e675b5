"""Heads in words: which ones a map shows, and what a ranking of them says.

Inference is imported late, since it loads torch, which a page does under a spinner.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import groupby, product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from agmodel.analysis.inspection import Options
from agmodel.analysis.labels import listed
from agmodel.charts.head_grid import name
from agmodel.config.heads import HeadsSettings
from agmodel.data.example import Example, Tokens
from agmodel.links import Heads
from agmodel.runs.run import Run
from agmodel.steering import Steering
from agmodel.trace import Trace

if TYPE_CHECKING:
    from agmodel.heads.ablation import Measured, Progress

NOTHING, LITTLE = 0.02, 0.1  # what a change counts as, below these shares of the probability
LOOKS_RIGHT = 0.7  # of agreement or, without guidance, of tracking
LOOKS_AT = 0.2  # the same for a token that is copied, which no head was told to look at
PARTS = 10  # of a sample, each of which is kept and moves the progress bar

MATTERS, SLIGHT, SPARE, HINDERS = "matters", "changes little", "changes nothing", "hinders"
PROMISES = {"agreement": "looks right", "tracking": "tracks"}


def shape(run: Run) -> tuple[int, int]:
    """Layers, and heads in each."""
    return run.predictor.model.layers, run.predictor.model.heads


def has_several(run: Run) -> bool:
    return shape(run) != (1, 1)


def may_have_several(run: Run) -> bool:
    """Told without loading the model, which is slow and may be missing."""
    return isinstance(run.settings, HeadsSettings)


def usual(run: Run) -> Heads:
    return sorted(run.predictor.model.guided_heads)


def guided(run: Run) -> Heads:
    """None, for a run that was trained without guidance."""
    return usual(run) if run.settings.supervision == "guided" else ()


def mean_of(heads: Heads, layers: int, width: int) -> str:
    if len(heads) == layers * width:
        return f"Mean of all {len(heads)} heads"
    first, last, parts = min(heads)[0], max(heads)[0], []
    if last > first + 1 and len(heads) == (last - first + 1) * width:
        return f"Mean of the {len(heads)} heads of layers {first} to {last}"
    for layer, members in groupby(sorted(heads), key=lambda head: head[0]):
        names = [name(*head) for head in members]
        parts += [f"all of layer {layer}"] if len(names) == width > 1 else names
    return ("Head " if len(heads) == 1 else f"Mean of {len(heads)} heads: ") + listed(parts)


def described(run: Run, chosen: Heads) -> str:
    """What a map of these heads shows; with none, a map of the usual ones."""
    text = mean_of(chosen or usual(run), *shape(run))
    return text if chosen else f"{text} ({'guided' if guided(run) else 'the default'})"


def best_tracker(trace: Trace) -> tuple[int, int]:
    """The head whose attention moves most from step to step."""
    import torch

    from agmodel.heads.ablation import tracking

    scores = tracking(torch.tensor(trace.heads).permute(2, 0, 1, 3))
    return divmod(int(scores.argmax()), scores.size(1))


@lru_cache(maxsize=64)
def where_edits_act(
    run: Run, example: Example, steering: Steering, options: Options, output: Tokens
) -> dict[str, Heads]:
    """The layers in which this steering would change the output, and all of them if that would."""
    (layers, width), predictor = shape(run), run.predictor
    every = tuple(product(range(layers), range(width)))
    trials = {f"Layer {n}": tuple(heads) for n, heads in groupby(every, key=lambda head: head[0])}
    names, acting = list(trials := trials | {"All heads": every}), {}
    for places, batch in predictor.batches([example] * len(trials)):
        rows = [(example, replace(steering, heads=trials[names[place]])) for place in places]
        cap = min(predictor.limited(options.max_length).steps(*rows[0]), len(output) + 1)
        written = predictor.written([example] * len(rows), predictor.decode(batch, rows, [cap]))
        for place, (tokens, stop) in zip(places, written, strict=True):
            acting[names[place]] = tuple(tokens[:stop][: options.max_length]) != output
    return {label: heads for label, heads in trials.items() if acting[label]}


def recorded(run: Run) -> str:
    """What the attention recorded in training shows."""
    return f"Mean of the {usual_name(run)}" if may_have_several(run) else ""


def usual_name(run: Run) -> str:
    return "guided heads" if run.settings.guidance_weight else "last layer's heads"


@dataclass(frozen=True)
class _Request:
    """Equal whoever watches its progress, so that its result can be cached."""

    run: Run
    examples: tuple[Example, ...]
    progress: Callable[..., object] | None = field(compare=False)
    target: str | None = None


def ranked_on(
    run: Run, example: Example, progress: "Progress | None" = None, target: str | None = None
) -> pd.DataFrame:
    """`progress` counts trials: one for each head and layer, and one with none uniform."""
    return _ranked_on(_Request(run, (example,), progress, target))


def ranked_over(run: Run, split: str, progress: "Progress") -> pd.DataFrame:
    """`progress` counts rows. If it raises, as a page's does on a click, no part is lost."""
    from agmodel.heads import ranking

    examples, measured = _sample(run, split), []
    size = -(-len(examples) // PARTS)
    for start in range(0, len(examples), size):
        report = partial(progress, start, len(examples))
        measured += _measured(_Request(run, examples[start : start + size], report))
    return judged(ranking.ranking(run.predictor, examples, measured))


@lru_cache(maxsize=64)
def _ranked_on(request: _Request) -> pd.DataFrame:
    from agmodel.heads import ranking

    predictor, (example,) = request.run.predictor, request.examples
    return judged(ranking.of_input(predictor, example, request.target, request.progress))


@lru_cache(maxsize=32 * PARTS)
def _measured(request: _Request) -> "list[Measured]":
    from agmodel.heads import ablation

    if request.progress:
        request.progress()
    return ablation.measure(request.run.predictor, request.examples)


@lru_cache(maxsize=32)
def _sample(run: Run, split: str) -> tuple[Example, ...]:
    from agmodel.heads import ranking

    return ranking.sample(run.predictor, run.split(split))


def looks_by(table: pd.DataFrame) -> str:
    """The column that ranks heads by where they look."""
    return "agreement" if table.agreement.notna().any() else "tracking"


def judged(table: pd.DataFrame) -> pd.DataFrame:
    """A head misleads if it looks right, and yet the answer does about as well without it."""
    fall, looks = table.fall.round(2), table[looks_by(table)].round(2)  # as they are shown
    cases = [fall >= LITTLE, fall >= NOTHING, fall > -NOTHING]
    effect = np.select(cases, [MATTERS, SLIGHT, SPARE], HINDERS)
    misleads = (looks >= _enough(table)) & (effect != MATTERS)
    return table.assign(effect=effect, misleads=misleads)


def _enough(table: pd.DataFrame) -> float:
    return LOOKS_AT if table.copied.any() else LOOKS_RIGHT


def carriers(table: pd.DataFrame) -> Heads:
    """Those that look at the token that is copied, and do not work against it."""
    found = table[table.copied & (table.agreement >= LOOKS_AT) & (table.effect != HINDERS)]
    return sorted(zip(found.layer, found["head"], strict=True))


def highest_first(table: pd.DataFrame, by: str) -> pd.DataFrame:
    """Heads that are shown to look equally right, as guided ones often are, go by name."""
    scores = table.fall if by == "fall" else table[by].round(2)
    return table.iloc[np.lexsort([table["head"], table.layer, -scores])]


def verdicts(table: pd.DataFrame) -> pd.Series:
    promise = "looks at it" if table.copied.any() else PROMISES[looks_by(table)]
    return table.effect.mask(table.misleads, f"{promise}, " + table.effect).str.capitalize()


def finding(table: pd.DataFrame) -> str:
    """What a ranking says, from its own rows."""
    top, bottom, aim = table.iloc[0], table.iloc[-1], _aim(table)

    def change(fall: float) -> str:
        return f"from {chance(top.probability)} to {chance(top.probability * (1 - fall))}"

    first, effect = name(top.layer, top["head"]), f"takes {aim}'s probability {change(top.fall)}"
    openings = {
        MATTERS: f"Head {first} matters most: making it uniform {effect}.",
        SLIGHT: f"No head matters much alone: at most, making {first} uniform {effect}.",
    }
    none = f"No head alone holds up {aim}'s probability of {chance(top.probability)}."
    sentences = [openings.get(top.effect, none)]
    layer = table.nlargest(1, "layer_fall").iloc[0]
    if layer.layer_fall >= max(top.fall, 0) + LITTLE:
        sentences.append(
            f"Making all of layer {layer.layer} uniform takes it {change(layer.layer_fall)}."
        )
    if bottom.effect == HINDERS:
        looks = top.copied and bottom.misleads
        how = f"looks at {aim}'s place in the input, but hinders it" if looks else f"hinders {aim}"
        sentences.append(
            f"Head {name(bottom.layer, bottom['head'])} {how}: making it uniform raises "
            f"the probability {change(bottom.fall)}."
        )
    return " ".join(sentences)


def _aim(table: pd.DataFrame) -> str:
    return "the output" if table.own_output.any() else "the answer"


def reading(table: pd.DataFrame) -> str:
    """What a ranking is based on."""
    top = table.iloc[0]
    links = "links that were inferred, and may be wrong" if top.inferred else "the guidance"
    looks = f"Agreement is the share of a head's attention that lies on {links}."
    if top.copied:
        looks = "The output stands in the input, so heads are ranked by how much they look at it."
    if looks_by(table) == "tracking":
        looks = (
            "There is no guidance to agree with, so heads are ranked by tracking: how much of "
            "their attention moves between steps. A head that rests on a prompt has little."
        )
    unknown = " Your output, or else the model's own output, stands in for the answer."
    return looks + unknown if top.own_output else looks


def titles(table: pd.DataFrame) -> dict[str, str]:
    """Of the two rankings, by the column that each follows."""
    top, by = table.iloc[0], looks_by(table)
    agreement = f"Agreement with {'inferred links' if top.inferred else 'the guidance'}"
    agreement = "Attention on the output's place in the input" if top.copied else agreement
    return {
        by: agreement if by == "agreement" else "Tracking of the input",
        "fall": f"Fall in {_aim(table)}'s probability",
    }


def chance(probability: float) -> str:
    """With two digits when it is small, so that a change shows."""
    percent = 100 * probability
    if percent < 0.0001:
        return "under 0.0001%"
    return f"{percent:.1f}%" if percent >= 1 else f"{percent:.2g}%"
