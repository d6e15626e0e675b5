"""Greedy decoding, with attention perhaps given from outside."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import torch

from agmodel.data.batches import Batch, Batcher, attention_rows
from agmodel.data.example import Example
from agmodel.data.vocabulary import MARKER, RESERVED
from agmodel.errors import InputError
from agmodel.links import END, STOP, Links
from agmodel.models.base import Model, Unrolled, best_token, stops
from agmodel.steering import Steering
from agmodel.tasks.base import Task
from agmodel.trace import Trace

CANDIDATES = 5
MOST_STEPS = 4000
BATCH_CELLS = 2**21  # in a batch's widest tensor, roughly; this bounds its memory


class Decoded(NamedTuple):
    example: Example
    tokens: list[str]  # the best token at every step, as if told not to stop
    stop: int | None  # the first step at which the model would stop
    looked: list[int]  # the position with the largest weight at every step


@dataclass(frozen=True)
class Predictor:
    """A model with what it needs to read and judge examples."""

    model: Model
    batcher: Batcher
    task: Task
    length_ratio: float  # the largest ratio of target to source length in training

    def cap(self, example: Example) -> int:
        return min(10 + round(2 * self.length_ratio * len(example.source)), MOST_STEPS)

    def links(self, example: Example, steering: Steering) -> Links:
        return steering.links(example.guidance, len(example.source) + 1, self.cap(example))

    def batches(self, examples: Sequence[Example]) -> Iterator[tuple[list[int], Batch]]:
        """Batches of rows of like length, each with its rows' places in `examples`."""
        sizes = [(len(example.source), len(example.target)) for example in examples]
        order = sorted(range(len(examples)), key=sizes.__getitem__)
        device, hidden = next(self.model.parameters()).device, self.model.settings.hidden
        while order:
            source, target = sizes[order[-1]]
            cells = max((source + 1) * max(hidden, target), target * len(self.batcher.targets) // 4)
            rows = min(max(BATCH_CELLS // cells, 1), 128)
            order, places = order[:-rows], order[-rows:]
            yield places, self.batcher([examples[place] for place in places], device)

    @torch.no_grad()
    def unroll(
        self,
        batch: Batch,
        links: Sequence[Links],
        steps: int,
        teacher: bool = False,
        until_stop: bool = False,
    ) -> Unrolled:
        given = None
        if any(links):
            given = attention_rows(links, steps, batch.source.size(1)).to(batch.source.device)
        return self.model(batch.source, steps, batch.target if teacher else None, given, until_stop)

    def read(self, examples: Sequence[Example], unrolled: Unrolled) -> list[Decoded]:
        stopping = (stops(unrolled.logits) & self.batcher.stop_token).tolist()
        tokens = map(self.batcher.targets.decode, best_token(unrolled.logits).tolist())
        stop = (row.index(True) if True in row else None for row in stopping)
        return list(map(Decoded, examples, tokens, stop, unrolled.attention.argmax(-1).tolist()))

    def trace(self, example: Example, steering: Steering, cap: int | None = None) -> Trace:
        self._check(example, steering)
        links = self.links(example, steering)
        told = not self.batcher.stop_token and bool(example.target)
        steps = len(example.target) if told else cap or max(self.cap(example), len(links))
        _, batch = next(self.batches([example]))
        unrolled = self.unroll(batch, [links], steps, until_stop=self.batcher.stop_token)
        _, tokens, stop, _ = self.read([example], unrolled)[0]
        output = tokens[:stop]
        return Trace(
            source=[*example.source, END],
            output=output,
            attention=unrolled.attention[0].tolist(),
            ending="length-given" if told else "capped" if stop is None else "stopped",
            answer=self.task.answer(example, output) if example.target else None,
            guidance=example.guidance,
            forced=[step for step, row in enumerate(links[: len(tokens)]) if row],
            candidates=self._candidates(unrolled.logits[0]),
        )

    def _candidates(self, logits: torch.Tensor) -> list[list[tuple[str, float]]]:
        names = self.batcher.targets.tokens + [STOP] * self.batcher.stop_token
        columns = [*range(RESERVED, logits.size(1)), MARKER][: len(names)]
        chances, indices = logits[:, columns].softmax(-1).topk(min(CANDIDATES, len(names)))
        rows = zip(indices.tolist(), chances.tolist(), strict=True)
        return [[(names[i], chance) for i, chance in zip(*row, strict=True)] for row in rows]

    def _check(self, example: Example, steering: Steering) -> None:
        if steering.needs_guidance and not example.guidance:
            raise InputError("This input has no guidance for the oracle to follow.")
        steps = max(self.cap(example), len(example.target) + 1)
        for step, position in steering.edits:
            whole = isinstance(step, Integral) and isinstance(position, Integral)
            if not (whole and 0 <= step < steps and 0 <= position <= len(example.source)):
                raise InputError(
                    f"Step {step!r} cannot look at position {position!r}: this input has steps 0 "
                    f"to {steps - 1} and positions 0 to {len(example.source)}."
                )
