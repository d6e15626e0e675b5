"""Decoding with a pretrained model: what differs from the predictor of any other model."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Self, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from agmodel.data.batches import Batch, Batcher
from agmodel.data.example import Example, Tokens
from agmodel.errors import InputError
from agmodel.inference.predictor import Predictor
from agmodel.links import END
from agmodel.models.base import Model
from agmodel.pretrained.attention import BLOCKED
from agmodel.pretrained.language_model import CAUSAL, LanguageModel
from agmodel.pretrained.pieces import Pieces
from agmodel.pretrained.tokenizer import SubwordTokenizer
from agmodel.steering import Steering
from agmodel.tasks.base import Task
from agmodel.trace import Trace

MOST_PIECES_NAMED = 12


def predictor_for(model: Model, batcher: Batcher, task: Task, length_ratio: float) -> Predictor:
    """Return the predictor that suits the model's architecture."""
    kind = LanguageModelPredictor if isinstance(model, LanguageModel) else SubwordPredictor
    return kind(model, batcher, task, length_ratio)


class SubwordPredictor(Predictor):
    """The predictor of a published model, which can block positions and spell its subwords."""

    can_block = True

    @property
    def pieces(self) -> Pieces:
        return cast(SubwordTokenizer, self.task.tokenizer).pieces

    def check(self, example: Example, steering: Steering) -> None:
        super().check(example, steering)
        blocked = set(steering.block)
        positions = self.visible_positions(example, self._steerable_steps(example) - 1)
        if not blocked <= set(range(positions)):
            raise InputError(f"Only positions from 0 to {positions - 1} can be blocked.")
        if blocked >= set(range(self.visible_positions(example, 0))):
            raise InputError("Blocking all of the input would leave nothing to look at.")

    def given_attention(
        self, batch: Batch, rows: Sequence[tuple[Example, Steering]], steps: int
    ) -> Tensor | None:
        """Mark each row's blocked positions too, except where a step is made to look there."""
        given = super().given_attention(batch, rows, steps)
        blocks = [list(steering.block) for _, steering in rows]
        if not any(blocks):
            return given
        if given is None:
            shape = len(rows), steps, self.model.layers, self.model.heads
            given = torch.zeros(*shape, batch.source.tokens.size(1), device=batch.target.device)
        lacking_positions = max(chain(*blocks)) + 1 - given.size(-1)
        given = pad(given, (0, max(lacking_positions, 0)))
        for row, block in zip(given, blocks, strict=True):
            is_forced = row[..., block] > 0
            row[..., block] = row[..., block].where(is_forced, BLOCKED)
        return given

    def finish_trace(self, trace: Trace, steering: Steering) -> Trace:
        if self.pieces.are_legible:
            return trace
        labels = self._labels(trace)
        labels["source"].append(END)
        return replace(trace, labels=labels)

    def _labels(self, trace: Trace) -> dict[str, list[str]]:
        sides = {"source": trace.input, "output": trace.output, "answer": trace.answer or ()}
        return {side: self.pieces.labels(tokens) for side, tokens in sides.items()}


class LanguageModelPredictor(SubwordPredictor):
    """A decoder-only model looks at its prompt, which has no end marker, and at what it wrote."""

    @property
    def ends_with_stop(self) -> bool:
        return super().ends_with_stop and not self.pieces.open_ended

    def visible_positions(self, example: Example, step: int) -> int:
        return len(example.source) + step

    def as_output(self, example: Example, text: str) -> Tokens:
        """Return the tokens of a typed output, perhaps with a space put before it.

        People type "Tom" for the next word, but "42" after "the year 16" for the same one. So where
        a continuation would touch the prompt, a space is added if the model finds that start
        likelier.
        """
        as_typed = super().as_output(example, text)
        prompt_end = self.pieces.labels(example.source[-1:])[0]
        touches_prompt = text[:1].isalnum() and not prompt_end[-1:].isspace()
        if not (self.pieces.open_ended and touches_prompt):
            return as_typed
        spaced = super().as_output(example, f" {text}")
        logits = self._first_logits(example)
        typed_start, spaced_start, _ = self.batcher.targets.encode([as_typed[0], spaced[0]])
        return spaced if logits[spaced_start] > logits[typed_start] else as_typed

    def _first_logits(self, example: Example) -> Tensor:
        """Return the logits of the token after the prompt, with no steering."""
        prompt = Example(example.source, ())
        _, batch = next(self.batches([prompt]))
        return self.decode(batch, [(prompt, Steering())], caps=[1]).logits[0, 0]

    def canonical(self, example: Example, output: list[str]) -> Tokens:
        if self.pieces.open_ended:  # its text has lost the spaces at its ends
            return tuple(output)
        return super().canonical(example, output)

    def for_ranking(self) -> Self:
        """Let the next token stand for an output that has no natural end."""
        return self.limited(1) if self.pieces.open_ended else self

    def check(self, example: Example, steering: Steering) -> None:
        written = self.max_length or len(example.target)
        cast(LanguageModel, self.model).check_room(len(example.source), written)
        super().check(example, steering)

    def finish_trace(self, trace: Trace, steering: Steering) -> Trace:
        """Widen the trace's maps from the prompt to the output too."""
        self_attention = dict(trace.self_attention)
        heads = self_attention.pop(CAUSAL)  # [layer, head, step, prompt and output]
        chosen = steering.heads or self.model.guided_heads
        labels = self._labels(trace)
        labels["source"] += labels["output"][: len(trace.steps) - 1]
        notes = list(trace.notes)
        if self.pieces.open_ended and trace.ending == "length-given":  # it was supplied
            notes.append(_note_on_pieces(labels["output"]))
        return replace(
            trace,
            labels=labels,
            notes=notes,
            source=[*trace.input, *trace.steps[:-1]],
            attention=np.mean([heads[layer, head] for layer, head in chosen], axis=0),
            heads=heads,
            self_attention=self_attention,
            prompt=len(trace.input),
        )


def _note_on_pieces(labels: list[str]) -> str:
    shown = " ".join(f"“{label.replace(' ', '␣')}”" for label in labels[:MOST_PIECES_NAMED])
    more = " and so on" if len(labels) > MOST_PIECES_NAMED else ""
    return f"Your output was fed as {shown}{more}."
