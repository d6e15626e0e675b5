"""Several models as one, which writes by the mean of their probabilities."""

import math
from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn

from agmodel.data.batches import Source
from agmodel.models.base import Model, Step, only_head


class Ensemble(Model):
    """It has one head, which stands for the guided heads of all its members."""

    def __init__(self, members: Sequence[Model]) -> None:
        super().__init__(members[0].settings)
        self.members = cast(Sequence[Model], nn.ModuleList(members))
        self.cache_width = sum(member.cache_width for member in members)
        self.positions = min(member.positions for member in members)
        self.eval()

    @property
    def width(self) -> int:
        return sum(member.width for member in self.members)

    def most_steps(self, usual: int, read: int, asked: bool) -> int:
        return min(member.most_steps(usual, read, asked) for member in self.members)

    def encode(self, source: Source) -> tuple[Source, list[Any]]:
        return source, [member.encode(source) for member in self.members]

    def start(self, memory: Any) -> list[Any]:
        return [member.start(own) for member, own in zip(self.members, memory[1], strict=True)]

    def step(
        self, memory: Any, state: Any, previous: Tensor, given: Tensor | None
    ) -> tuple[Step, list[Any]]:
        (source, memories), rows, results, states = memory, only_head(given), [], []
        for member, own, before in zip(self.members, memories, state, strict=True):
            heads = None if rows is None else member.to_heads(rows)
            step, after = member.step(own, before, previous, heads)
            looks = map(member.over_heads, (step.log_attention.exp(), step.attention))
            results.append((member.log_chances(source, step.logits), *looks))
            states.append(after)
        chances, wanted, used = map(torch.stack, zip(*results, strict=True))
        logits = chances.logsumexp(0) - math.log(len(chances))
        return Step.of_one_head(logits, wanted.mean(0).log(), used.mean(0)), states
