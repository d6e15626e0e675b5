"""The paper's model: a recurrent encoder and decoder with attention (§3, §5.1).

Where the paper multiplies a matrix by two joined vectors, the matrix is kept as two blocks, so
that each block can be applied outside the loop. benchmarks/textbook.py is the same model written
step by step, and tests hold the two equal.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from agmodel.config.models import Seq2SeqSettings
from agmodel.data.vocabulary import PAD
from agmodel.models.attention import DotScore, MlpScore, gumbel, log_weights, override
from agmodel.models.base import Decoder, Model, Step
from agmodel.models.cells import Cell, State
from agmodel.models.layers import embedding, linear
from agmodel.models.reused import Reused


class Encoder(nn.Module):
    def __init__(self, settings: Seq2SeqSettings, sources: int) -> None:
        super().__init__()
        self.embedding = embedding(sources, settings.embedding)
        self.cell = Cell(settings.cell, settings.hidden)
        self.input = self.cell.projection(settings.embedding)

    def forward(self, source: Tensor) -> tuple[Tensor, State]:
        """The state at each position [batch, source, hidden], and each row's last."""
        cell = self.cell.begin()
        states: list[State] = []
        for projected in self.input(self.embedding(source.T)):
            states.append(cell(projected, states[-1] if states else None))
        parts = [torch.stack(part, dim=1) for part in zip(*states, strict=True)]
        rows, ends = torch.arange(len(source)), (source != PAD).sum(1) - 1
        return parts[0], tuple(part[rows, ends] for part in parts)


class Seq2Seq(Model):
    settings: Seq2SeqSettings

    def __init__(self, settings: Seq2SeqSettings, sources: int, targets: int) -> None:
        super().__init__(settings)
        hidden = settings.hidden
        self.pre_rnn = settings.placement == "pre-rnn"
        self.full_focus = settings.alignment == "full-focus"
        self.encoder = Encoder(settings, sources)
        self.score = DotScore() if settings.alignment == "dot" else MlpScore(hidden)
        self.embedding = embedding(targets, hidden)
        self.cell = Cell(settings.cell, hidden)
        if self.full_focus:  # the token and the context make a gate, and the gate makes the input
            self.from_token = linear(hidden, hidden, fan_in=2 * hidden)
            self.from_context = linear(hidden, hidden, fan_in=2 * hidden, bias=False)
            self.from_focus = self.cell.projection(hidden)
        else:
            self.from_token = self.cell.projection(hidden)
            if self.pre_rnn:
                self.from_context = self.cell.projection(hidden, bias=False)
        self.output = nn.Linear(hidden if self.pre_rnn else 2 * hidden, targets)

    def begin(self, source: Tensor) -> Decoder:
        states, state = self.encoder(source)
        padding = source == PAD
        score, cell = self.score(states), self.cell.begin()
        tokens = self.from_token(self.embedding.weight)
        values = Reused(states.mT)
        if self.pre_rnn:  # a weighted mean of projections is the projection of the context
            projected_values = Reused(self.from_context(states).mT)
        if self.full_focus:
            from_focus = Reused(self.from_focus.weight)
        output = Reused(self.output.weight)

        def attend(given: Tensor | None) -> tuple[Tensor, Tensor]:
            log_attention = log_weights(score(state[0]), padding)
            return log_attention, override(self._weights(log_attention), given)

        def pre_rnn(previous: Tensor, given: Tensor | None) -> Step:
            nonlocal state
            log_attention, attention = attend(given)
            projected = _read(projected_values, attention) + functional.embedding(previous, tokens)
            if self.full_focus:
                focus = _read(values, attention) * projected.relu()
                projected = from_focus(focus) + self.from_focus.bias
            state = cell(projected, state)
            return Step(output(state[0]) + self.output.bias, log_attention, attention)

        def post_rnn(previous: Tensor, given: Tensor | None) -> Step:
            nonlocal state
            state = cell(functional.embedding(previous, tokens), state)
            log_attention, attention = attend(given)
            joined = torch.cat([_read(values, attention), state[0]], dim=-1)
            return Step(output(joined) + self.output.bias, log_attention, attention)

        return pre_rnn if self.pre_rnn else post_rnn

    def _weights(self, log_attention: Tensor) -> Tensor:
        if self.settings.attention == "gumbel":
            return gumbel(log_attention, self.settings.gumbel_temperature, self.training)
        if self.settings.attention == "oracle":  # spares the scorer's backward pass
            return log_attention.detach().exp()
        return log_attention.exp()


def _read(values: Reused, attention: Tensor) -> Tensor:
    return values(attention.unsqueeze(1)).squeeze(1)
