"""Separate networks for where to look and what to write, as the paper's §6.3 proposes.

Neither knows a task, a token or a length. The pointer moves relative to where it is, and the writer
forgets whenever the pointer moves, so a long input is only more of what a short one was.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from agmodel.config.models import TwoPartSettings
from agmodel.data.vocabulary import MARKER, PAD
from agmodel.models.attention import one_hot, override
from agmodel.models.base import Decoder, Model, Step, Unrolled
from agmodel.models.layers import embedding
from agmodel.models.pointer import Pointer, Pointing

Writing = Callable[[Tensor, Tensor, Tensor], Tensor]
"""From attention [batch, step, source], moves and previous tokens [batch, step] to logits."""

START = -1  # the pointer starts before the first token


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

    def begin(self, source: Tensor, encoded: Tensor) -> Writing:
        values = self.embedding(source) if self.settings.embedding_values else encoded
        state = values.new_zeros(len(values), self.cell.hidden_size)

        def write(attention: Tensor, move: Tensor, previous: Tensor) -> Tensor:
            nonlocal state
            inputs = torch.cat([attention @ values, self.previous(previous)], dim=-1)
            keeps = (move == 0).unsqueeze(-1) | (not self.settings.state_reset)
            states = []
            for step_input, keep in zip(inputs.unbind(1), keeps.unbind(1), strict=True):
                state = self.cell(step_input, state * keep)
                states.append(state)
            return self.head(torch.stack(states, dim=1))

        return write


class TwoPart(Model):
    settings: TwoPartSettings

    def __init__(self, settings: TwoPartSettings, sources: int, targets: int) -> None:
        super().__init__(settings)
        self.pointer = Pointer(settings, sources)
        self.writer = Writer(settings, sources, targets)

    def penalty(self) -> Tensor | float:
        """Empties embeddings that are not needed, so that nothing can come to depend on them."""
        tables = self.pointer.embedding.weight, self.writer.previous.weight
        return self.settings.embedding_penalty * sum(t.square().sum(1).mean() for t in tables)

    def begin(self, source: Tensor) -> Decoder:
        point, write = self._parts(source)
        position = source.new_full((len(source), 1), START)
        move = torch.zeros_like(position)

        def step(previous: Tensor, given: Tensor | None) -> Step:
            nonlocal position, move
            log_attention = point(position, move)[:, 0]
            own = log_attention.detach()
            read = override(one_hot(own.argmax(-1), own), given)
            chosen = _among(read, torch.rand_like(own) if self.training else own)
            read = one_hot(chosen, own) if self.training else read
            position, move = chosen[:, None], chosen[:, None] - position
            logits = write(read[:, None], move, previous[:, None])[:, 0]
            return Step(logits, log_attention, override(own.exp(), given))

        return step

    def forward(
        self,
        source: Tensor,
        steps: int,
        teacher: Tensor | None = None,
        given: Tensor | None = None,
        until_stop: bool = False,
    ) -> Unrolled:
        """As any model's, but in one go when training knows every token and position ahead."""
        if not self.training or teacher is None or given is None or _has_gaps(given, teacher):
            return super().forward(source, steps, teacher, given, until_stop)
        point, write = self._parts(source)
        chosen = _among(given, torch.rand_like(given))
        position = pad(chosen, (1, 0), value=START)
        move = pad(position.diff(), (1, 0))
        previous = pad(teacher[:, :-1], (1, 0), value=MARKER)
        logits = write(one_hot(chosen, given), move[:, 1:], previous)
        return Unrolled(logits, point(position[:, :-1], move[:, :-1]), given)

    def _parts(self, source: Tensor) -> tuple[Pointing, Writing]:
        point, encoded = self.pointer.begin(source)
        return point, self.writer.begin(source, encoded)


def _among(links: Tensor, preference: Tensor) -> Tensor:
    """One of a step's links: a random one in training, the pointer's likeliest in decoding."""
    return preference.masked_fill(links == 0, -torch.inf).argmax(-1)


def _has_gaps(given: Tensor, teacher: Tensor) -> bool:
    return not given.any(-1)[teacher != PAD].all()
