"""A model with what it needs to decode examples, with attention perhaps given from outside."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from numbers import Integral
from typing import ClassVar, Self

import torch
from torch import Tensor

from agmodel.arguments import check_count
from agmodel.data.batches import Batch, Batcher, attention_rows
from agmodel.data.example import Example, Tokens
from agmodel.errors import InputError
from agmodel.inference.beam import Beam, beam_search
from agmodel.links import Links, without_gaps
from agmodel.models.base import Decoding, Model
from agmodel.progress import Progress
from agmodel.steering import Steering
from agmodel.tasks.base import Task
from agmodel.trace import Ending, Trace

MOST_STEPS = 4000
SPARE_STEPS = 10  # beyond the length that an output is expected to have
WIDEST_BEAM = 100
LARGEST_BATCH = 128
BATCH_CELLS = 2**21  # in a batch's widest tensor, roughly; this bounds its memory
RESULT_CELLS = 2**25  # in its logits, attention and cache, should no row ever stop


@dataclass(frozen=True)
class Predictor:
    """Turns examples into batches, decodes them under a steering, and reads the outputs back."""

    model: Model
    batcher: Batcher
    task: Task
    length_ratio: float  # the largest ratio of target to source length in training
    max_length: int | None = None  # in tokens, in place of the cap that this ratio gives
    on_search_step: Progress | None = None  # in a search for the n best

    # How many steps to take.

    def limited(self, max_length: int | None) -> Self:
        """Return a predictor that writes at most this many tokens."""
        if max_length is not None:
            check_count(max_length, "The greatest length", MOST_STEPS - 1)
        return replace(self, max_length=max_length)

    def cap(self, example: Example, steering: Steering) -> int:
        """Return the most steps to decode.

        The cap leaves room for a known answer, and for every step whose attention is given. Only
        `max_length` can make it shorter than those.
        """
        limit = self._step_limit(example)
        if self.max_length:
            return limit
        steered_steps = len(self.links(example, steering))
        return max(limit, self._steps_for_answer(example), steered_steps)

    def steps(self, example: Example, steering: Steering) -> int:
        """Return the cap or, for a model without a stop token, the length that it is told."""
        if self.batcher.stop_token or not example.target:
            return self.cap(example, steering)
        told = len(example.target)
        return min(told, self.max_length or told)

    def _step_limit(self, example: Example) -> int:
        """Return the steps that the user allows, or else those that the input's length suggests."""
        read = len(example.source)
        if self.max_length:
            steps = self.max_length + self.batcher.stop_token
            return min(self.model.most_steps(steps, read, asked=True), steps)
        expected = round(2 * self.length_ratio * read)
        return min(self.model.most_steps(expected + SPARE_STEPS, read, asked=False), MOST_STEPS)

    def _steps_for_answer(self, example: Example) -> int:
        """Return the steps in which the model could write the known answer and stop."""
        if not example.target:
            return 0
        needed = min(len(example.target) + 1, self.model.positions)
        if not self.task.tokenizer.subwords:
            return needed
        # The model may spell the same text in more subwords.
        generous = self.model.most_steps(needed + SPARE_STEPS, len(example.source), asked=True)
        return max(needed, generous)

    def _steerable_steps(self, example: Example) -> int:
        """Return how many steps can be given their attention."""
        return max(self._step_limit(example), len(example.target) + 1)

    # Steering.

    def check(self, example: Example, steering: Steering) -> None:
        """Raise an InputError if the steering does not fit this example and this model."""
        if steering.under(self.model.settings.supervision).needs_guidance and not example.guidance:
            raise InputError("This input has no guidance for the oracle to follow.")
        self._check_edits(example, steering)
        if steering.block and not self.can_block:
            raise InputError("Only a model from Hugging Face can have positions blocked.")
        layers, heads = self.model.layers, self.model.heads
        for layer, head in steering.heads:
            if layer not in range(layers) or head not in range(heads):
                raise InputError(
                    f"There is no head {head} in layer {layer}: this model has layers 0 to "
                    f"{layers - 1} and heads 0 to {heads - 1}."
                )

    def _check_edits(self, example: Example, steering: Steering) -> None:
        """Refuse an edit of a step or a position that this input does not have."""
        steps = self._steerable_steps(example)
        for step, position in steering.edits:
            are_whole = isinstance(step, Integral) and isinstance(position, Integral)
            positions = self.visible_positions(example, step if are_whole else 0)
            if not (are_whole and 0 <= step < steps and 0 <= position < positions):
                raise InputError(
                    f"Step {step!r} cannot look at position {position!r}: this input has steps 0 "
                    f"to {steps - 1} and positions 0 to {positions - 1}."
                )

    def links(self, example: Example, steering: Steering) -> Links:
        """Return the positions at which the steering makes each step look."""
        steering = steering.under(self.model.settings.supervision)
        steps = self._steerable_steps(example)
        # Uniform attention covers all that any step can see. Guidance lies in the input alone.
        step = steps - 1 if steering.control == "uniform" else 0
        guidance = example.guidance
        if guidance and self.model.settings.kind.needs_guidance:  # as it was trained
            guidance = without_gaps(guidance)
        return steering.links(guidance, self.visible_positions(example, step), steps)

    def given_attention(
        self, batch: Batch, rows: Sequence[tuple[Example, Steering]], steps: int
    ) -> Tensor | None:
        """Return the attention [batch, step, layer, head, source] that the rows' steerings give.

        It is all zero where a head stays free, and None if nothing is steered.
        """
        links = [self.links(example, steering) for example, steering in rows]
        if not any(links):
            return None
        last_position = max(chain(*chain(*links)), default=0)
        positions = max(batch.source.tokens.size(1), last_position + 1)
        attention = attention_rows(links, steps, positions).to(batch.target.device)
        heads = [steering.heads for _, steering in rows]
        return torch.stack(list(map(self.model.to_heads, attention, heads)))

    # Decoding.

    def batches(
        self, examples: Sequence[Example], beam: int = 1
    ) -> Iterator[tuple[list[int], Batch]]:
        """Yield batches of rows of like length, each with its rows' places in `examples`."""
        check_count(beam, "The beam", WIDEST_BEAM)
        sizes = [(len(example.source), len(example.target)) for example in examples]
        waiting = sorted(range(len(examples)), key=sizes.__getitem__)
        device = next(self.model.parameters()).device
        while waiting:
            longest_first = [examples[place] for place in reversed(waiting[-LARGEST_BATCH:])]
            count = self._batch_size(longest_first, beam)
            waiting, places = waiting[:-count], waiting[-count:]
            yield places, self.batcher([examples[place] for place in places], device)

    def _batch_size(self, longest_first: Sequence[Example], beam: int) -> int:
        """Return how many of these rows fit in memory together."""
        model = self.model
        source = len(longest_first[0].source)
        target = len(longest_first[0].target)
        vocabulary = len(self.batcher.targets)
        heads = model.layers * model.heads
        # Most of a large model's step goes into reading its weights, so rows should share it.
        room = 4 if model.settings.kind.large else 1

        width = max(model.width * beam, target * heads)
        widest_tensor = max((source + 1) * width, target * vocabulary // 4)
        rows = longest_first[: max(room * BATCH_CELLS // widest_tensor, 1)]

        steps = max(max(self._step_limit(row), len(row.target)) for row in rows)
        results = steps * (vocabulary + 2 * source * heads)
        results += 3 * (source + steps) * model.cache_width  # a step copies it twice
        return min(max(room * RESULT_CELLS // (results * beam), 1), len(rows))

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
        """Decode a batch, whose `rows` are its examples with their steerings.

        Decoding ends when all rows have stopped, or at the largest of the `caps`, but takes
        `at_least` steps. With no caps it takes as many steps as the targets have. `teacher` feeds
        those targets.
        """
        steps = max(*caps, at_least) if caps else batch.target.size(1)
        given = self.given_attention(batch, rows, steps)
        if caps and beam > 1:
            limits = torch.tensor(caps, device=batch.target.device)
            return beam_search(self.model, batch.source, beam, limits, given, at_least)
        fed = batch.target if teacher else None
        fewest_steps = at_least if caps and self.batcher.stop_token else None
        return self.model(batch.source, steps, fed, given, fewest_steps)

    # Outputs.

    def written(
        self, examples: Sequence[Example], decoding: Decoding | Beam
    ) -> Iterator[tuple[list[str], int | None]]:
        """Yield each row's tokens, as if told not to stop, and the first step at which it would."""
        all_numbers = decoding.tokens.tolist()
        all_stops = (decoding.stops & self.batcher.stop_token).tolist()
        for example, numbers, stops in zip(examples, all_numbers, all_stops, strict=True):
            first_stop = stops.index(True) if True in stops else None
            yield self.batcher.written(example, numbers), first_stop

    def outputs(
        self, examples: Sequence[Example], decoding: Decoding | Beam, caps: Sequence[int]
    ) -> Iterator[tuple[list[str], Ending]]:
        """Yield what each row wrote within its cap, and how that ended."""
        written = self.written(examples, decoding)
        for example, (tokens, stop), cap in zip(examples, written, caps, strict=True):
            if stop is not None and stop < cap:
                yield tokens[:stop], "stopped"
            else:
                was_told = not self.batcher.stop_token and cap == len(example.target)
                yield tokens[:cap][: self.max_length], "length-given" if was_told else "capped"

    def as_output(self, example: Example, text: str) -> Tokens:
        """Return a text in the tokens that the model would be trained to write for it."""
        if not isinstance(text, str):
            raise InputError(f"The target must be text, not {text!r:.60}.")
        can_copy = self.batcher.can_copy
        output = self.task.tokenizer.supplied(text, example.source)
        for token in output:
            is_copied = can_copy and can_copy(token) and token in example.source
            if token not in self.batcher.targets and not is_copied:
                raise InputError(f"'{token}' is not a token that this model can write.")
        if not (output or self.ends_with_stop):
            raise InputError("No stop token follows this model's output, so that cannot be empty.")
        return output

    # What the predictor of a kind of model may define anew.

    can_block: ClassVar[bool] = False  # whether `given_attention` follows a steering's block

    @property
    def ends_with_stop(self) -> bool:
        """Whether a stop token follows an output that is supplied."""
        return self.batcher.stop_token

    def visible_positions(self, example: Example, step: int) -> int:
        """Return how many positions a step can look at: the source and its end marker."""
        return len(example.source) + 1

    def canonical(self, example: Example, output: list[str]) -> Tokens:
        """Return an output in the tokens that its text would get, if the model can write those."""
        with suppress(InputError):
            tokens = self.as_output(example, self.task.tokenizer.join(output))
            if len(tokens) < self.model.positions:
                return tokens
        return tuple(output)

    def for_ranking(self) -> Self:
        """Return the predictor on whose own output heads are ranked."""
        return self

    def finish_trace(self, trace: Trace, steering: Steering) -> Trace:
        """Return the trace with whatever this kind of model adds to it."""
        return trace
