"""Where each attention head looks, and how likely the answer is when that head is made uniform.

The answer is fed to the model, so all the heads are tried at once, a row of the batch for each.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from agmodel.data.batches import Batch, Source
from agmodel.data.example import Example
from agmodel.inference.predictor import Predictor
from agmodel.models.base import Model

Progress = Callable[[int, int], object]  # told how much is done, and of how much

CHUNK_CELLS = 2**23  # in the logits, attention and states of one pass; this bounds its memory


class Measured(NamedTuple):
    """Of one example. Probabilities are of the whole answer, as logarithms."""

    intact: Tensor  # []
    head_uniform: Tensor  # [layer, head]
    layer_uniform: Tensor  # [layer]
    agreement: Tensor  # [layer, head]; NaN without guidance
    tracking: Tensor  # [layer, head]


def trials(model: Model) -> Tensor:
    """[trial, layer, head]: the heads to make uniform. None, then each head, then each layer."""
    each_head = torch.eye(model.layers * model.heads).view(-1, model.layers, model.heads)
    each_layer = torch.eye(model.layers)[..., None].expand(-1, -1, model.heads)
    return torch.cat([torch.zeros_like(each_head[:1]), each_head, each_layer])


@torch.no_grad()
def measure(
    predictor: Predictor,
    examples: Sequence[Example],
    stops: bool = True,
    progress: Progress | None = None,
) -> list[Measured]:
    """Answers that were cut off have no `stops`. `progress` counts the trials of each batch."""
    model, found = predictor.model, {}
    for places, batch in predictor.batches(examples):
        if predictor.batcher.stop_token and not stops:
            batch = batch._replace(target=batch.target[:, :-1], guidance=batch.guidance[:, :-1])
        last_step = batch.target.size(1) - 1
        positions = [predictor.visible_positions(examples[place], last_step) for place in places]
        steps = [len(examples[p].target) + (stops and predictor.batcher.stop_token) for p in places]
        chances, attention = _try_all(predictor, batch, positions, steps, progress)
        for row, place in enumerate(places):
            intact, heads, layers = chances[row].split(
                [1, model.layers * model.heads, model.layers]
            )
            looked, guidance = attention[row, : steps[row]], batch.guidance[row, : steps[row]]
            found[place] = Measured(
                intact[0],
                heads.view(model.layers, model.heads),
                layers,
                agreement(looked, guidance.cpu()),
                tracking(looked),
            )
    return [found[place] for place in range(len(examples))]


def agreement(attention: Tensor, guidance: Tensor) -> Tensor:
    """The share of each head's attention that lies on the links, over the steps that have any."""
    linked = guidance > 0
    return (attention * linked[:, None, None]).sum((0, -1)) / linked.any(-1).sum()


def tracking(attention: Tensor) -> Tensor:
    """The share of each head's attention that lies elsewhere at one step than at another.

    It is 0 for a head that rests, whether on one token or on all, and 1 if no two steps overlap.
    """
    steps = len(attention)
    # In a sorted column, the k-th weight is the larger in k pairs and the smaller in the rest.
    pairs = 2 * torch.arange(steps) - (steps - 1)
    moved = (attention.sort(0).values * pairs[:, None, None, None]).sum((0, -1))
    return (moved / max(steps * (steps - 1), 1)).clamp(0, 1)


def _try_all(
    predictor: Predictor,
    batch: Batch,
    positions: list[int],
    steps: list[int],
    progress: Progress | None,
) -> tuple[Tensor, Tensor]:
    """The answers' log probabilities [row, trial], and attention with no head made uniform."""
    model, device = predictor.model, batch.target.device
    flattened, (rows, length, width) = trials(model).to(device), batch.guidance.shape
    real, counted = _first(positions, max(positions)).to(device), _first(steps, length).to(device)
    uniform = real / real.sum(-1, keepdim=True)

    cells = length * (len(predictor.batcher.targets) + 3 * flattened[0].numel() * width)
    cells += (width + length) * (4 * model.settings.hidden + model.heads * (width + length))
    cells += (width + length) * model.cache_width
    pairs = torch.cartesian_prod(torch.arange(rows), torch.arange(len(flattened))).to(device)
    chances: list[Tensor] = []
    attention = []
    for chunk in pairs.split(max(CHUNK_CELLS // cells, 1)):
        if progress:
            progress(sum(map(len, chances)), len(pairs))
        row, trial = chunk.T
        given = flattened[trial, None, :, :, None] * uniform[row, None, None, None]
        source, target = Source(*(part[row] for part in batch.source)), batch.target[row]
        decoding = model(source, length, target, given.expand(-1, length, -1, -1, -1))
        by_step = decoding.logits.log_softmax(-1).gather(-1, target[..., None])[..., 0]
        chances.append(by_step.where(counted[row], 0).cpu().double().sum(-1))
        attention.append(decoding.attention[trial == 0].cpu())
    return torch.cat(chances).view(rows, -1), torch.cat(attention)


def _first(counts: list[int], size: int) -> Tensor:
    """[row, size], true in the first so many places of each row."""
    return torch.arange(size) < torch.tensor(counts)[:, None]
