"""Decoding with a pretrained model: what differs from the predictor of any other model."""

from dataclasses import replace
from typing import Self, cast

import numpy as np

from agmodel.data.batches import Batcher
from agmodel.data.example import Example, Tokens
from agmodel.inference.predictor import Predictor
from agmodel.models.base import Model
from agmodel.pretrained.language_model import CAUSAL, LanguageModel
from agmodel.steering import Steering
from agmodel.tasks.base import Task
from agmodel.trace import Trace


def predictor_for(model: Model, batcher: Batcher, task: Task, length_ratio: float) -> Predictor:
    """Return the predictor that suits the model's architecture."""
    kind = LanguageModelPredictor if isinstance(model, LanguageModel) else Predictor
    return kind(model, batcher, task, length_ratio)


class LanguageModelPredictor(Predictor):
    """A decoder-only model looks at its prompt, which has no end marker, and at what it wrote."""

    @property
    def _language_model(self) -> LanguageModel:
        return cast(LanguageModel, self.model)

    @property
    def _open_ended(self) -> bool:
        """Whether the model only continues a text, which then has no natural end."""
        return self._language_model.pieces.open_ended

    @property
    def ends_with_stop(self) -> bool:
        return super().ends_with_stop and not self._open_ended

    def visible_positions(self, example: Example, step: int) -> int:
        return len(example.source) + step

    def canonical(self, example: Example, output: list[str]) -> Tokens:
        if self._open_ended:  # its text has lost the spaces at its ends
            return tuple(output)
        return super().canonical(example, output)

    def for_ranking(self) -> Self:
        """Let the next token stand for an output that has no natural end."""
        return self.limited(1) if self._open_ended else self

    def check(self, example: Example, steering: Steering) -> None:
        written = self.max_length or len(example.target)
        self._language_model.check_room(len(example.source), written)
        super().check(example, steering)

    def finish_trace(self, trace: Trace, steering: Steering) -> Trace:
        """Widen the trace's maps from the prompt to the output too."""
        self_attention = dict(trace.self_attention)
        heads = self_attention.pop(CAUSAL)  # [layer, head, step, prompt and output]
        chosen = steering.heads or self.model.guided_heads
        return replace(
            trace,
            source=[*trace.input, *trace.steps[:-1]],
            attention=np.mean([heads[layer, head] for layer, head in chosen], axis=0),
            heads=heads,
            self_attention=self_attention,
            prompt=len(trace.input),
        )
