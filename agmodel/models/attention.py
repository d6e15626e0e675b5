"""Scoring source positions against a query, and turning scores into attention (§5.1, §6.2)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from agmodel.models.layers import linear
from agmodel.models.reused_matrix import ReusedMatrix

Scorer = Callable[[Tensor], Tensor]  # query [batch, hidden] to scores [batch, source]


class DotScore(nn.Module):
    """Dot alignment: a position's score is its state's dot product with the query."""

    def forward(self, states: Tensor) -> Scorer:
        """Return the function that scores queries against states [batch, source, hidden]."""
        keys = ReusedMatrix(states)
        return lambda query: keys(query.unsqueeze(1)).squeeze(1)


class MlpScore(nn.Module):
    """MLP alignment: a position's score is w · ReLU(W [state; query] + b).

    W is kept in two halves, so that the states are projected only once.
    """

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.key = linear(hidden, hidden, fan_in=2 * hidden)
        self.query = linear(hidden, hidden, fan_in=2 * hidden, bias=False)
        self.energy = nn.Linear(hidden, 1, bias=False)

    def forward(self, states: Tensor) -> Scorer:
        """Return the function that scores queries against states [batch, source, hidden]."""
        keys = self.key(states).type_as(states)
        project_query = ReusedMatrix(self.query.weight)
        energy = self.energy.weight[0]
        # A new sum at each step of a long decoding leaves gigabytes of gaps in the heap.
        buffer = None if torch.is_grad_enabled() else torch.empty_like(keys)

        def score(query: Tensor) -> Tensor:
            summed = torch.add(keys, project_query(query)[:, None], out=buffer)
            return summed.relu_() @ energy

        return score


def log_weights(scores: Tensor, padding: Tensor) -> Tensor:
    """Return the log attention: a log softmax over the positions that are not padding."""
    # Low enough for a weight of exactly 0, but finite, so that the loss never meets 0 * inf.
    return scores.masked_fill(padding, -1e9).log_softmax(-1)


def one_hot(position: Tensor, like: Tensor) -> Tensor:
    """Return attention of the same shape as `like`, with all of each row's weight on `position`."""
    return torch.zeros_like(like).scatter_(-1, position.unsqueeze(-1), 1.0)


def gumbel(log_attention: Tensor, temperature: float, training: bool) -> Tensor:
    """Return one-hot attention: a Gumbel-softmax sample in training, and the best in decoding.

    Both `log_attention` and the result are [batch, source].
    """
    if training:
        return functional.gumbel_softmax(log_attention, temperature, hard=True)
    return one_hot(log_attention.argmax(-1), log_attention)


def override(own: Tensor, given: Tensor | None) -> Tensor:
    """Return the given attention, and the model's own where a given row is all zero.

    This is how oracle guidance and a user's edits reach a model.

    Both are [..., source].
    """
    if given is None:
        return own
    return torch.where(given.any(-1, keepdim=True), given, own)


def among(links: Tensor, preference: Tensor) -> Tensor:
    """Return, for each step, the linked position that has the highest preference."""
    return preference.masked_fill(links == 0, -torch.inf).argmax(-1)


def pointed(own: Tensor, given: Tensor | None, training: bool) -> tuple[Tensor, Tensor]:
    """Return the position that a pointer moves to, and the attention that its writer reads.

    `own` is the pointer's log attention. It, `given` and the attention are [batch, source], and the
    position is [batch]. Where a step is given several positions, training takes one at random.
    Decoding moves to the pointer's likeliest, and reads them all.
    """
    attention = override(one_hot(own.argmax(-1), own), given)
    if not training:
        return among(attention, own), attention
    position = among(attention, torch.rand_like(own))
    return position, one_hot(position, own)


def next_linked_steps(guidance: Tensor) -> Tensor:
    """Return, for each step of `guidance` [batch, step, source], the first from it on with a link.

    After the last link, that is the last step.
    """
    steps = torch.arange(guidance.size(1), device=guidance.device)
    linked_steps = steps.where(guidance.any(-1), steps[-1])
    return linked_steps.flip(1).cummin(1).values.flip(1)
