"""Separate networks for where to look and what to write, as the paper's §6.3 proposes.

Neither knows a task, a token or a length. The pointer moves relative to where it is, and the writer
forgets whenever the pointer moves, so a long input is only more of what a short one was.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from agmodel.config.models import TwoPartSettings
from agmodel.data.batches import Source
from agmodel.data.vocabulary import MARKER, PAD
from agmodel.models.attention import among, one_hot, override, pointed
from agmodel.models.base import Model, Step, only_head, shifted
from agmodel.models.layers import embedding
from agmodel.models.pointer import START, EncodedSource, Pointer
from agmodel.models.stack_pointer import Route, StackPointer


class Memory(NamedTuple):
    source: EncodedSource | Route  # as the pointer has read it
    values: Tensor  # what the writer reads at each position


class State(NamedTuple):
    pointer: Tensor
    writer: Tensor
    position: Tensor  # [batch, 1]
    move: Tensor  # [batch, 1]: the one that led there


class Writer(nn.Module):
    """Decides what to write, from the attended token and its own previous output."""

    def __init__(self, settings: TwoPartSettings, sources: int, targets: int) -> None:
        super().__init__()
        self.settings = settings
        width, hidden = settings.embedding, settings.hidden
        self.embedding = embedding(sources, width)
        self.previous = embedding(targets, width)
        value_width = width if settings.embedding_values else 2 * hidden
        self.cell = nn.GRUCell(value_width + width, hidden)
        self.head = nn.Sequential(
            nn.Linear(hidden, 2 * hidden), nn.ReLU(), nn.Linear(2 * hidden, targets)
        )

    def forward(
        self, values: Tensor, state: Tensor, attention: Tensor, move: Tensor, previous: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return logits [batch, step, vocabulary] and the next state [batch, hidden].

        `attention` [batch, step, source] reads `values` [batch, source, width]. `move` and
        `previous` are [batch, step]: how far attention moved, and the token before.
        """
        inputs = torch.cat([attention @ values, self.previous(previous)], dim=-1)
        keeps = (move == 0).unsqueeze(-1) | (not self.settings.state_reset)
        states = []
        for step_input, keep in zip(inputs.unbind(1), keeps.unbind(1), strict=True):
            state = self.cell(step_input, state * keep)
            states.append(state)
        return self.head(torch.stack(states, dim=1)), state


class TwoPart(Model):
    """A pointer that chooses one position at each step, and a writer that sees only that one."""

    settings: TwoPartSettings

    def __init__(self, settings: TwoPartSettings, sources: int, targets: int) -> None:
        super().__init__(settings)
        is_stack = settings.pointer == "stack"
        self.pointer = StackPointer(sources) if is_stack else Pointer(settings, sources)
        self.writer = Writer(settings, sources, targets)

    def penalty(self) -> Tensor | float:
        """Return a loss that empties unneeded embeddings, so that nothing comes to rely on them."""
        tables = self.pointer.embedding.weight, self.writer.previous.weight
        squared_norm = sum(table.square().sum(1).mean() for table in tables)
        penalty = self.settings.embedding_penalty * squared_norm
        if isinstance(self.pointer, StackPointer):
            return penalty + self.pointer.penalty()
        return penalty

    def encode(self, source: Source) -> Memory:
        read = self.pointer.read(source.tokens)
        if isinstance(read, EncodedSource) and not self.settings.embedding_values:
            return Memory(read, read.encoded)
        return Memory(read, self.writer.embedding(source.tokens))

    def start(self, memory: Memory) -> State:
        zeros = memory.values.new_zeros(len(memory.values), self.settings.hidden)
        no_move = torch.zeros_like(zeros[:, :1], dtype=torch.long)
        position = torch.full_like(no_move, START)
        return State(pointer=zeros, writer=zeros, position=position, move=no_move)

    def step(
        self, memory: Memory, state: State, previous: Tensor, given: Tensor | None
    ) -> tuple[Step, State]:
        given = only_head(given)
        # The pointer and the writer take a step axis, which here has length 1.
        log_attention, pointer_state = self.pointer(
            memory.source, state.pointer, state.position, state.move
        )
        own = log_attention.detach()[:, 0]
        chosen, hard_attention = pointed(own, given, self.training)
        position = chosen[:, None]
        move = position - state.position
        logits, writer_state = self.writer(
            memory.values, state.writer, hard_attention[:, None], move, previous[:, None]
        )
        step = Step.of_one_head(logits[:, 0], log_attention[:, 0], override(own.exp(), given))
        return step, State(pointer_state, writer_state, position, move)

    def all_steps(self, memory: Memory, teacher: Tensor, given: Tensor | None) -> Step | None:
        """Take all steps at once if training knows every position ahead, or else return None."""
        given = only_head(given)
        if not self.training or given is None:
            return None
        links = given
        if isinstance(memory.source, Route):  # the route fills in the steps that have no link
            steps = torch.arange(teacher.size(1), device=teacher.device).expand_as(teacher)
            links = override(memory.source.attention(steps), given)
        is_linked = links.any(-1)
        if not is_linked[teacher != PAD].all():
            return None
        state = self.start(memory)
        chosen = among(links, torch.rand_like(links))
        # Both begin before the first step. The pointer knows the last move, the writer this one.
        positions = pad(chosen, (1, 0), value=START)
        moves = pad(positions.diff(), (1, 0))
        logits, _ = self.writer(
            memory.values, state.writer, one_hot(chosen, links), moves[:, 1:], shifted(teacher)
        )
        if isinstance(memory.source, Route):
            log_attention = self._stack_log_attention(memory.source, teacher, given)
        else:
            log_attention, _ = self.pointer(
                memory.source, state.pointer, positions[:, :-1], moves[:, :-1]
            )
        return Step.of_one_head(logits, log_attention, links)

    def _stack_log_attention(self, route: Route, teacher: Tensor, links: Tensor) -> Tensor:
        """Return log attention whose guidance loss is the stack pointer's loss.

        That pointer judges a row's links as a whole, so each link takes an equal share.

        `teacher` is [batch, step]. `links` and the result are [batch, step, source].
        """
        assert isinstance(self.pointer, StackPointer)
        lengths = (teacher > MARKER).sum(1)
        by_row = self.pointer.log_probability(route.tokens, links, lengths)
        by_link = by_row / links.sum((1, 2)).clamp(min=1)
        return by_link[:, None, None].expand_as(links)
