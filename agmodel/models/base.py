"""What every model is to training and decoding: a step function, and one loop that unrolls it."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from agmodel.config import Settings
from agmodel.data.vocabulary import MARKER, RESERVED


class Step(NamedTuple):
    logits: Tensor  # [batch, vocabulary]
    log_attention: Tensor  # [batch, source]: where the model itself would look
    attention: Tensor  # [batch, source]: where it did look


class Unrolled(NamedTuple):
    logits: Tensor  # [batch, step, vocabulary]
    log_attention: Tensor  # [batch, step, source]
    attention: Tensor  # [batch, step, source]


Decoder = Callable[[Tensor, Tensor | None], Step]
"""Takes the previous tokens [batch] and perhaps given attention [batch, source]."""


class Model(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings

    def begin(self, source: Tensor) -> Decoder:
        """Read the source. The decoder holds all state, so one model can serve many threads."""
        raise NotImplementedError

    def penalty(self) -> Tensor | float:
        """A term of the training loss that depends on the weights alone."""
        return 0.0

    def forward(
        self,
        source: Tensor,
        steps: int,
        teacher: Tensor | None = None,
        given: Tensor | None = None,
        until_stop: bool = False,
    ) -> Unrolled:
        """Decode greedily, or feed `teacher` [batch, step].

        Rows of `given` [batch, step, source] replace the model's attention, unless all zero.
        A row that would stop goes on with its best token, so one pass serves both when the model
        must stop by itself and when it is told the length.
        """
        decoder = self.begin(source)
        previous = source.new_full((len(source),), MARKER)
        stopped = torch.zeros_like(previous, dtype=torch.bool)
        taken: list[Step] = []
        for index in range(steps):
            step = decoder(previous, None if given is None else given[:, index])
            taken.append(step)
            previous = best_token(step.logits) if teacher is None else teacher[:, index]
            if until_stop and (stopped := stopped | stops(step.logits)).all():
                break
        return Unrolled(*(torch.stack(parts, dim=1) for parts in zip(*taken, strict=True)))


def best_token(logits: Tensor) -> Tensor:
    return logits[..., RESERVED:].argmax(-1) + RESERVED


def stops(logits: Tensor) -> Tensor:
    return logits[..., MARKER] > logits[..., RESERVED:].amax(-1)
