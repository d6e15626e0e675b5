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
from agmodel.models.pointer import START, Pointer, View
from agmodel.models.stack_pointer import Plan, StackPointer


class Memory(NamedTuple):
    view: View | Plan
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
        """From attention, moves and previous tokens [batch, step] to logits, and the next state."""
        inputs = torch.cat([attention @ values, self.previous(previous)], dim=-1)
        keeps = (move == 0).unsqueeze(-1) | (not self.settings.state_reset)
        states = []
        for step_input, keep in zip(inputs.unbind(1), keeps.unbind(1), strict=True):
            state = self.cell(step_input, state * keep)
            states.append(state)
        return self.head(torch.stack(states, dim=1)), state


class TwoPart(Model):
    settings: TwoPartSettings

    def __init__(self, settings: TwoPartSettings, sources: int, targets: int) -> None:
        super().__init__(settings)
        stack = settings.pointer == "stack"
        self.pointer = StackPointer(sources) if stack else Pointer(settings, sources)
        self.writer = Writer(settings, sources, targets)

    def penalty(self) -> Tensor | float:
        """Empties embeddings that are not needed, so that nothing can come to depend on them."""
        tables = self.pointer.embedding.weight, self.writer.previous.weight
        size = self.settings.embedding_penalty * sum(t.square().sum(1).mean() for t in tables)
        return size + self.pointer.penalty() if isinstance(self.pointer, StackPointer) else size

    def encode(self, source: Source) -> Memory:
        view = self.pointer.read(source.tokens)
        if isinstance(view, View) and not self.settings.embedding_values:
            return Memory(view, view.encoded)
        return Memory(view, self.writer.embedding(source.tokens))

    def start(self, memory: Memory) -> State:
        zero = memory.values.new_zeros(len(memory.values), self.settings.hidden)
        still = torch.zeros_like(zero[:, :1], dtype=torch.long)
        return State(pointer=zero, writer=zero, position=still + START, move=still)

    def step(
        self, memory: Memory, state: State, previous: Tensor, given: Tensor | None
    ) -> tuple[Step, State]:
        given = only_head(given)
        log_attention, pointer = self.pointer(
            memory.view, state.pointer, state.position, state.move
        )
        own = log_attention.detach()[:, 0]
        chosen, read = pointed(own, given, self.training)
        move = chosen[:, None] - state.position
        logits, writer = self.writer(
            memory.values, state.writer, read[:, None], move, previous[:, None]
        )
        step = Step.of_one_head(logits[:, 0], log_attention[:, 0], override(own.exp(), given))
        return step, State(pointer, writer, chosen[:, None], move)

    def all_steps(self, memory: Memory, teacher: Tensor, given: Tensor | None) -> Step | None:
        """Possible when training knows every position ahead."""
        given = only_head(given)
        if not self.training or given is None:
            return None
        links, state = given, self.start(memory)
        if isinstance(memory.view, Plan):
            steps = torch.arange(teacher.size(1), device=teacher.device).expand_as(teacher)
            links = override(memory.view.attention(steps), given)
        if not links.any(-1)[teacher != PAD].all():
            return None
        chosen = among(links, torch.rand_like(links))
        position = pad(chosen, (1, 0), value=START)
        move = pad(position.diff(), (1, 0))
        read = one_hot(chosen, links)
        logits, _ = self.writer(memory.values, state.writer, read, move[:, 1:], shifted(teacher))
        if isinstance(self.pointer, StackPointer) and isinstance(memory.view, Plan):
            # It judges a row's links as a whole, so each link takes an equal share of that.
            whole = self.pointer.log_chance(memory.view.tokens, given, (teacher > MARKER).sum(1))
            log_attention = (whole / given.sum((1, 2)).clamp(min=1))[:, None, None].expand_as(given)
        else:
            log_attention, _ = self.pointer(
                memory.view, state.pointer, position[:, :-1], move[:, :-1]
            )
        return Step.of_one_head(logits, log_attention, links)
