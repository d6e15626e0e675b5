"""Judging decodings, one by one and as a split."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from statistics import fmean
from typing import NamedTuple

import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor

from agmodel.data.batches import Batch
from agmodel.data.example import Example
from agmodel.data.vocabulary import PAD
from agmodel.inference.predictor import Predictor
from agmodel.models.base import Decoding
from agmodel.models.losses import guidance_loss, task_loss
from agmodel.steering import Steering
from agmodel.trace import first_difference

Scores = dict[str, float | None]


class Outcome(NamedTuple):
    """How one example went. Unlike a Trace it holds no weights, so a whole split is light."""

    example: Example
    output: list[str]  # cut one token past the answer's length
    answer: list[str]
    length_given: bool  # right when told how many tokens to write
    looked: list[int]
    # These are known only if it was decoded to its end.
    whole: Sequence[str] = ()  # the output, uncut
    distance: int = 0  # in edits, from that to the answer
    capped: bool = False  # it never stopped

    @property
    def correct(self) -> bool:
        return self.output == self.answer

    @property
    def mark(self) -> tuple[bool, int, bool]:
        """What a run keeps of it."""
        return self.correct, self.distance, self.capped

    @property
    def first_error(self) -> int | None:
        return first_difference(self.output, self.answer)

    @property
    def attention_marks(self) -> list[bool]:
        steps = zip(self.looked, self.example.guidance or (), strict=False)
        return [position in links for position, links in steps if links]


def outcomes(
    predictor: Predictor,
    examples: Sequence[Example],
    steering: Steering | Sequence[Steering],
    beam: int = 1,
    whole: bool = False,
) -> list[Outcome]:
    """Decode each example, under one steering or each under its own."""
    steerings = [steering] * len(examples) if isinstance(steering, Steering) else steering
    # No later step can change what greedy decoding has written, so it may end with the answer.
    # But the same text may take more subwords than the answer does, or a space more.
    batcher, subwords = predictor.batcher, predictor.task.tokenizer.subwords
    spaced = " " in batcher.targets or any(" " in row.source for row in examples)
    to_the_end = batcher.stop_token and (beam > 1 or whole or subwords or spaced)
    found: dict[int, Outcome] = {}
    for places, batch in predictor.batches(examples, beam):
        rows = [(examples[place], steerings[place]) for place in places]
        caps = [predictor.cap(*row) if to_the_end else len(row[0].target) for row in rows]
        decoding = predictor.decode(batch, rows, caps, batch.target.size(1), beam)
        found.update(zip(places, _judge(predictor, rows, decoding, whole), strict=True))
    return [found[place] for place in range(len(examples))]


def accuracies(judged: Sequence[Outcome], stop_token: bool) -> Scores:
    return {
        "sequence_accuracy": _mean(o.correct if stop_token else o.length_given for o in judged),
        "length_given_accuracy": _mean(o.length_given for o in judged),
        "final_accuracy": _mean(o.output[-1:] == o.answer[-1:] for o in judged),
        "token_accuracy": _mean(
            o.output[step : step + 1] == [token]
            for o in judged
            for step, token in enumerate(o.answer)
        ),
        "attention_accuracy": _mean(mark for o in judged for mark in o.attention_marks),
    }


def score(
    predictor: Predictor, examples: Sequence[Example], steering: Steering, beam: int = 1
) -> Scores:
    return accuracies(outcomes(predictor, examples, steering, beam), predictor.batcher.stop_token)


def score_with_losses(predictor: Predictor, examples: Sequence[Example]) -> Scores:
    """Every metric and both losses. For the losses, the target is fed if training ever feeds it."""
    judged: list[Outcome] = []
    totals, forced = torch.zeros(4, dtype=torch.double), predictor.model.settings.teacher_forcing
    astray: list[Example] = []
    for places, batch in predictor.batches(examples):
        rows = [(examples[place], Steering()) for place in places]
        decoding = predictor.decode(batch, rows)
        judged += _judge(predictor, rows, decoding)
        # A row that wrote its target has been fed it, and need not be decoded again.
        differs = (decoding.tokens != batch.target)[:, :-1] & (batch.target[:, 1:] != PAD)
        again = differs.any(1) & bool(forced)
        astray += (examples[place] for place in compress(places, again.tolist()))
        totals += _summed_losses(predictor, batch, decoding, ~again)
    for places, batch in predictor.batches(astray):
        rows = [(astray[place], Steering()) for place in places]
        totals += _summed_losses(predictor, batch, predictor.decode(batch, rows, teacher=True))
    task, steps, guidance, guided = totals.tolist()
    losses = {"task_loss": task / steps, "guidance_loss": guidance / guided if guided else None}
    return losses | accuracies(judged, predictor.batcher.stop_token)


def _summed_losses(
    predictor: Predictor, batch: Batch, decoding: Decoding, rows: Tensor | slice = slice(None)
) -> Tensor:
    """The task loss and the guidance loss, each followed by the steps that it is summed over."""
    target, guidance = batch.target[rows], batch.guidance[rows]
    steps, linked = (target != PAD).sum(), guidance.sum()
    task = task_loss(decoding.logits[rows], target) * steps if steps else steps
    looks = predictor.model.over_heads(decoding.log_attention)[rows]
    return torch.stack([task, steps, guidance_loss(looks, guidance) * linked, linked]).cpu()


def _judge(
    predictor: Predictor,
    rows: Sequence[tuple[Example, Steering]],
    decoding: Decoding,
    whole: bool = False,
) -> Iterator[Outcome]:
    task, stop_token = predictor.task, predictor.batcher.stop_token
    written = predictor.written([example for example, _ in rows], decoding)
    looks = predictor.model.over_heads(decoding.attention).argmax(-1).tolist()
    for (example, steering), (tokens, stop), looked in zip(rows, written, looks, strict=True):
        length, cap = len(example.target), predictor.cap(example, steering)
        steps, stopped = length + stop_token, stop is not None and stop < cap
        output = tokens[:stop] if stopped else tokens[: max(cap, steps) if stop_token else steps]
        answer = task.answer(example, tokens[:length])
        if stopped and (task.tokenizer.subwords or " " in output):
            answer = task.answer(example, output)
            length, steps = len(answer), len(answer) + 1
        cut = Outcome(example, output[:steps], answer, tokens[:length] == answer, looked[:steps])
        if whole:
            distance = Levenshtein.distance(*map(task.tokenizer.as_read, (output, answer)))
            cut = cut._replace(whole=output, distance=distance, capped=stop_token and not stopped)
        yield cut


def _mean(marks: Iterable[bool]) -> float | None:
    values = list(marks)
    return fmean(values) if values else None
