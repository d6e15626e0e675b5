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
from agmodel.models.base import Model, Step, only_head
from agmodel.models.cells import Recurrence, RecurrentCell, State
from agmodel.models.layers import embedding, in_bfloat16, linear
from agmodel.models.reused_matrix import ReusedMatrix
from agmodel.models.state_swap import StatePool

LARGE_STATE = 128 * 256  # batch × hidden, from which training multiplies by weights in bfloat16


class Memory(NamedTuple):
    """The encoded source, and the decoder's layers made ready for it."""

    last_state: State  # the encoder's, from which the decoder starts
    padding: Tensor  # [batch, source]
    score: Scorer
    cell: Recurrence
    projected_tokens: Tensor  # the embedding of every target token, through `from_token`
    values: ReusedMatrix  # the encoder's states
    projected_values: ReusedMatrix | None  # the same through `from_context`, for pre-rnn attention
    from_focus: ReusedMatrix | None
    output: ReusedMatrix
    swap_probabilities: Tensor | None  # for each row, in training with state swapping


class Encoder(nn.Module):
    """A GRU or an LSTM that reads the source from left to right."""

    def __init__(self, settings: Seq2SeqSettings, sources: int) -> None:
        super().__init__()
        self.embedding = embedding(sources, settings.embedding)
        self.cell = RecurrentCell(settings.cell, settings.hidden)
        self.input = self.cell.input_projection(settings.embedding)
        self.pool = StatePool()

    def forward(
        self, source: Tensor, swap_probabilities: Tensor | None = None
    ) -> tuple[Tensor, State]:
        """Return the hidden states [batch, source, hidden], and each row's state at its end.

        `source` is [batch, source]. `swap_probabilities` [batch] is each row's probability of
        getting a pooled state before each token.
        """
        cell = self.cell.recurrence()
        embedded = self.embedding(source.T)
        state: State | None = None
        states = []
        for projected in self.input(embedded).type_as(embedded):
            if swap_probabilities is not None:
                state = self.pool.swap(state or self.cell.zero_state(projected), swap_probabilities)
            state = cell(projected, state)
            self.pool.add(state, swap_probabilities)
            states.append(state)
        hidden_states = torch.stack([state.hidden for state in states], dim=1)
        cell_states = torch.stack([state.cell for state in states], dim=1)
        rows = torch.arange(len(source))
        ends = (source != PAD).sum(1) - 1
        return hidden_states, State(hidden_states[rows, ends], cell_states[rows, ends])


class Seq2Seq(Model):
    """The encoder, and a decoder that attends before its cell (pre-rnn) or after it (post-rnn)."""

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
        self.cell = RecurrentCell(settings.cell, hidden)
        if self.full_focus:  # the token and the context make a gate, and the gate makes the input
            self.from_token = linear(hidden, hidden, fan_in=2 * hidden)
            self.from_context = linear(hidden, hidden, fan_in=2 * hidden, bias=False)
            self.from_focus = self.cell.input_projection(hidden)
        else:
            self.from_token = self.cell.input_projection(hidden)
            if self.pre_rnn:
                self.from_context = self.cell.input_projection(hidden, bias=False)
        self.output = nn.Linear(hidden if self.pre_rnn else 2 * hidden, targets)
        self.pool = StatePool()

    def encode_given(self, source: Source, given: Tensor | None) -> Memory:
        """Return the memory, with what only training uses: bfloat16 and state swapping."""
        swap_probabilities = self._swap_probabilities(source, given)
        # Only products with weights are rounded. States, attention and logits stay in float32.
        with in_bfloat16(source.tokens.device, self.training and self.is_large):
            return self.encode(source, swap_probabilities)

    def encode(self, source: Source, swap_probabilities: Tensor | None = None) -> Memory:
        states, last_state = self.encoder(source.tokens, swap_probabilities)
        return Memory(
            last_state,
            padding=source.tokens == PAD,
            score=self.score(states),
            cell=self.cell.recurrence(),
            projected_tokens=self.from_token(self.embedding.weight).type_as(states),
            values=ReusedMatrix(states.mT),
            projected_values=self._project_values(states) if self.pre_rnn else None,
            from_focus=ReusedMatrix(self.from_focus.weight) if self.full_focus else None,
            output=ReusedMatrix(self.output.weight),
            swap_probabilities=swap_probabilities,
        )

    def start(self, memory: Memory) -> State:
        return memory.last_state

    def step(
        self, memory: Memory, state: State, previous: Tensor, given: Tensor | None
    ) -> tuple[Step, State]:
        state = self.pool.swap(state, memory.swap_probabilities)
        token = functional.embedding(previous, memory.projected_tokens)
        if self.pre_rnn:  # the context is part of the cell's input
            log_attention, attention = self._attend(memory, state.hidden, given)
            state = memory.cell(self._pre_rnn_input(memory, token, attention), state)
            features = state.hidden
        else:  # post-rnn: the context joins the cell's output
            state = memory.cell(token, state)
            log_attention, attention = self._attend(memory, state.hidden, given)
            features = torch.cat([_context(memory.values, attention), state.hidden], dim=-1)
        self.pool.add(state, memory.swap_probabilities)
        logits = memory.output(features) + self.output.bias
        return Step.of_one_head(logits, log_attention, attention), state

    def _attend(self, memory: Memory, query: Tensor, given: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return the model's own log attention, and the attention that it reads the source with.

        The guidance loss acts on the first. Oracle guidance is `given`, and replaces the second.

        Both are [batch, source], `query` is [batch, hidden], and `given` is [batch, 1, 1, source].
        """
        log_attention = log_weights(memory.score(query), memory.padding)
        if self.settings.attention == "gumbel":
            own = gumbel(log_attention, self.settings.gumbel_temperature, self.training)
        elif self.settings.attention == "oracle":  # these weights are unused: skip the gradient
            own = log_attention.detach().exp()
        else:
            own = log_attention.exp()
        return log_attention, override(own, only_head(given))

    def _pre_rnn_input(self, memory: Memory, token: Tensor, attention: Tensor) -> Tensor:
        """Return the cell's projected input, from the projected token and the context.

        `token` is [batch, width], and `attention` [batch, source] gives the context.
        """
        assert memory.projected_values
        joined = _context(memory.projected_values, attention) + token
        if memory.from_focus is None:
            return joined
        # Full focus: the cell sees only the context, gated by ReLU(W [token; context]).
        focus = _context(memory.values, attention) * joined.relu()
        return memory.from_focus(focus) + self.from_focus.bias

    def _project_values(self, states: Tensor) -> ReusedMatrix:
        """Project all states once, as a weighted mean of projections is the projected context."""
        return ReusedMatrix(self.from_context(states).type_as(states).mT)

    def _swap_probabilities(self, source: Source, given: Tensor | None) -> Tensor | None:
        """Return each row's probability of a state swap at each step, or None for no swapping."""
        if not (self.training and self.settings.state_swap):
            return None
        probabilities = self.output.bias.new_full([len(source.tokens)], self.settings.state_swap)
        if given is not None:  # rows that are not forced need their states to find their place
            probabilities *= given.flatten(1).any(1)
        return probabilities


def _context(values: ReusedMatrix, attention: Tensor) -> Tensor:
    """Return the context vector: the mean of the values, weighted by attention [batch, source]."""
    return values(attention.unsqueeze(1)).squeeze(1)
