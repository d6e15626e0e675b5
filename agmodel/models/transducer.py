"""A hard pointer and a writer that sees context (compare Aharoni and Goldberg 2017).

The pointer may leave a word to look at a feature, so it also keeps a *bookmark*: the position
after the last one that it copied.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from agmodel.config.models import BiLstmSettings
from agmodel.data.batches import Source
from agmodel.data.vocabulary import PAD
from agmodel.models.attention import among, log_weights, one_hot, override, pointed
from agmodel.models.base import Model, Step, links_every_step, only_head, shifted
from agmodel.models.copying import CopyingWriter, History
from agmodel.models.encoder import BiLstmEncoder, Encoded
from agmodel.models.indexing import at, latest
from agmodel.models.layers import WideLinear
from agmodel.models.pointer import OFFSETS, START, clipped


class Memory(NamedTuple):
    encoded: Encoded
    keys: Tensor  # [batch, embedding, source]


class State(NamedTuple):
    history: Tensor
    position: Tensor  # [batch, 1]
    bookmark: Tensor  # [batch, 1]
    copied: Tensor  # [batch, 1, source]: whether each position has been copied


class Transducer(Model):
    """Points at one position at each step, and then writes a token or copies that position."""

    def __init__(self, settings: BiLstmSettings, sources: int, targets: int) -> None:
        super().__init__(settings)
        width, hidden = settings.embedding, settings.hidden
        self.encoder = BiLstmEncoder(settings, sources)
        self.history = History(settings, targets)
        self.key = nn.Linear(hidden, width)
        self.parts = [width, OFFSETS, OFFSETS, 1]  # of the pointer's output
        self.pointer = nn.Sequential(
            WideLinear(2 * hidden + 2 * width, hidden),
            nn.ReLU(),
            nn.Linear(hidden, sum(self.parts)),
        )
        self.writer = CopyingWriter(settings, targets)

    def encode(self, source: Source) -> Memory:
        encoded = self.encoder(source)
        return Memory(encoded, self.key(encoded.states).mT / self.settings.embedding**0.5)

    def start(self, memory: Memory) -> State:
        encoded = memory.encoded
        first_copyable = (encoded.copies != PAD).int().argmax(1, keepdim=True)
        return State(
            history=self.history.start(encoded),
            position=torch.full_like(first_copyable, START),
            bookmark=first_copyable,
            copied=torch.zeros_like(encoded.padding),
        )

    def step(
        self, memory: Memory, state: State, previous: Tensor, given: Tensor | None
    ) -> tuple[Step, State]:
        given = only_head(given)
        history, log_attention, state = self._point(memory, state, previous[:, None])
        own = log_attention.detach()[:, 0]
        chosen, hard_attention = pointed(own, given, self.training)
        logits = self.writer(memory.encoded, history, hard_attention[:, None])
        step = Step.of_one_head(logits[:, 0], log_attention[:, 0], override(own.exp(), given))
        return step, state._replace(position=chosen[:, None])

    def all_steps(self, memory: Memory, teacher: Tensor, given: Tensor | None) -> Step | None:
        """Take all steps at once if training knows every position ahead, or else return None."""
        given = only_head(given)
        if not self.training or given is None or not links_every_step(given, teacher):
            return None
        chosen = among(given, torch.rand_like(given))
        previous_positions = pad(chosen[:, :-1], (1, 0), value=START)
        state = self.start(memory)._replace(position=previous_positions)
        history, log_attention, _ = self._point(memory, state, shifted(teacher))
        logits = self.writer(memory.encoded, history, one_hot(chosen, given))
        return Step.of_one_head(logits, log_attention, given)

    def _point(
        self, memory: Memory, state: State, previous: Tensor
    ) -> tuple[Tensor, Tensor, State]:
        """Return the history's vectors, the pointer's log attention, and the next state.

        `previous` [batch, step] holds the tokens that were written at `state.position`.
        """
        encoded, position = memory.encoded, state.position
        places = torch.arange(encoded.copies.size(1), device=position.device)
        here = position.unsqueeze(-1) == places
        copying = here & encoded.places_of(previous)
        copied = state.copied | (copying.cumsum(1) > 0)
        bookmark = latest(position + 1, copying.any(-1), state.bookmark)
        copied_from = here.to(encoded.states.dtype) @ encoded.states
        history, last = self.history(encoded, state.history, previous, copied_from)
        summary = encoded.summary.expand(-1, history.size(1), -1)
        inputs = torch.cat([history, at(encoded.values, bookmark), summary], dim=-1)
        query, from_here, from_bookmark, if_copied = self.pointer(inputs).split(self.parts, dim=-1)
        scores = query @ memory.keys + if_copied * copied
        scores += from_here.gather(-1, clipped(places - position.unsqueeze(-1)))
        scores += from_bookmark.gather(-1, clipped(places - bookmark.unsqueeze(-1)))
        log_attention = log_weights(scores, encoded.padding)
        return history, log_attention, State(last, position, bookmark, copied)
