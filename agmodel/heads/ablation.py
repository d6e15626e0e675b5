"""Where each attention head looks, and how likely the answer is when that head is made uniform.

The answer is fed to the model, so all the heads are tried at once, a row of the batch for each.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from agmodel.data.batches import Batch, Source
from agmodel.data.example import Example
from agmodel.inference.predictor import Predictor
from agmodel.models.base import Model
from agmodel.progress import Progress

CHUNK_CELLS = 2**23  # in the logits, attention and states of one pass; this bounds its memory


class HeadMeasures(NamedTuple):
    """The measures of one example. Probabilities are of the whole answer, as logarithms."""

    intact: Tensor  # []
    head_uniform: Tensor  # [layer, head]
    layer_uniform: Tensor  # [layer]
    agreement: Tensor  # [layer, head]; NaN without guidance
    tracking: Tensor  # [layer, head]


def trials(model: Model) -> Tensor:
    """Return the heads to make uniform, as [trial, layer, head]: none, each one, and each layer."""
    each_head = torch.eye(model.layers * model.heads).view(-1, model.layers, model.heads)
    each_layer = torch.eye(model.layers)[..., None].expand(-1, -1, model.heads)
    return torch.cat([torch.zeros_like(each_head[:1]), each_head, each_layer])


@torch.no_grad()
def measure(
    predictor: Predictor,
    examples: Sequence[Example],
    stops: bool = True,
    progress: Progress | None = None,
) -> list[HeadMeasures]:
    """Measure every head on each example. `progress` counts the trials of each batch.

    `stops` says whether the stop token counts as part of an answer; not if that was cut off.
    """
    model = predictor.model
    counts_stop = stops and predictor.batcher.stop_token
    found = {}
    for places, batch in predictor.batches(examples):
        if predictor.batcher.stop_token and not stops:
            batch = batch._replace(target=batch.target[:, :-1], guidance=batch.guidance[:, :-1])
        last_step = batch.target.size(1) - 1
        positions = [predictor.visible_positions(examples[place], last_step) for place in places]
        steps = [len(examples[place].target) + counts_stop for place in places]
        by_trial, attention = _run_trials(predictor, batch, positions, steps, progress)
        for row, place in enumerate(places):
            intact, heads, layers = by_trial[row].split(
                [1, model.layers * model.heads, model.layers]
            )
            own_attention = attention[row, : steps[row]]
            guidance = batch.guidance[row, : steps[row]].cpu()
            found[place] = HeadMeasures(
                intact[0],
                heads.view(model.layers, model.heads),
                layers,
                agreement(own_attention, guidance),
                tracking(own_attention),
            )
    return [found[place] for place in range(len(examples))]


def agreement(attention: Tensor, guidance: Tensor) -> Tensor:
    """Return the share of each head's attention that lies on the links, over the guided steps.

    `attention` is [step, layer, head, source] and `guidance` is [step, source]. The result is
    [layer, head], and NaN if no step is guided.
    """
    linked = guidance > 0
    on_links = (attention * linked[:, None, None]).sum((0, -1))
    guided_steps = linked.any(-1).sum()
    return on_links / guided_steps


def tracking(attention: Tensor) -> Tensor:
    """Return how much each head's attention moves between steps, as [layer, head].

    `attention` is [step, layer, head, source]. The score is the share of attention that differs
    between two steps, as a mean over all pairs. It is 0 for a head that rests, whether on one token
    or on all, and 1 if no two steps overlap.
    """
    steps = len(attention)
    # In a sorted column, the k-th weight is the larger in k pairs and the smaller in the rest.
    pairs = 2 * torch.arange(steps) - (steps - 1)
    moved = (attention.sort(0).values * pairs[:, None, None, None]).sum((0, -1))
    return (moved / max(steps * (steps - 1), 1)).clamp(0, 1)


def _run_trials(
    predictor: Predictor,
    batch: Batch,
    positions: list[int],
    steps: list[int],
    progress: Progress | None,
) -> tuple[Tensor, Tensor]:
    """Return the answers' log probabilities [row, trial], and the attention with no head changed.

    The attention is [row, step, layer, head, source]. `positions` has how many positions each row
    can look at, and `steps` how many steps count.
    """
    model = predictor.model
    device = batch.target.device
    rows, length, _ = batch.guidance.shape
    uniform_heads = trials(model).to(device)
    is_visible = _first_places(positions, max(positions)).to(device)
    is_counted = _first_places(steps, length).to(device)
    uniform = is_visible / is_visible.sum(-1, keepdim=True)

    pairs = torch.cartesian_prod(torch.arange(rows), torch.arange(len(uniform_heads))).to(device)
    log_probabilities: list[Tensor] = []
    attention = []
    for chunk in pairs.split(_chunk_size(predictor, batch)):
        if progress:
            progress(sum(map(len, log_probabilities)), len(pairs))
        row, trial = chunk.T
        given = uniform_heads[trial, None, :, :, None] * uniform[row, None, None, None]
        source = Source(*(part[row] for part in batch.source))
        target = batch.target[row]
        decoding = model(source, length, target, given.expand(-1, length, -1, -1, -1))
        by_step = decoding.logits.log_softmax(-1).gather(-1, target[..., None])[..., 0]
        log_probabilities.append(by_step.where(is_counted[row], 0).cpu().double().sum(-1))
        attention.append(decoding.attention[trial == 0].cpu())
    return torch.cat(log_probabilities).view(rows, -1), torch.cat(attention)


def _chunk_size(predictor: Predictor, batch: Batch) -> int:
    """Return how many trials on the rows of this batch fit in memory together."""
    model = predictor.model
    _, steps, positions = batch.guidance.shape
    tokens = positions + steps
    logits = steps * len(predictor.batcher.targets)
    attention = 3 * steps * model.layers * model.heads * positions
    states = tokens * (4 * model.settings.hidden + model.heads * tokens + model.cache_width)
    return max(CHUNK_CELLS // (logits + attention + states), 1)


def _first_places(counts: list[int], size: int) -> Tensor:
    """Return a mask [row, size] that is true in the first so many places of each row."""
    return torch.arange(size) < torch.tensor(counts)[:, None]
