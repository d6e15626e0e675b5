"""The encoders of the models for real data: a bidirectional LSTM, and a convolutional one."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, pad

from agmodel.config.models import BiLstmSettings, DropoutSettings
from agmodel.data.batches import Source
from agmodel.data.vocabulary import MARKER, PAD
from agmodel.models.indexing import at
from agmodel.models.layers import Dropout, Lstm, embedding, small_embedding

WINDOW = 5  # the words that a convolution sees
STATE_SCALE = 0.5  # near that of the embeddings beside them


class Encoded(NamedTuple):
    """A batch of sources, encoded."""

    states: Tensor  # [batch, source, hidden]
    values: Tensor  # [batch, source, hidden + embedding]: each state beside its token's embedding
    summary: Tensor  # [batch, 1, embedding]
    padding: Tensor  # [batch, 1, source]
    copies: Tensor  # [batch, source]: the output that copying each position gives, or PAD

    def places_of(self, outputs: Tensor) -> Tensor:
        """Return whether each output [batch, step] copies each position: [batch, step, source]."""
        is_same = outputs.unsqueeze(-1) == self.copies.unsqueeze(1)
        return is_same & (outputs != PAD).unsqueeze(-1)


class BiLstmEncoder(nn.Module):
    """A bidirectional LSTM, which also gives a summary of the whole source.

    Each direction is an LSTM of its own, since torch's quick kernel takes no packed rows.
    """

    def __init__(self, settings: BiLstmSettings, sources: int) -> None:
        super().__init__()
        width, hidden = settings.embedding, settings.hidden
        self.embedding = embedding(sources, width)
        self.rightward = Lstm(width, (hidden + 1) // 2)
        self.leftward = Lstm(width, hidden // 2)
        self.summary = nn.Linear(hidden + width, width)
        self.dropout = Dropout(settings.dropout)

    def forward(self, source: Source) -> Encoded:
        """Return each position's state from both directions, and the summary of each row."""
        tokens, copies = source
        embedded = self.dropout(self.embedding(tokens))
        last = (tokens != PAD).sum(1, keepdim=True) - 1
        positions = torch.arange(tokens.size(1), device=tokens.device)
        mirrored = (last - positions) % tokens.size(1)  # each row backwards, with its padding last
        rightward = self.dropout(self.rightward(embedded)[0])
        leftward = self.dropout(self.leftward(at(embedded, mirrored))[0])
        states = torch.cat([rightward, at(leftward, mirrored)], dim=-1)
        # Features are the tokens that cannot be copied. Their sum reaches every step directly.
        is_feature = ((copies == PAD) & (tokens > MARKER)).unsqueeze(-1)
        last_states = at(rightward, last), at(leftward, last)
        features = (embedded * is_feature).sum(1, keepdim=True)
        summary = self.summary(torch.cat([*last_states, features], dim=-1))
        values = torch.cat([states, embedded], dim=-1)
        return Encoded(states, values, summary, (tokens == PAD).unsqueeze(1), copies)


class WindowEncoder(nn.Module):
    """Two convolutions, through which a word sees four words on each side and no further."""

    def __init__(self, settings: DropoutSettings, sources: int) -> None:
        super().__init__()
        width, hidden = settings.embedding, settings.hidden
        self.embedding = small_embedding(sources, width)
        self.first = nn.Linear(WINDOW * width, hidden)
        self.second = nn.Linear(WINDOW * hidden, hidden)
        self.dropout = Dropout(settings.dropout)

    def forward(self, tokens: Tensor) -> Tensor:
        """Return each state beside its token's embedding: [batch, source, hidden + embedding]."""
        is_token = (tokens != PAD).unsqueeze(-1)
        embedded = self.dropout(self.embedding(tokens))
        states = self.first(_windows(embedded * is_token)).relu()
        states = states + self.second(_windows(self.dropout(states) * is_token)).relu()
        # Uncentred, the states drive the units that read them to zero for good in some runs.
        states = STATE_SCALE * layer_norm(self.dropout(states), states.shape[-1:])
        return torch.cat([states, embedded], dim=-1)


def _windows(vectors: Tensor) -> Tensor:
    """Return each of the vectors [batch, source, width] joined with its neighbours."""
    padded = pad(vectors, (0, 0, WINDOW // 2, WINDOW // 2))
    neighbours = [padded[:, shift : shift + vectors.size(1)] for shift in range(WINDOW)]
    return torch.cat(neighbours, dim=-1)
