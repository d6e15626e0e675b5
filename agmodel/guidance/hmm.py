"""A neural hidden Markov model whose hidden state is the source position.

An output is explained by one source token, seen without its neighbours, and the moves between
positions are chosen without seeing any output. So only the right position can explain an output.
"""

from typing import NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from agmodel.data.vocabulary import MARKER, PAD
from agmodel.models.layers import embedding

WIDTH, CONTEXT = 64, 32
MAX_OFFSET = 4  # jumps further than this share one score
BOUND = 8.0  # on a jump's score, so that no row is impossible
SMOOTHING = 0.1  # spread over all outputs, so that a sure jump can overrule a token seldom seen
TABLE_PACE = 3.0  # the table has few weights to move, so each must move faster
PENALTY = 0.01

Layer = TypeVar("Layer", bound=nn.Module)


class PairBatch(NamedTuple):
    """Sources and targets as padded tensors."""

    source: Tensor  # [batch, source]: a marker to start from, the tokens, and the end marker
    target: Tensor  # [batch, step]: the tokens, and the stop token
    same: Tensor  # [batch, step, source]: whether the two tokens are spelt alike


class Emissions(nn.Module):
    """The probability that a source token writes an output.

    With `history`, it also depends on the output before.
    """

    def __init__(self, sources: int, targets: int, history: bool) -> None:
        super().__init__()
        self.token = embedding(sources, WIDTH)
        self.previous = _from_zero(nn.Embedding(targets, WIDTH)) if history else None
        self.hidden = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU())
        self.write = _from_zero(nn.Linear(WIDTH, targets))
        self.copy = _from_zero(nn.Linear(WIDTH, 1))

    def forward(self, pairs: PairBatch) -> Tensor:
        """Return the probability [batch, step, source] that a position writes a step's token.

        The network runs only once for each distinct input.
        """
        source, target, same = pairs
        tokens, which = source[:, None].unique(return_inverse=True)
        inputs = self.token(tokens)
        if self.previous:
            earlier, when = pad(target[:, :-1], (1, 0), value=MARKER).unique(return_inverse=True)
            inputs = (self.previous(earlier)[:, None] + inputs).flatten(0, 1)
            which = which + when[..., None] * len(tokens)
        hidden = self.hidden(inputs)
        written = self.write(hidden).softmax(-1)
        written = written.take(which * written.size(1) + target[..., None])
        copies = self.copy(hidden).sigmoid().take(which)
        return copies * same + (1 - copies) * written + SMOOTHING / self.write.out_features


class Transitions(nn.Module):
    """The probability of each jump: from a table of offsets, and later from the source as well."""

    def __init__(self, sources: int) -> None:
        super().__init__()
        self.reads_source = False
        self.token_dropout = 0.1
        self.visible = sources  # tokens numbered from here on are always hidden
        self.table = nn.Parameter(torch.zeros(2 * MAX_OFFSET + 1))
        self.token = _from_zero(nn.Embedding(sources, CONTEXT))
        self.ahead = nn.LSTM(CONTEXT, CONTEXT, batch_first=True)
        self.back = nn.LSTM(CONTEXT, CONTEXT, batch_first=True)
        self.offsets = _from_zero(nn.Linear(2 * CONTEXT, 2 * MAX_OFFSET + 1))
        self.keys = _from_zero(nn.Linear(2 * CONTEXT, 2 * CONTEXT))

    def forward(self, source: Tensor) -> Tensor:
        """Return the probability of each jump [batch, from, to] in the tokens [batch, source].

        No jump leads to padding, or back to position 0, which holds the start marker.
        """
        places = torch.arange(source.size(1))
        offset = places - places[:, None]
        bucket = offset.clamp(-MAX_OFFSET, MAX_OFFSET) + MAX_OFFSET
        scores = TABLE_PACE * self.table[bucket]
        if self.reads_source:
            encoded = self._encode(source)
            scores = scores + self.offsets(encoded).gather(-1, bucket.expand(len(source), -1, -1))
            scores = scores + encoded @ self.keys(encoded).mT / CONTEXT**0.5
        # Of the far jumps, the nearer are likelier, or in a long row they would drown the rest.
        excess = (offset.abs() - MAX_OFFSET).clamp(min=0)
        scores = BOUND * torch.tanh(scores / BOUND) - excess.log1p()
        is_reachable = (source != PAD) & (places > 0)
        return scores.where(is_reachable[:, None], -torch.inf).softmax(-1)

    def _encode(self, source: Tensor) -> Tensor:
        """Return a BiLSTM's states [batch, source, width] for the tokens [batch, source]."""
        embedded = self.token(source) * (source < self.visible)[..., None]
        if self.training:
            embedded = embedded * (torch.rand(*source.shape, 1) > self.token_dropout)
        # A second LSTM over reversed rows is several times faster than torch's packed rows.
        tokens_left = (source != PAD).flip(1).cumsum(1).flip(1)
        mirror = (tokens_left - 1).clamp(min=0)
        mirror = mirror[..., None].expand_as(embedded)
        back = self.back(embedded.gather(1, mirror))[0].gather(1, mirror)
        return torch.cat([self.ahead(embedded)[0], back], dim=-1)


class Hmm(nn.Module):
    """Emissions and transitions together: the likelihood of pairs, and their likeliest links."""

    def __init__(self, sources: int, targets: int, history: bool) -> None:
        super().__init__()
        self.emissions = Emissions(sources, targets, history)
        self.transitions = Transitions(sources)

    def forward(self, pairs: PairBatch, sharpness: float = 1.0) -> Tensor:
        """Return the loss in nats a step. Sharpness above 1 weighs outputs more than jumps."""
        explains = self._emissions_with_markers(pairs) ** sharpness
        jumps = self.transitions(pairs.source)
        return -_log_likelihood(explains, jumps) / (pairs.target != PAD).sum()

    def penalty(self) -> Tensor:
        """Return a loss that keeps at zero the embeddings that are not needed."""
        tables = [self.transitions.token, self.emissions.previous]
        sizes = [table.weight.square().sum(1).mean() for table in tables if table]
        return PENALTY * torch.stack(sizes).sum()

    def positions(self, pairs: PairBatch) -> Tensor:
        """Return each step's likeliest position [batch, step].

        Positions are numbered as in the row's own source, without the start marker.
        """
        with torch.no_grad():
            explains = self._emissions_with_markers(pairs)
            jumps = self.transitions(pairs.source)
        # The gradient of the forward algorithm is the backward algorithm.
        with torch.enable_grad():
            likelihood = _log_likelihood(explains.requires_grad_(), jumps)
            (onward,) = torch.autograd.grad(likelihood, explains)
        return (explains * onward).argmax(-1) - 1

    def _emissions_with_markers(self, pairs: PairBatch) -> Tensor:
        """Return emission probabilities [batch, step, source], with fixed ones for the markers.

        Only a marker writes the stop token, and it writes nothing else. A step of padding has
        probability 1 at every position.
        """
        source = pairs.source[:, None]
        target = pairs.target[..., None]
        markers = (source == MARKER) & (target == MARKER) | (target == PAD)
        return self.emissions(pairs).where((source != MARKER) & (target > MARKER), markers)


def _log_likelihood(explains: Tensor, jumps: Tensor) -> Tensor:
    """Return the batch's log likelihood, by the forward algorithm.

    `explains` [batch, step, source] holds the emission probabilities, and `jumps` [batch, from, to]
    those of the transitions. Every row starts from position 0.
    """
    here = jumps[:, :1]
    scales: list[Tensor] = []
    for step in explains.split(1, dim=1):
        here = step * (here.bmm(jumps) if scales else here)
        scales.append(here.detach().sum(-1, keepdim=True))
        here = here / scales[-1]
    # The scales are constants, so the whole gradient comes from the last sum, which is 1.
    return torch.cat([*scales, here.sum(-1, keepdim=True)]).log().sum()


def _from_zero(layer: Layer) -> Layer:
    """Return the layer with all its weights set to zero."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer
