"""The bidirectional encoder that the BiLSTM and the transducer share."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from agmodel.config.models import BiLstmSettings
from agmodel.data.batches import Source
from agmodel.data.vocabulary import MARKER, PAD
from agmodel.models.layers import Dropout, Lstm, embedding


class Encoded(NamedTuple):
    states: Tensor  # [batch, source, hidden]
    values: Tensor  # [batch, source, hidden + embedding]: each state beside its token's embedding
    summary: Tensor  # [batch, 1, embedding]
    padding: Tensor  # [batch, 1, source]
    copies: Tensor  # [batch, source]

    def places_of(self, outputs: Tensor) -> Tensor:
        """[batch, step, source]: whether each of [batch, step] is a copy of each position."""
        return (outputs.unsqueeze(-1) == self.copies.unsqueeze(1)) & (outputs != PAD).unsqueeze(-1)


class Encoder(nn.Module):
    """Each direction is an LSTM of its own, since torch's quick kernel takes no packed rows."""

    def __init__(self, settings: BiLstmSettings, sources: int) -> None:
        super().__init__()
        width, hidden = settings.embedding, settings.hidden
        self.embedding = embedding(sources, width)
        self.rightward = Lstm(width, (hidden + 1) // 2)
        self.leftward = Lstm(width, hidden // 2)
        self.summary = nn.Linear(hidden + width, width)
        self.dropout = Dropout(settings.dropout)

    def forward(self, source: Source) -> Encoded:
        tokens, copies = source
        embedded = self.dropout(self.embedding(tokens))
        last = (tokens != PAD).sum(1, keepdim=True) - 1
        mirrored = (last - torch.arange(tokens.size(1), device=tokens.device)) % tokens.size(1)
        rightward = self.dropout(self.rightward(embedded)[0])
        leftward = self.dropout(self.leftward(at(embedded, mirrored))[0])
        states = torch.cat([rightward, at(leftward, mirrored)], dim=-1)
        # Features are the tokens that cannot be copied. Their sum reaches every step directly.
        features = ((copies == PAD) & (tokens > MARKER)).unsqueeze(-1)
        whole = at(rightward, last), at(leftward, last), (embedded * features).sum(1, keepdim=True)
        summary = self.summary(torch.cat(whole, dim=-1))
        values = torch.cat([states, embedded], dim=-1)
        return Encoded(states, values, summary, (tokens == PAD).unsqueeze(1), copies)


def at(vectors: Tensor, positions: Tensor) -> Tensor:
    """From vectors [batch, source, width], pick those at the positions [batch, step]."""
    starts = vectors.size(1) * torch.arange(len(vectors), device=vectors.device).unsqueeze(1)
    # Whole rows are picked several times faster than `gather` picks their cells.
    picked = vectors.flatten(0, 1).index_select(0, (starts + positions).flatten())
    return picked.unflatten(0, positions.shape)
