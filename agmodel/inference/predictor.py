"""A model with what it needs to decode examples, with attention perhaps given from outside."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from numbers import Integral
from typing import Self

import torch
from torch import Tensor

from agmodel.arguments import check_count
from agmodel.data.batches import Batch, Batcher, attention_rows
from agmodel.data.example import Example, Tokens
from agmodel.errors import InputError
from agmodel.inference.beam import Beam, beam_search
from agmodel.inference.tracing import traced
from agmodel.links import Links
from agmodel.models.base import BLOCKED, Decoding, Model
from agmodel.steering import Steering
from agmodel.tasks.base import Task
from agmodel.trace import Ending, Trace

MOST_STEPS = 4000
WIDEST_BEAM = 100
BATCH_CELLS = 2**21  # in a batch's widest tensor, roughly; this bounds its memory
RESULT_CELLS = 2**25  # in its logits, attention and cache, should no row ever stop


@dataclass(frozen=True)
class Predictor:
    model: Model
    batcher: Batcher
    task: Task
    length_ratio: float  # the largest ratio of target to source length in training
    max_length: int | None = None  # in tokens, in place of the cap that this ratio gives

    @property
    def ends_with_stop(self) -> bool:
        """Whether a supplied output does."""
        return self.batcher.stop_token and not self.model.open_ended

    def limited(self, max_length: int | None) -> Self:
        if max_length is not None:
            check_count(max_length, "The greatest length", MOST_STEPS - 1)
        return replace(self, max_length=max_length)

    def cap(self, example: Example, steering: Steering) -> int:
        """The most steps to decode. Only `max_length` cuts off steps whose attention is given."""
        return max(
            self._own_cap(example), 0 if self.max_length else len(self.links(example, steering))
        )

    def steps(self, example: Example, steering: Steering) -> int:
        """The cap or, for a model without a stop token, the length that it is told."""
        told = 0 if self.batcher.stop_token else len(example.target)
        return min(told, self.max_length or told) or self.cap(example, steering)

    def links(self, example: Example, steering: Steering) -> Links:
        steering = steering.under(self.model.settings.supervision)
        steps = max(self._own_cap(example), len(example.target) + 1)
        positions = len(example.source) + 1
        if self.model.reads_output:
            positions += steps - 2 if steering.control == "uniform" else -1
        return steering.links(example.guidance, positions, steps)

    def batches(
        self, examples: Sequence[Example], beam: int = 1
    ) -> Iterator[tuple[list[int], Batch]]:
        """Batches of rows of like length, each with its rows' places in `examples`."""
        check_count(beam, "The beam", WIDEST_BEAM)
        model = self.model
        sizes = [(len(example.source), len(example.target)) for example in examples]
        order = sorted(range(len(examples)), key=sizes.__getitem__)
        device = next(model.parameters()).device
        # Most of a large model's step goes into reading its weights, so rows should share it.
        room = 4 if model.settings.kind.large else 1
        while order:
            source, target = sizes[order[-1]]
            width = max(model.width * beam, target * model.layers * model.heads)
            cells = max((source + 1) * width, target * len(self.batcher.targets) // 4)
            rows = min(max(room * BATCH_CELLS // cells, 1), 128)
            steps = max(max(self._own_cap(examples[p]), sizes[p][1]) for p in order[-rows:])
            results = steps * (len(self.batcher.targets) + 2 * source * model.layers * model.heads)
            results += 3 * (source + steps) * model.cache_width  # a step copies it twice
            rows = min(max(room * RESULT_CELLS // (results * beam), 1), rows)
            order, places = order[:-rows], order[-rows:]
            yield places, self.batcher([examples[place] for place in places], device)

    @torch.no_grad()
    def decode(
        self,
        batch: Batch,
        rows: Sequence[tuple[Example, Steering]],
        caps: Sequence[int] | None = None,
        at_least: int = 1,
        beam: int = 1,
        teacher: bool = False,
    ) -> Decoding:
        """Decode until each row stops or meets its cap; with no caps, as long as the targets."""
        model, device = self.model, batch.target.device
        steps = max(*caps, at_least) if caps else batch.target.size(1)
        given = self.given(batch, rows, steps)
        if caps and beam > 1:
            limits = torch.tensor(caps, device=device)
            return beam_search(model, batch.source, beam, limits, given, at_least)
        fewest = at_least if caps and self.batcher.stop_token else None
        return model(batch.source, steps, batch.target if teacher else None, given, fewest)

    def given(
        self, batch: Batch, rows: Sequence[tuple[Example, Steering]], steps: int
    ) -> Tensor | None:
        """The attention that each row's steering gives, as a model takes it."""
        links = [self.links(*row) for row in rows]
        blocks = [list(steering.block) for _, steering in rows]
        if not (any(links) or any(blocks)):
            return None
        last = max(chain(*blocks, *chain(*links)), default=0)
        wanted = attention_rows(links, steps, max(batch.source.tokens.size(1), last + 1))
        heads = (steering.heads for _, steering in rows)
        given = torch.stack(list(map(self.model.to_heads, wanted.to(batch.target.device), heads)))
        for row, block in zip(given, blocks, strict=True):
            row[..., block] = row[..., block].where(row[..., block] > 0, BLOCKED)
        return given

    def written(
        self, examples: Sequence[Example], decoding: Decoding | Beam
    ) -> Iterator[tuple[list[str], int | None]]:
        """Each row's tokens, as if told not to stop, and the first step at which it would."""
        stops = (decoding.stops & self.batcher.stop_token).tolist()
        for example, numbers, stopping in zip(
            examples, decoding.tokens.tolist(), stops, strict=True
        ):
            stop = stopping.index(True) if True in stopping else None
            yield self.batcher.written(example, numbers), stop

    def outputs(
        self, examples: Sequence[Example], decoding: Decoding | Beam, caps: Sequence[int]
    ) -> Iterator[tuple[list[str], Ending]]:
        """What each row wrote within its cap."""
        written = self.written(examples, decoding)
        for example, (tokens, stop), cap in zip(examples, written, caps, strict=True):
            if stop is not None and stop < cap:
                yield tokens[:stop], "stopped"
            else:
                told = not self.batcher.stop_token and cap == len(example.target)
                yield tokens[:cap][: self.max_length], "length-given" if told else "capped"

    def as_output(self, example: Example, text: str) -> Tokens:
        """A text in the tokens that the model would be trained to write for it."""
        if not isinstance(text, str):
            raise InputError(f"The target must be text, not {text!r:.60}.")
        tokenizer, can_copy = self.task.tokenizer, self.batcher.can_copy
        output = tokenizer.supplied(text, example.source)
        for token in output:
            copied = can_copy and can_copy(token) and token in example.source
            if token not in self.batcher.targets and not copied:
                raise InputError(f"'{token}' is not a token that this model can write.")
        if not (output or self.ends_with_stop):
            raise InputError("No stop token follows this model's output, so that cannot be empty.")
        return output

    def trace(
        self, example: Example, steering: Steering, beam: int = 1, target: str | None = None
    ) -> Trace:
        """Of the model's own output, or of the text `target`, which is then fed to it."""
        if target is None:
            self.check(example, steering)
            return self._own_trace(example, steering, self.steps(example, steering), beam)
        output = self.as_output(example, target)
        if self.max_length and len(output) > self.max_length:
            raise InputError(f"The target is longer than the greatest length, {self.max_length}.")
        self.check(example._replace(target=output), steering)
        ending: Ending = "stopped" if self.ends_with_stop else "length-given"
        return traced(self, example, steering, list(output), ending)

    def glimpse(self, example: Example) -> Trace:
        """A model that has not learned to stop shows it within a few steps past the target."""
        cap = len(example.target) + (3 if self.batcher.stop_token else 0)
        return replace(self._own_trace(example, Steering(), cap, beam=1), self_attention={})

    def _own_cap(self, example: Example) -> int:
        read = len(example.source)
        if self.max_length:
            steps = self.max_length + self.batcher.stop_token
            return min(self.model.most_steps(steps, read, asked=True), steps)
        usual = 10 + round(2 * self.length_ratio * read)
        return min(self.model.most_steps(usual, read, asked=False), MOST_STEPS)

    def _own_trace(self, example: Example, steering: Steering, cap: int, beam: int) -> Trace:
        _, batch = next(self.batches([example], beam))
        decoding = self.decode(batch, [(example, steering)], [cap], beam=beam)
        ((output, ending),) = self.outputs([example], decoding, [cap])
        return traced(self, example, steering, output, ending, decoding)

    def check(self, example: Example, steering: Steering) -> None:
        model = self.model
        if steering.under(model.settings.supervision).needs_guidance and not example.guidance:
            raise InputError("This input has no guidance for the oracle to follow.")
        read, steps = len(example.source), max(self._own_cap(example), len(example.target) + 1)
        model.check_lengths(read, self.max_length or len(example.target))

        def last(step: int) -> int:
            return read + step - 1 if model.reads_output else read

        for step, position in steering.edits:
            whole = isinstance(step, Integral) and isinstance(position, Integral)
            if not (whole and 0 <= step < steps and 0 <= position <= last(step)):
                raise InputError(
                    f"Step {step!r} cannot look at position {position!r}: this input has steps 0 "
                    f"to {steps - 1} and positions 0 to {last(step if whole else 0)}."
                )
        if steering.block and not model.can_block:
            raise InputError("Only a pretrained model can have positions blocked.")
        if not set(steering.block) <= set(range(last(steps - 1) + 1)):
            raise InputError(f"Only positions from 0 to {last(steps - 1)} can be blocked.")
        if set(steering.block) >= set(range(last(0) + 1)):
            raise InputError("Blocking all of the input would leave nothing to look at.")
        for layer, head in steering.heads:
            if layer not in range(model.layers) or head not in range(model.heads):
                raise InputError(
                    f"There is no head {head} in layer {layer}: this model has layers 0 to "
                    f"{model.layers - 1} and heads 0 to {model.heads - 1}."
                )
