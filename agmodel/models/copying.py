"""The parts of a decoder that can copy what it reads."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from agmodel.config.models import BiLstmSettings
from agmodel.data.vocabulary import UNKNOWN
from agmodel.models.encoder import Encoded
from agmodel.models.layers import Dropout, Lstm, WideLinear, embedding

MIN_PROBABILITY = 1e-12  # keeps the loss finite for a token that cannot be written or copied


class History(nn.Module):
    """An LSTM over the outputs so far, each with the encoder's state where it came from."""

    def __init__(self, settings: BiLstmSettings, targets: int) -> None:
        super().__init__()
        width, hidden = settings.embedding, settings.hidden
        self.embedding = embedding(targets, width)
        self.lstm = Lstm(2 * width + hidden, hidden)
        self.dropout = Dropout(settings.dropout)

    def start(self, encoded: Encoded) -> Tensor:
        """Return the first state [batch, 2, hidden]: the LSTM's hidden state and cell state."""
        return encoded.states.new_zeros(len(encoded.states), 2, self.lstm.hidden_size)

    def forward(
        self, encoded: Encoded, state: Tensor, previous: Tensor, copied_from: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return a vector [batch, step, hidden] for each previous token, and the next state.

        `previous` is [batch, step], and `state` is [batch, 2, hidden]. `copied_from`
        [batch, step, hidden] is the encoder's state at the place that each token came from.
        """
        known = previous.masked_fill(previous >= self.embedding.num_embeddings, UNKNOWN)
        summary = encoded.summary.expand(-1, previous.size(1), -1)
        inputs = torch.cat([self.dropout(self.embedding(known)), summary, copied_from], dim=-1)
        history, last = self.lstm(inputs, state.transpose(0, 1).contiguous().chunk(2))
        return self.dropout(history), torch.cat(last).transpose(0, 1)


class CopyingWriter(nn.Module):
    """Scores each token of the vocabulary, and the act of copying."""

    def __init__(self, settings: BiLstmSettings, targets: int) -> None:
        super().__init__()
        width, hidden = settings.embedding, settings.hidden
        self.layers = nn.Sequential(
            WideLinear(2 * hidden + 2 * width, hidden),
            nn.ReLU(),
            Dropout(settings.dropout),
            nn.Linear(hidden, targets + 1),
        )

    def forward(self, encoded: Encoded, history: Tensor, attention: Tensor) -> Tensor:
        """Return logits [batch, step, vocabulary + source] for attention [batch, step, source]."""
        summary = encoded.summary.expand(-1, history.size(1), -1)
        inputs = torch.cat([history, attention @ encoded.values, summary], dim=-1)
        return with_copying(self.layers(inputs), attention, encoded.copies)


def with_copying(scores: Tensor, attention: Tensor, copies: Tensor) -> Tensor:
    """Return logits [batch, step, vocabulary + source] for writing or copying each token.

    `scores` is [batch, step, vocabulary + 1], and its last entry is for copying. `attention` is
    [batch, step, source], and `copies` [batch, source] is the output that copies each position.

    A token takes the probability of copying in place of its own, as far as attention rests on it.
    So a stem or a name is learned as one act, whatever it is made of.
    """
    probabilities = scores.softmax(-1)
    writing = pad(probabilities[..., :-1], (0, attention.size(-1)))
    copying = probabilities[..., -1:]
    copies = copies.unsqueeze(1).expand_as(attention)
    attended = torch.zeros_like(writing).scatter_add(-1, copies, attention).clamp(max=1)
    return (writing * (1 - attended) + copying * attended + MIN_PROBABILITY).log()
