"""Decoding many inputs for their outputs alone, whether or not their answers are known."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch

from agmodel.arguments import check_count
from agmodel.data.example import Example
from agmodel.data.vocabulary import PAD
from agmodel.inference.beam import search
from agmodel.inference.predictor import WIDEST_BEAM, Predictor
from agmodel.links import Links
from agmodel.models.base import best_token
from agmodel.progress import Progress, no_progress
from agmodel.steering import Steering
from agmodel.trace import Ending

Outputs = list[tuple[list[str], Ending]]


class Prediction(NamedTuple):
    output: list[str]
    looked: Links  # for each output token, the position with the largest weight
    ending: Ending
    log_probability: float = torch.nan  # known only among the n best


class _Candidate(NamedTuple):
    """An output from a beam, which is yet to be scored."""

    place: int  # of its input among the examples
    row: Example  # that input, with the output as its target
    ending: Ending


def predictions(
    predictor: Predictor,
    examples: Sequence[Example],
    steering: Steering,
    beam: int,
    progress: Progress,
) -> list[Prediction]:
    """Return the model's output for each example."""
    found: dict[int, Prediction] = {}
    for places, batch in predictor.batches(examples, beam):
        rows = [examples[place] for place in places]
        caps = [predictor.steps(row, steering) for row in rows]
        decoding = predictor.decode(batch, [(row, steering) for row in rows], caps, beam=beam)
        looks = predictor.model.over_heads(decoding.attention).argmax(-1).tolist()
        outputs = predictor.outputs(rows, decoding, caps)
        for place, looked, (output, ending) in zip(places, looks, outputs, strict=True):
            found[place] = Prediction(output, _as_links(looked[: len(output)]), ending)
        progress(len(found), len(examples))
    return [found[place] for place in range(len(examples))]


def best_outputs(
    predictor: Predictor,
    examples: Sequence[Example],
    steering: Steering,
    count: int,
    beam: int = 1,
    progress: Progress = no_progress,
) -> list[list[Prediction]]:
    """Return each input's likeliest texts, best first, each scored as if it had been supplied."""
    check_count(count, "The number of best outputs", WIDEST_BEAM)
    check_count(beam, "The beam", WIDEST_BEAM)
    # Subwords spell one text in several ways, and each way takes a place in the beam.
    width = min(2 * count - 1, WIDEST_BEAM) if predictor.task.tokenizer.subwords else count
    found: dict[int, list[Prediction]] = {}
    for beams in _beams(predictor, examples, steering, max(width, beam)):
        candidates = []
        for place, outputs in beams.items():
            candidates += _distinct_texts(predictor, place, examples[place], outputs)
            found[place] = []
        for place, prediction in _scored_candidates(predictor, candidates, steering):
            found[place].append(prediction)
        progress(len(found), len(examples))
    return [_best_first(found[place], count) for place in range(len(examples))]


def in_beam(predictor: Predictor, examples: Sequence[Example], width: int) -> list[bool]:
    """Return for each example whether a right output is among those that a beam ends with."""
    answer = predictor.task.answer
    found = {}
    for beams in _beams(predictor, examples, Steering(), width):
        for place, outputs in beams.items():
            found[place] = any(output == answer(examples[place], output) for output, _ in outputs)
    return [found[place] for place in range(len(examples))]


@torch.no_grad()
def _beams(
    predictor: Predictor, examples: Sequence[Example], steering: Steering, width: int
) -> Iterator[dict[int, Outputs]]:
    """Yield for each batch the outputs that each row's beam ends with, by the row's place."""
    for places, batch in predictor.batches(examples, width):
        rows = [examples[place] for place in places]
        # An output leaves a step for its stop.
        caps = [max(predictor.steps(r, steering) - predictor.batcher.stop_token, 1) for r in rows]
        given = predictor.given_attention(batch, [(row, steering) for row in rows], max(caps))
        limits = torch.tensor(caps, device=batch.target.device)
        beam = search(
            predictor.model,
            batch.source,
            width,
            limits,
            given,
            wait_for=width,
            progress=predictor.on_search_step,
        )

        owners = [index // width for index in range(len(rows) * width)]
        owning_rows = [rows[owner] for owner in owners]
        outputs = predictor.outputs(owning_rows, beam, [caps[owner] for owner in owners])
        are_filled = beam.scores.isfinite().tolist()
        by_place: dict[int, Outputs] = {place: [] for place in places}
        for owner, output, is_filled in zip(owners, outputs, are_filled, strict=True):
            if is_filled:
                by_place[places[owner]].append(output)
        yield by_place


def _distinct_texts(
    predictor: Predictor, place: int, example: Example, outputs: Outputs
) -> list[_Candidate]:
    """Return one candidate for each text, with the ending of its likeliest spelling."""
    endings = {predictor.canonical(example, output): ending for output, ending in outputs[::-1]}
    return [
        _Candidate(place, example._replace(target=output), ending)
        for output, ending in endings.items()
    ]


def _scored_candidates(
    predictor: Predictor, candidates: Sequence[_Candidate], steering: Steering
) -> Iterator[tuple[int, Prediction]]:
    """Feed each candidate to the model, and yield its input's place and its scored prediction."""
    model = predictor.model
    for indices, batch in predictor.batches([candidate.row for candidate in candidates]):
        batched = [candidates[index] for index in indices]
        fed = predictor.decode(batch, [(each.row, steering) for each in batched], teacher=True)
        scored_tokens = batch.target.clone()
        for numbers, (_, row, ending) in zip(scored_tokens, batched, strict=True):
            if not predictor.ends_with_stop and ending != "stopped":
                numbers[len(row.target) :] = PAD
        scores = model.log_probability(batch.source, fed.logits, scored_tokens).tolist()
        looks = model.over_heads(fed.attention).argmax(-1).tolist()
        _, would_stop = best_token(fed.logits)
        for index, (place, row, ending) in enumerate(batched):
            length = len(row.target)
            if predictor.ends_with_stop and would_stop[index, length]:
                ending = "stopped"  # just at the cap, so it was not cut off
            looked = _as_links(looks[index][:length])
            yield place, Prediction(list(row.target), looked, ending, scores[index])


def _best_first(scored: list[Prediction], count: int) -> list[Prediction]:
    return sorted(scored, key=lambda prediction: -prediction.log_probability)[:count]


def _as_links(positions: list[int]) -> Links:
    return tuple((position,) for position in positions)
