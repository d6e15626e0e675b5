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

MAX_OFFSET = 4  # offsets further than this count as this
OFFSETS = 2 * MAX_OFFSET + 1
START = -1  # a pointer starts before the first token
CONTENT_BOUND = 10.0  # the most that content can add to a score, times the gate
STUTTER = 0.4  # in a batch that stutters, the probability that an input is read twice


class EncodedSource(NamedTuple):
    """The source as the pointer sees it."""

    encoded: Tensor  # [batch, source, 2 * hidden]
    keys: Tensor  # [batch, source, hidden]
    padding: Tensor  # [batch, 1, source]
    past_end: Tensor  # [batch, 1, source]: each position's clipped offset from the end marker
    stutters: bool


class Pointer(nn.Module):
    """Scores each position by its content, and by its offsets from the pointer and from the end."""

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

    def read(self, source: Tensor) -> EncodedSource:
        """Encode tokens [batch, source], and draw whether this batch stutters."""
        padding = (source == PAD).unsqueeze(1)
        stutters = self.training and bool(torch.rand(()) < self.settings.stutter_share)
        encoded = self._encode(source, stutters)
        keys = self.key(encoded) / self.settings.hidden**0.5
        places = torch.arange(source.size(1), device=source.device)
        end = (~padding).sum(-1, keepdim=True) - 1
        past_end = clipped(places - end)
        return EncodedSource(encoded, keys, padding, past_end, stutters)

    def forward(
        self, source: EncodedSource, state: Tensor, position: Tensor, move: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the log attention [batch, step, source] and the next state [batch, hidden].

        `position` [batch, step] is where the pointer is before each step, and `move` [batch, step]
        is the move that led there.
        """
        settings = self.settings
        rows = torch.arange(source.keys.size(0), device=move.device)
        places = torch.arange(source.keys.size(1), device=move.device)
        has_started = (position >= 0).unsqueeze(-1)
        under_pointer = source.encoded[rows[:, None], position] * has_started
        last_move = self.move(clipped(move)) * settings.relative_moves
        inputs, first, _ = _stutter(torch.cat([last_move, under_pointer], dim=-1), source.stutters)
        states, last_state = self.walker(inputs, state[None])
        states = self._noisy(states[:, first])
        gate = self.gate if settings.content_gate else 1.0
        scores = gate * CONTENT_BOUND * torch.tanh(self.query(states) @ source.keys.mT)
        if settings.relative_moves:
            offsets = clipped(places - position[..., None])
            scores += self.from_here(states).gather(-1, offsets)
        scores += self.from_end(states).gather(-1, source.past_end.expand_as(scores))
        return log_weights(scores, source.padding), last_state[0]

    def _encode(self, source: Tensor, stutters: bool) -> Tensor:
        """Return the bidirectional GRU's states [batch, source, 2 * hidden]."""
        embedded = self.embedding(source)
        if self.training:
            is_dropped = torch.rand_like(source, dtype=torch.float) < self.settings.token_dropout
            is_dropped &= source != MARKER
            embedded = self._noisy(embedded * ~is_dropped.unsqueeze(-1))
        inputs, first, last = _stutter(embedded, stutters)
        ends = (source != PAD).sum(1).cpu() - 1
        lengths = last[ends] + 1
        packed = pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
        packed_states, _ = self.encoder(packed)
        states, _ = pad_packed_sequence(packed_states, batch_first=True)
        forward, backward = states.chunk(2, -1)
        return torch.cat([forward[:, first], backward[:, last]], dim=-1)

    def _noisy(self, x: Tensor) -> Tensor:
        """Add Gaussian noise, in training only."""
        return x + self.settings.pointer_noise * torch.randn_like(x) if self.training else x


def _stutter(inputs: Tensor, stutters: bool) -> tuple[Tensor, Tensor, Tensor]:
    """Return inputs [batch, time, width] with some doubled, and each one's first and last index."""
    reads = torch.ones(inputs.size(1), dtype=torch.long)
    if stutters:
        reads += torch.rand(len(reads)) < STUTTER
        inputs = inputs.repeat_interleave(reads.to(inputs.device), dim=1)
    ends = reads.cumsum(0)
    return inputs, ends - reads, ends - 1


def clipped(offset: Tensor) -> Tensor:
    """Return each offset's index among the OFFSETS that are told apart."""
    return offset.clamp(-MAX_OFFSET, MAX_OFFSET) + MAX_OFFSET
