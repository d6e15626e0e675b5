"""A model with what it needs to decode examples, with attention perhaps given from outside."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral

import torch

from agmodel.data.batches import Batch, Batcher, attention_rows
from agmodel.data.example import Example
from agmodel.data.vocabulary import MARKER, RESERVED
from agmodel.errors import InputError
from agmodel.inference.beam import beam_search
from agmodel.links import END, STOP, Links
from agmodel.models.base import Decoding, Model
from agmodel.steering import Steering
from agmodel.tasks.base import Task
from agmodel.trace import Trace

CANDIDATES = 5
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

    def cap(self, example: Example, steering: Steering) -> int:
        """The most steps to decode: never fewer than have their attention given."""
        return max(self._own_cap(example), len(self.links(example, steering)))

    def links(self, example: Example, steering: Steering) -> Links:
        steering = steering.under(self.model.settings.supervision)
        return steering.links(example.guidance, len(example.source) + 1, self._own_cap(example))

    def batches(
        self, examples: Sequence[Example], beam: int = 1
    ) -> Iterator[tuple[list[int], Batch]]:
        """Batches of rows of like length, each with its rows' places in `examples`."""
        if not isinstance(beam, Integral) or not 1 <= beam <= WIDEST_BEAM:
            raise InputError(f"The beam must be a whole number from 1 to {WIDEST_BEAM}.")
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
    ) -> torch.Tensor | None:
        """The attention that each row's steering gives, as a model takes it."""
        links = [self.links(*row) for row in rows]
        if not any(links):
            return None
        wanted = attention_rows(links, steps, batch.source.tokens.size(1)).to(batch.target.device)
        heads = (steering.heads for _, steering in rows)
        return torch.stack(list(map(self.model.to_heads, wanted, heads)))

    def written(
        self, examples: Sequence[Example], decoding: Decoding
    ) -> Iterator[tuple[list[str], int | None]]:
        """Each row's tokens, as if told not to stop, and the first step at which it would."""
        stops = (decoding.stops & self.batcher.stop_token).tolist()
        for example, numbers, stopping in zip(
            examples, decoding.tokens.tolist(), stops, strict=True
        ):
            stop = stopping.index(True) if True in stopping else None
            yield self.batcher.written(example, numbers), stop

    def trace(self, example: Example, steering: Steering, beam: int = 1) -> Trace:
        self._check(example, steering)
        return self._trace(example, steering, self.cap(example, steering), beam)

    def glimpse(self, example: Example) -> Trace:
        """A model that has not learned to stop shows it within a few steps past the target."""
        return self._trace(example, Steering(), len(example.target) + 3, beam=1)

    def _own_cap(self, example: Example) -> int:
        usual = 10 + round(2 * self.length_ratio * len(example.source))
        return min(self.model.most_steps(usual), MOST_STEPS)

    def _trace(self, example: Example, steering: Steering, cap: int, beam: int) -> Trace:
        told = not self.batcher.stop_token and bool(example.target)
        _, batch = next(self.batches([example], beam))
        caps = [len(example.target) if told else cap]
        decoding = self.decode(batch, [(example, steering)], caps, beam=beam)
        ((tokens, stop),) = self.written([example], decoding)
        output, steps = tokens[:stop], len(tokens) if stop is None else stop + 1
        by_head = decoding.attention[0, :steps]
        attention = self.model.over_heads(by_head, steering.heads).tolist()
        several = self.model.layers * self.model.heads > 1
        unseen = [token for token in example.source if token not in self.batcher.sources]
        return Trace(
            source=[*example.source, END],
            output=output,
            attention=attention,
            ending="length-given" if told else "capped" if stop is None else "stopped",
            answer=self.task.answer(example, output) if example.target else None,
            guidance=example.guidance,
            forced=[step for step, row in enumerate(self.links(example, steering)[:steps]) if row],
            candidates=self._candidates(example, decoding.logits[0, :steps]),
            text=self.task.tokenizer.join(output),
            heads=by_head.permute(1, 2, 0, 3).tolist() if several else [],
            inferred=self.task.is_inferred(example),
            notes=[self._unseen_note(token) for token in dict.fromkeys(unseen)],
        )

    def _unseen_note(self, token: str) -> str:
        if self.task.tokenizer.subwords:
            return f"The model has no subword for '{token}', so it reads that as unknown."
        copied = self.batcher.can_copy and self.batcher.can_copy(token)
        return f"Training never saw '{token}'" + (", which can only be copied." if copied else ".")

    def _candidates(self, example: Example, logits: torch.Tensor) -> list[list[tuple[str, float]]]:
        known, stop = len(self.batcher.targets), [MARKER] if self.batcher.stop_token else []
        copies = self.batcher([example], torch.device("cpu")).source.copies[0].tolist()
        columns = [*range(RESERVED, known), *sorted({n for n in copies if n >= known})]
        names = self.batcher.written(example, columns) + [STOP] * len(stop)
        chances, indices = logits[:, columns + stop].softmax(-1).topk(min(CANDIDATES, len(names)))
        rows = zip(indices.tolist(), chances.tolist(), strict=True)
        return [[(names[i], chance) for i, chance in zip(*row, strict=True)] for row in rows]

    def _check(self, example: Example, steering: Steering) -> None:
        model = self.model
        if steering.under(model.settings.supervision).needs_guidance and not example.guidance:
            raise InputError("This input has no guidance for the oracle to follow.")
        steps = max(self._own_cap(example), len(example.target) + 1)
        for step, position in steering.edits:
            whole = isinstance(step, Integral) and isinstance(position, Integral)
            if not (whole and 0 <= step < steps and 0 <= position <= len(example.source)):
                raise InputError(
                    f"Step {step!r} cannot look at position {position!r}: this input has steps 0 "
                    f"to {steps - 1} and positions 0 to {len(example.source)}."
                )
        for layer, head in steering.heads:
            if layer not in range(model.layers) or head not in range(model.heads):
                raise InputError(
                    f"There is no head {head} in layer {layer}: this model has layers 0 to "
                    f"{model.layers - 1} and heads 0 to {model.heads - 1}."
                )
