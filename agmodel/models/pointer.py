"""The half of the two-part model that decides where to look.

Short training rows offer false cues, such as "stop after four steps". So in some batches the
recurrent networks *stutter*, reading inputs twice at random. Counts then mislead, and the pointer
relies on one only where nothing else tells it what to do.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from agmodel.config.models import TwoPartSettings
from agmodel.data.vocabulary import MARKER, PAD
from agmodel.models.attention import log_weights
from agmodel.models.layers import embedding, embedding_from

REACH = 4  # offsets further than this count as this
OFFSETS = 2 * REACH + 1
START = -1  # a pointer starts before the first token
CONTENT_BOUND = 10.0
STUTTER = 0.4  # in a batch that stutters, the chance that an input is read twice


class View(NamedTuple):
    """The source as the pointer sees it."""

    encoded: Tensor  # [batch, source, 2 * hidden]
    keys: Tensor
    padding: Tensor
    past_end: Tensor  # each position's offset from the end marker
    stutters: bool


class Pointer(nn.Module):
    def __init__(self, settings: TwoPartSettings, sources: int) -> None:
        super().__init__()
        self.settings = settings
        width, hidden = settings.embedding, settings.hidden
        # From zero, tokens that are used alike grow alike, and so form classes.
        self.embedding = embedding_from(torch.zeros(sources, width))
        self.encoder = nn.GRU(width, hidden, batch_first=True, bidirectional=True)
        self.move = embedding(OFFSETS, width)
        self.walker = nn.GRU(width + 2 * hidden, hidden, batch_first=True)
        self.from_here = nn.Linear(hidden, OFFSETS)
        self.from_end = nn.Linear(hidden, OFFSETS)
        self.key = nn.Linear(2 * hidden, hidden)
        self.query = nn.Linear(hidden, hidden)
        self.gate = nn.Parameter(torch.zeros(()))

    def read(self, source: Tensor) -> View:
        padding = (source == PAD).unsqueeze(1)
        stutters = self.training and bool(torch.rand(()) < self.settings.stutter_share)
        encoded = self._encode(source, stutters)
        keys = self.key(encoded) / self.settings.hidden**0.5
        places = torch.arange(source.size(1), device=source.device)
        past_end = clipped(places - (~padding).sum(-1, keepdim=True) + 1)
        return View(encoded, keys, padding, past_end, stutters)

    def forward(
        self, view: View, state: Tensor, position: Tensor, move: Tensor
    ) -> tuple[Tensor, Tensor]:
        """From positions and last moves [batch, step] to log-attention, and the next state."""
        settings = self.settings
        rows, places = (torch.arange(size, device=move.device) for size in view.keys.shape[:2])
        found = view.encoded[rows[:, None], position] * (position >= 0).unsqueeze(-1)
        moved = self.move(clipped(move)) * settings.relative_moves
        inputs, first, _ = _stutter(torch.cat([moved, found], dim=-1), view.stutters)
        states, last = self.walker(inputs, state[None])
        states = self._noisy(states[:, first])
        gate = self.gate if settings.content_gate else 1.0
        scores = gate * CONTENT_BOUND * torch.tanh(self.query(states) @ view.keys.mT)
        if settings.relative_moves:
            scores += self.from_here(states).gather(-1, clipped(places - position[..., None]))
        scores += self.from_end(states).gather(-1, view.past_end.expand_as(scores))
        return log_weights(scores, view.padding), last[0]

    def _encode(self, source: Tensor, stutters: bool) -> Tensor:
        embedded = self.embedding(source)
        if self.training:
            hidden = torch.rand_like(source, dtype=torch.float) < self.settings.token_dropout
            embedded = self._noisy(embedded * ~(hidden & (source != MARKER)).unsqueeze(-1))
        inputs, first, last = _stutter(embedded, stutters)
        lengths = last[(source != PAD).sum(1).cpu() - 1] + 1
        packed = pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
        forward, backward = pad_packed_sequence(self.encoder(packed)[0], True)[0].chunk(2, -1)
        return torch.cat([forward[:, first], backward[:, last]], dim=-1)

    def _noisy(self, x: Tensor) -> Tensor:
        return x + self.settings.pointer_noise * torch.randn_like(x) if self.training else x


def _stutter(inputs: Tensor, stutters: bool) -> tuple[Tensor, Tensor, Tensor]:
    """The sequence [batch, time, width] with some times doubled, and each one's first and last."""
    reads = torch.ones(inputs.size(1), dtype=torch.long)
    if stutters:
        reads += torch.rand(len(reads)) < STUTTER
        inputs = inputs.repeat_interleave(reads.to(inputs.device), dim=1)
    ends = reads.cumsum(0)
    return inputs, ends - reads, ends - 1


def clipped(offset: Tensor) -> Tensor:
    return offset.clamp(-REACH, REACH) + REACH
