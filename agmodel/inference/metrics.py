"""Judging decodings, one by one and as a split."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from agmodel.data.example import Example
from agmodel.data.vocabulary import PAD
from agmodel.inference.decoding import Decoded, Predictor
from agmodel.links import Links
from agmodel.models.base import Unrolled
from agmodel.models.losses import guidance_loss, task_loss
from agmodel.steering import Steering
from agmodel.trace import first_difference

Scores = dict[str, float | None]


class Outcome(NamedTuple):
    """How one example went. Nothing after the answer's last step can change it."""

    example: Example
    output: list[str]  # cut one token past the answer's length
    answer: list[str]
    length_given: bool  # right when told how many tokens to write
    looked: list[int]

    @property
    def correct(self) -> bool:
        return self.output == self.answer

    @property
    def first_error(self) -> int | None:
        return first_difference(self.output, self.answer)

    @property
    def attention_marks(self) -> list[bool]:
        steps = zip(self.looked, self.example.guidance or (), strict=False)
        return [position in links for position, links in steps if links]


def outcomes(
    predictor: Predictor, examples: Sequence[Example], steering: Steering | Sequence[Steering]
) -> list[Outcome]:
    """Decode each example, under one steering or each under its own."""
    steerings = [steering] * len(examples) if isinstance(steering, Steering) else steering
    found: dict[int, Outcome] = {}
    for places, batch in predictor.batches(examples):
        rows = [examples[place] for place in places]
        links = [predictor.links(examples[place], steerings[place]) for place in places]
        unrolled = predictor.unroll(batch, links, batch.target.size(1))
        found.update(zip(places, _judge_batch(predictor, rows, links, unrolled), strict=True))
    return [found[place] for place in range(len(examples))]


def accuracies(judged: Sequence[Outcome], stop_token: bool) -> Scores:
    return {
        "sequence_accuracy": _mean(o.correct for o in judged) if stop_token else None,
        "length_given_accuracy": _mean(o.length_given for o in judged),
        "final_accuracy": _mean(o.output[-1:] == o.answer[-1:] for o in judged),
        "token_accuracy": _mean(
            o.output[step : step + 1] == [token]
            for o in judged
            for step, token in enumerate(o.answer)
        ),
        "attention_accuracy": _mean(mark for o in judged for mark in o.attention_marks),
    }


def score(predictor: Predictor, examples: Sequence[Example], steering: Steering) -> Scores:
    return accuracies(outcomes(predictor, examples, steering), predictor.batcher.stop_token)


def score_with_losses(
    predictor: Predictor, examples: Sequence[Example], steering: Steering
) -> Scores:
    """Every metric and both losses. For the losses, the target is fed if training ever feeds it."""
    judged: list[Outcome] = []
    task = guidance = steps = guided = 0.0
    for places, batch in predictor.batches(examples):
        rows = [examples[place] for place in places]
        links = [predictor.links(row, steering) for row in rows]
        unrolled = predictor.unroll(batch, links, batch.target.size(1))
        judged += _judge_batch(predictor, rows, links, unrolled)
        if predictor.model.settings.teacher_forcing:
            unrolled = predictor.unroll(batch, links, batch.target.size(1), teacher=True)
        counted, linked = (batch.target != PAD).sum().item(), batch.guidance.sum().item()
        task += task_loss(unrolled.logits, batch.target).item() * counted
        guidance += guidance_loss(unrolled.log_attention, batch.guidance).item() * linked
        steps, guided = steps + counted, guided + linked
    losses = {"task_loss": task / steps, "guidance_loss": guidance / guided if guided else None}
    return losses | accuracies(judged, predictor.batcher.stop_token)


def _judge_batch(
    predictor: Predictor, rows: list[Example], links: list[Links], unrolled: Unrolled
) -> list[Outcome]:
    pairs = zip(predictor.read(rows, unrolled), links, strict=True)
    return [_judge(predictor, decoded, len(given)) for decoded, given in pairs]


def _judge(predictor: Predictor, decoded: Decoded, given_steps: int) -> Outcome:
    example, length = decoded.example, len(decoded.example.target)
    steps = length + predictor.batcher.stop_token
    told, output = decoded.tokens[:length], decoded.tokens[:steps]
    if decoded.stop is not None and decoded.stop < max(predictor.cap(example), given_steps):
        output = output[: decoded.stop]
    answer = predictor.task.answer(example, told)
    return Outcome(example, output, answer, told == answer, decoded.looked[:steps])


def _mean(marks: Iterable[bool]) -> float | None:
    values = list(marks)
    return fmean(values) if values else None
