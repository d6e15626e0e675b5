"""Scoring source positions against a query, and turning scores into attention (§5.1, §6.2)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from agmodel.models.layers import linear
from agmodel.models.reused_matrix import ReusedMatrix

Scorer = Callable[[Tensor], Tensor]  # query [batch, hidden] to scores [batch, source]


class DotScore(nn.Module):
    def forward(self, states: Tensor) -> Scorer:
        keys = ReusedMatrix(states)
        return lambda query: keys(query.unsqueeze(1)).squeeze(1)


class MlpScore(nn.Module):
    """w · ReLU(W [state; query] + b), with W in two halves so that keys are projected once."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.key = linear(hidden, hidden, fan_in=2 * hidden)
        self.query = linear(hidden, hidden, fan_in=2 * hidden, bias=False)
        self.energy = nn.Linear(hidden, 1, bias=False)

    def forward(self, states: Tensor) -> Scorer:
        keys, project = self.key(states).type_as(states), ReusedMatrix(self.query.weight)
        energy = self.energy.weight[0]
        # A new sum at each step of a long decoding leaves gigabytes of gaps in the heap.
        room = None if torch.is_grad_enabled() else torch.empty_like(keys)
        return lambda query: torch.add(keys, project(query)[:, None], out=room).relu_() @ energy


def log_weights(scores: Tensor, padding: Tensor) -> Tensor:
    # Low enough for a weight of exactly 0, but finite, so that the loss never meets 0 * inf.
    return scores.masked_fill(padding, -1e9).log_softmax(-1)


def one_hot(position: Tensor, like: Tensor) -> Tensor:
    return torch.zeros_like(like).scatter_(-1, position.unsqueeze(-1), 1.0)


def gumbel(log_attention: Tensor, temperature: float, training: bool) -> Tensor:
    """One position: a straight-through sample in training, the best in decoding."""
    if training:
        return functional.gumbel_softmax(log_attention, temperature, hard=True)
    return one_hot(log_attention.argmax(-1), log_attention)


def override(own: Tensor, given: Tensor | None) -> Tensor:
    """The given rows, and the model's own where a row is all zero."""
    return own if given is None else torch.where(given.any(-1, keepdim=True), given, own)


def among(links: Tensor, preference: Tensor) -> Tensor:
    """One of a step's links: a random one in training, the pointer's likeliest in decoding."""
    return preference.masked_fill(links == 0, -torch.inf).argmax(-1)


def pointed(own: Tensor, given: Tensor | None, training: bool) -> tuple[Tensor, Tensor]:
    """Where a pointer with this log attention moves to, and the attention that its writer reads."""
    read = override(one_hot(own.argmax(-1), own), given)
    chosen = among(read, torch.rand_like(own) if training else own)
    return chosen, one_hot(chosen, own) if training else read
