"""Decoding many inputs for their outputs alone, whether or not their answers are known."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch

from agmodel.data.example import Example
from agmodel.inference.beam import whole_beam
from agmodel.inference.predictor import Predictor
from agmodel.links import Links
from agmodel.steering import Steering


class Prediction(NamedTuple):
    output: list[str]
    looked: Links  # for each output token, the position with the largest weight
    capped: bool


def predictions(
    predictor: Predictor,
    examples: Sequence[Example],
    steering: Steering,
    beam: int,
    progress: Callable[[int, int], None],
) -> list[Prediction]:
    found: dict[int, Prediction] = {}
    for places, batch in predictor.batches(examples, beam):
        rows = [examples[place] for place in places]
        told = [0 if predictor.batcher.stop_token else len(row.target) for row in rows]
        caps = [n or predictor.cap(row, steering) for n, row in zip(told, rows, strict=True)]
        decoding = predictor.decode(batch, [(row, steering) for row in rows], caps, beam=beam)
        looks = predictor.model.over_heads(decoding.attention).argmax(-1).tolist()
        for index, (tokens, stop) in enumerate(predictor.written(rows, decoding)):
            end = caps[index] if stop is None else min(stop, caps[index])
            looked = tuple((position,) for position in looks[index][:end])
            capped = end == caps[index] and not told[index]
            found[places[index]] = Prediction(tokens[:end], looked, capped)
        progress(len(found), len(examples))
    return [found[place] for place in range(len(examples))]


@torch.no_grad()
def in_beam(predictor: Predictor, examples: Sequence[Example], width: int) -> list[bool]:
    """Whether a right output is among those that a beam ends with."""
    found, free = [False] * len(examples), Steering()
    stop_token = predictor.batcher.stop_token
    for places, batch in predictor.batches(examples, width):
        rows = [examples[place] for place in places]
        caps = torch.tensor([predictor.cap(r, free) if stop_token else len(r.target) for r in rows])
        given = predictor.given(batch, [(row, free) for row in rows], int(caps.max()))
        beam = whole_beam(predictor.model, batch.source, width, caps.to(batch.target.device), given)
        for index, (numbers, stops) in enumerate(
            zip(*(part.tolist() for part in beam), strict=True)
        ):
            row = rows[index // width]
            output = predictor.batcher.written(row, numbers[: len(row.target)])
            on_time = not stop_token or (True in stops and stops.index(True) == len(row.target))
            found[places[index // width]] |= on_time and output == predictor.task.answer(
                row, output
            )
    return found
