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
    whole_looks: Sequence[int] = ()  # where each of its steps looked, and its stop
    distance: int = 0  # in edits, from that to the answer
    capped: bool = False  # it never stopped

    @property
    def correct(self) -> bool:
        return self.output == self.answer

    @property
    def row_result(self) -> tuple[bool, int, bool]:
        """What a run keeps of this outcome."""
        return self.correct, self.distance, self.capped

    @property
    def first_error(self) -> int | None:
        return first_difference(self.output, self.answer)

    @property
    def attention_hits(self) -> list[bool]:
        """For each guided step, whether the model looked at a linked position."""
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
    can_write_spaces = " " in predictor.batcher.targets or any(" " in e.source for e in examples)
    length_may_differ = predictor.task.tokenizer.subwords or can_write_spaces
    to_the_end = predictor.batcher.stop_token and (beam > 1 or whole or length_may_differ)
    found: dict[int, Outcome] = {}
    for places, batch in predictor.batches(examples, beam):
        rows = [(examples[place], steerings[place]) for place in places]
        if to_the_end:
            caps = [predictor.cap(*row) for row in rows]
        else:
            caps = [len(example.target) for example, _ in rows]
        decoding = predictor.decode(batch, rows, caps, batch.target.size(1), beam)
        found.update(zip(places, _judge(predictor, rows, decoding, whole), strict=True))
    return [found[place] for place in range(len(examples))]


def accuracies(judged: Sequence[Outcome], stop_token: bool) -> Scores:
    """Return each accuracy over the outcomes, or None for one that applies to none of them."""
    return {
        "sequence_accuracy": _mean(o.correct if stop_token else o.length_given for o in judged),
        "length_given_accuracy": _mean(o.length_given for o in judged),
        "final_accuracy": _mean(o.output[-1:] == o.answer[-1:] for o in judged),
        "token_accuracy": _mean(
            o.output[step : step + 1] == [token]
            for o in judged
            for step, token in enumerate(o.answer)
        ),
        "attention_accuracy": _mean(hit for o in judged for hit in o.attention_hits),
    }


def score(
    predictor: Predictor, examples: Sequence[Example], steering: Steering, beam: int = 1
) -> Scores:
    """Decode the examples, and return their accuracies."""
    return accuracies(outcomes(predictor, examples, steering, beam), predictor.batcher.stop_token)


def score_with_losses(predictor: Predictor, examples: Sequence[Example]) -> Scores:
    """Return every accuracy, the task loss and the guidance loss on these examples.

    Accuracies are of the model's own output. The losses are measured with the target fed to the
    model, unless it was trained without any teacher forcing.
    """
    judged: list[Outcome] = []
    totals = torch.zeros(4, dtype=torch.double)
    is_fed = bool(predictor.model.settings.teacher_forcing)
    to_feed: list[Example] = []
    for places, batch in predictor.batches(examples):
        rows = [(examples[place], Steering()) for place in places]
        decoding = predictor.decode(batch, rows)
        judged += _judge(predictor, rows, decoding)
        # A row that wrote its target has been fed it, and need not be decoded again.
        differs = (decoding.tokens != batch.target)[:, :-1] & (batch.target[:, 1:] != PAD)
        again = differs.any(1) & is_fed
        to_feed += (examples[place] for place in compress(places, again.tolist()))
        totals += _summed_losses(predictor, batch, decoding, ~again)
    for places, batch in predictor.batches(to_feed):
        rows = [(to_feed[place], Steering()) for place in places]
        totals += _summed_losses(predictor, batch, predictor.decode(batch, rows, teacher=True))
    task_sum, steps, guidance_sum, guided_steps = totals.tolist()
    losses = {
        "task_loss": task_sum / steps,
        "guidance_loss": guidance_sum / guided_steps if guided_steps else None,
    }
    return losses | accuracies(judged, predictor.batcher.stop_token)


def _summed_losses(
    predictor: Predictor, batch: Batch, decoding: Decoding, rows: Tensor | slice = slice(None)
) -> Tensor:
    """Return a tensor of four sums: task loss, steps, guidance loss and guided steps.

    `rows` [batch] is a mask of the rows to count, by default all.
    """
    target, guidance = batch.target[rows], batch.guidance[rows]
    steps = (target != PAD).sum()
    guided_steps = guidance.sum()
    task_sum = task_loss(decoding.logits[rows], target) * steps if steps else steps
    log_attention = predictor.model.over_heads(decoding.log_attention)[rows]
    guidance_sum = guidance_loss(log_attention, guidance) * guided_steps
    return torch.stack([task_sum, steps, guidance_sum, guided_steps]).cpu()


def _judge(
    predictor: Predictor,
    rows: Sequence[tuple[Example, Steering]],
    decoding: Decoding,
    whole: bool = False,
) -> Iterator[Outcome]:
    """Yield the outcome of each row of a decoded batch."""
    task, stop_token = predictor.task, predictor.batcher.stop_token
    written = predictor.written([example for example, _ in rows], decoding)
    looks = predictor.model.over_heads(decoding.attention).argmax(-1).tolist()
    for (example, steering), (tokens, stop), looked in zip(rows, written, looks, strict=True):
        length = len(example.target)
        steps = length + stop_token
        cap = predictor.cap(example, steering)
        stopped = stop is not None and stop < cap
        if stopped:
            output = tokens[:stop]
        elif stop_token:
            output = tokens[: max(cap, steps)]
        else:
            output = tokens[:steps]

        answer = task.answer(example, tokens[:length])
        if stopped and (task.tokenizer.subwords or " " in output):
            # The same text may be spelled in another number of tokens.
            answer = task.answer(example, output)
            length = len(answer)
            steps = length + 1
        length_given = tokens[:length] == answer
        outcome = Outcome(example, output[:steps], answer, length_given, looked[:steps])
        if whole:
            as_read = task.tokenizer.as_read
            distance = Levenshtein.distance(as_read(output), as_read(answer))
            capped = stop_token and not stopped
            whole_looks = looked[: len(output) + stopped]
            outcome = outcome._replace(
                whole=output, whole_looks=whole_looks, distance=distance, capped=capped
            )
        yield outcome


def _mean(hits: Iterable[bool]) -> float | None:
    values = list(hits)
    return fmean(values) if values else None
