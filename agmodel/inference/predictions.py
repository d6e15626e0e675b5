"""Decoding many inputs for their outputs alone, whether or not their answers are known."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import torch

from agmodel.arguments import check_count
from agmodel.data.example import Example, Tokens
from agmodel.data.vocabulary import PAD
from agmodel.errors import InputError
from agmodel.inference.beam import search
from agmodel.inference.predictor import WIDEST_BEAM, Predictor
from agmodel.inference.tracing import traced
from agmodel.links import Links
from agmodel.models.base import best_token
from agmodel.steering import Steering
from agmodel.trace import Ending, Hypothesis, Trace

Progress = Callable[[int, int], None]  # done, and the total


class Prediction(NamedTuple):
    output: list[str]
    looked: Links  # for each output token, the position with the largest weight
    ending: Ending
    log_probability: float = torch.nan  # known only among the n best


def predictions(
    predictor: Predictor,
    examples: Sequence[Example],
    steering: Steering,
    beam: int,
    progress: Progress,
) -> list[Prediction]:
    found: dict[int, Prediction] = {}
    for places, batch in predictor.batches(examples, beam):
        rows = [examples[place] for place in places]
        caps = [predictor.steps(row, steering) for row in rows]
        decoding = predictor.decode(batch, [(row, steering) for row in rows], caps, beam=beam)
        looks = predictor.model.over_heads(decoding.attention).argmax(-1).tolist()
        outputs = predictor.outputs(rows, decoding, caps)
        for place, looked, (output, ending) in zip(places, looks, outputs, strict=True):
            found[place] = Prediction(output, tuple(zip(looked[: len(output)])), ending)
        progress(len(found), len(examples))
    return [found[place] for place in range(len(examples))]


def best_outputs(
    predictor: Predictor,
    examples: Sequence[Example],
    steering: Steering,
    count: int,
    beam: int = 1,
    progress: Progress = lambda done, total: None,
) -> list[list[Prediction]]:
    """Each input's likeliest texts, best first. Each is scored as a target with that text is."""
    check_count(count, "The number of best outputs", WIDEST_BEAM)
    check_count(beam, "The beam", WIDEST_BEAM)
    # Subwords spell one text in several ways, and each way takes a place in the beam.
    width = min(2 * count - 1, WIDEST_BEAM) if predictor.task.tokenizer.subwords else count
    found: dict[int, list[Prediction]] = {}
    for beams in _beams(predictor, examples, steering, max(width, beam)):
        owners, rows = [], []
        for place, outputs in beams.items():
            usual = {_as_usual(predictor, examples[place], out): end for out, end in outputs[::-1]}
            owners += [place] * len(usual)
            rows += [(examples[place]._replace(target=out), end) for out, end in usual.items()]
        scored = sorted(_fed(predictor, rows, steering), key=lambda one: -one[1].log_probability)
        found |= {p: [one for row, one in scored if owners[row] == p][:count] for p in beams}
        progress(len(found), len(examples))
    return [found[place] for place in range(len(examples))]


def trace(
    predictor: Predictor,
    example: Example,
    steering: Steering,
    beam: int = 1,
    target: str | None = None,
    n_best: int | None = None,
) -> Trace:
    """With `n_best`, it lists that many outputs, and is of the best unless it has a `target`."""
    if n_best is None:
        return predictor.trace(example, steering, beam, target)
    predictor.check(example, steering)
    (best,) = best_outputs(predictor, [example], steering, n_best, beam)
    if target is None:
        found = traced(predictor, example, steering, best[0].output, best[0].ending)
    else:
        found = predictor.trace(example, steering, target=target)
    join = predictor.task.tokenizer.join
    return replace(found, hypotheses=[Hypothesis(join(p.output), p.log_probability) for p in best])


def in_beam(predictor: Predictor, examples: Sequence[Example], width: int) -> list[bool]:
    """Whether a right output is among those that a beam ends with."""
    found = {
        place: any(out == predictor.task.answer(examples[place], out) for out, _ in outputs)
        for beams in _beams(predictor, examples, Steering(), width)
        for place, outputs in beams.items()
    }
    return [found[place] for place in range(len(examples))]


@torch.no_grad()
def _beams(
    predictor: Predictor, examples: Sequence[Example], steering: Steering, width: int
) -> Iterator[dict[int, list[tuple[list[str], Ending]]]]:
    """For each batch, all that its rows' beams end with. Outputs leave a step for their stop."""
    for places, batch in predictor.batches(examples, width):
        rows, stop = [examples[place] for place in places], predictor.batcher.stop_token
        caps = [max(predictor.steps(row, steering) - stop, 1) for row in rows]
        given = predictor.given(batch, [(row, steering) for row in rows], max(caps))
        limits = torch.tensor(caps, device=batch.target.device)
        beam = search(predictor.model, batch.source, width, limits, given, wait_for=width)
        owners = [row for row in range(len(rows)) for _ in range(width)]
        outputs = predictor.outputs([rows[n] for n in owners], beam, [caps[n] for n in owners])
        found = zip(places, beam.scores.view(-1, width).isfinite().sum(1).tolist(), strict=True)
        yield {place: [next(outputs) for _ in range(width)][:count] for place, count in found}


def _as_usual(predictor: Predictor, example: Example, output: list[str]) -> Tokens:
    """In the tokens that its text would be given, if the model can write those."""
    if predictor.model.open_ended:  # its text has lost the spaces at its ends
        return tuple(output)
    with suppress(InputError):
        usual = predictor.as_output(example, predictor.task.tokenizer.join(output))
        if len(usual) < predictor.model.positions:
            return usual
    return tuple(output)


def _fed(
    predictor: Predictor, rows: Sequence[tuple[Example, Ending]], steering: Steering
) -> Iterator[tuple[int, Prediction]]:
    """Each row's place and its target, scored. One that stops just at the cap was not cut off."""
    model = predictor.model
    for places, batch in predictor.batches([row for row, _ in rows]):
        fed = predictor.decode(batch, [(rows[p][0], steering) for p in places], teacher=True)
        target = batch.target.clone()
        for numbers, (row, ending) in zip(target, (rows[p] for p in places), strict=True):
            if model.open_ended and ending != "stopped":
                numbers[len(row.target)] = PAD
        scores = model.log_probability(batch.source, fed.logits, target).tolist()
        looks, stops = model.over_heads(fed.attention).argmax(-1), best_token(fed.logits)[1]
        for place, looked, stop, score in zip(places, looks.tolist(), stops, scores, strict=True):
            (row, ending), length = rows[place], len(rows[place][0].target)
            ending = "stopped" if predictor.ends_with_stop and stop[length] else ending
            yield place, Prediction(list(row.target), tuple(zip(looked[:length])), ending, score)
