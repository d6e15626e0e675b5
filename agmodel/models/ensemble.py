"""Several models as one, which writes by the mean of their probabilities."""

import math
from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn

from agmodel.data.batches import Source
from agmodel.models.base import Model, Step, only_head


class Ensemble(Model):
    """An ensemble with one head, which stands for the guided heads of all its members."""

    def __init__(self, members: Sequence[Model]) -> None:
        super().__init__(members[0].settings)
        self.members = cast(Sequence[Model], nn.ModuleList(members))
        self.cache_width = sum(member.cache_width for member in members)
        self.positions = min(member.positions for member in members)
        self.eval()

    @property
    def width(self) -> int:
        return sum(member.width for member in self.members)

    def most_steps(self, default: int, read: int, asked: bool) -> int:
        return min(member.most_steps(default, read, asked) for member in self.members)

    def encode(self, source: Source) -> tuple[Source, list[Any]]:
        return source, [member.encode(source) for member in self.members]

    def start(self, memory: Any) -> list[Any]:
        _, memories = memory
        return [member.start(own) for member, own in zip(self.members, memories, strict=True)]

    def step(
        self, memory: Any, state: Any, previous: Tensor, given: Tensor | None
    ) -> tuple[Step, list[Any]]:
        source, memories = memory
        given = only_head(given)
        log_probabilities, own_attention, used_attention, next_states = [], [], [], []
        for member, member_memory, member_state in zip(self.members, memories, state, strict=True):
            member_given = None if given is None else member.to_heads(given)
            step, next_state = member.step(member_memory, member_state, previous, member_given)
            log_probabilities.append(member.token_log_probabilities(source, step.logits))
            own_attention.append(member.over_heads(step.log_attention.exp()))
            used_attention.append(member.over_heads(step.attention))
            next_states.append(next_state)
        logits = torch.stack(log_probabilities).logsumexp(0) - math.log(len(self.members))
        log_attention = torch.stack(own_attention).mean(0).log()
        attention = torch.stack(used_attention).mean(0)
        return Step.of_one_head(logits, log_attention, attention), next_states
