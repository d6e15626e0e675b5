"""Decoding many inputs for their outputs alone, whether or not their answers are known."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from agmodel.data.example import Example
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
