"""The paper's model: a recurrent encoder and decoder with attention (§3, §5.1).

Where the paper multiplies a matrix by two joined vectors, the matrix is kept as two blocks, so
that each block can be applied outside the loop. benchmarks/textbook.py is the same model written
step by step, and tests hold the two equal.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from agmodel.config.models import Seq2SeqSettings
from agmodel.data.batches import Source
from agmodel.data.vocabulary import PAD
from agmodel.models.attention import DotScore, MlpScore, Scorer, gumbel, log_weights, override
from agmodel.models.base import Decoding, Model, Step, only_head
from agmodel.models.cells import Cell, State, Update
from agmodel.models.layers import embedding, in_bfloat16, linear
from agmodel.models.reused_matrix import ReusedMatrix
from agmodel.models.state_swap import StatePool

LARGE_STATE = 128 * 256  # batch × hidden, from which training multiplies by weights in bfloat16


class Memory(NamedTuple):
    last: State  # the encoder's
    padding: Tensor
    score: Scorer
    cell: Update
    tokens: Tensor  # every target token, projected for the cell
    values: ReusedMatrix
    projected_values: ReusedMatrix | None  # for attention before the cell
    from_focus: ReusedMatrix | None
    output: ReusedMatrix
    swap_chances: Tensor | None  # for each row, in training with state swapping


class Encoder(nn.Module):
    def __init__(self, settings: Seq2SeqSettings, sources: int) -> None:
        super().__init__()
        self.embedding = embedding(sources, settings.embedding)
        self.cell = Cell(settings.cell, settings.hidden)
        self.input = self.cell.projection(settings.embedding)
        self.pool = StatePool()

    def forward(self, source: Tensor, swap_chances: Tensor | None = None) -> tuple[Tensor, State]:
        """The state at each position [batch, source, hidden], and each row's last."""
        cell = self.cell.begin()
        states: list[State] = []
        embedded = self.embedding(source.T)
        for projected in self.input(embedded).type_as(embedded):
            state = states[-1] if states else None
            if swap_chances is not None:
                state = self.pool.swap(state or self.cell.zero(projected), swap_chances)
            states.append(cell(projected, state))
            self.pool.add(states[-1], swap_chances)
        parts = State(*(torch.stack(part, dim=1) for part in zip(*states, strict=True)))
        rows, ends = torch.arange(len(source)), (source != PAD).sum(1) - 1
        return parts.hidden, State(*(part[rows, ends] for part in parts))


class Seq2Seq(Model):
    settings: Seq2SeqSettings

    def __init__(self, settings: Seq2SeqSettings, sources: int, targets: int) -> None:
        super().__init__(settings)
        hidden = settings.hidden
        self.pre_rnn = settings.placement == "pre-rnn"
        self.full_focus = settings.alignment == "full-focus"
        self.is_large = settings.batch_size * hidden >= LARGE_STATE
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
        self.pool = StatePool()

    def forward(
        self,
        source: Source,
        steps: int,
        teacher: Tensor | None = None,
        given: Tensor | None = None,
        at_least: int | None = None,
    ) -> Decoding:
        chances = None
        if self.training and self.settings.state_swap:
            chances = self.output.bias.new_full([len(source.tokens)], self.settings.state_swap)
            if given is not None:  # rows that are not forced need their states to find their place
                chances *= given.flatten(1).any(1)
        # Only products with weights are rounded. States, attention and logits stay in float32.
        with in_bfloat16(source.tokens.device, self.training and self.is_large):
            memory = self.encode(source, chances)
        return self.decode(memory, source, steps, teacher, given, at_least)

    def encode(self, source: Source, swap_chances: Tensor | None = None) -> Memory:
        states, last = self.encoder(source.tokens, swap_chances)
        return Memory(
            last,
            padding=source.tokens == PAD,
            score=self.score(states),
            cell=self.cell.begin(),
            tokens=self.from_token(self.embedding.weight).type_as(states),
            values=ReusedMatrix(states.mT),
            projected_values=self._project_values(states) if self.pre_rnn else None,
            from_focus=ReusedMatrix(self.from_focus.weight) if self.full_focus else None,
            output=ReusedMatrix(self.output.weight),
            swap_chances=swap_chances,
        )

    def _project_values(self, states: Tensor) -> ReusedMatrix:
        """Project all states once, as a weighted mean of projections is the projected context."""
        return ReusedMatrix(self.from_context(states).type_as(states).mT)

    def start(self, memory: Memory) -> State:
        return memory.last

    def step(
        self, memory: Memory, state: State, previous: Tensor, given: Tensor | None
    ) -> tuple[Step, State]:
        state = self.pool.swap(state, memory.swap_chances)
        if not self.pre_rnn:
            state = memory.cell(functional.embedding(previous, memory.tokens), state)
        log_attention = log_weights(memory.score(state.hidden), memory.padding)
        attention = override(self._weights(log_attention), only_head(given))
        if memory.projected_values:
            projected = _read(memory.projected_values, attention)
            projected = projected + functional.embedding(previous, memory.tokens)
            if memory.from_focus:
                focus = _read(memory.values, attention) * projected.relu()
                projected = memory.from_focus(focus) + self.from_focus.bias
            state = memory.cell(projected, state)
            features = state.hidden
        else:
            features = torch.cat([_read(memory.values, attention), state.hidden], dim=-1)
        self.pool.add(state, memory.swap_chances)
        logits = memory.output(features) + self.output.bias
        return Step.of_one_head(logits, log_attention, attention), state

    def _weights(self, log_attention: Tensor) -> Tensor:
        if self.settings.attention == "gumbel":
            return gumbel(log_attention, self.settings.gumbel_temperature, self.training)
        if self.settings.attention == "oracle":  # these weights are unused: skip the gradient
            return log_attention.detach().exp()
        return log_attention.exp()


def _read(values: ReusedMatrix, attention: Tensor) -> Tensor:
    return values(attention.unsqueeze(1)).squeeze(1)
