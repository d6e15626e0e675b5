"""Decoding an input for its Trace: the output, with all its attention and probabilities."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from agmodel.data.batches import Batch
from agmodel.data.example import Example
from agmodel.data.vocabulary import MARKER, PAD
from agmodel.errors import InputError
from agmodel.inference.predictions import best_outputs
from agmodel.inference.predictor import Predictor
from agmodel.links import END, STOP
from agmodel.models.base import Decoding, Model
from agmodel.steering import Steering
from agmodel.trace import Ending, Hypothesis, Trace

CANDIDATES = 5
PREVIEW_STEPS = 3  # past the target's end, enough to show that a model has not learned to stop
MOST_SELF_ATTENTION = 2**25  # weights; they grow with the square of both lengths


def trace(
    predictor: Predictor,
    example: Example,
    steering: Steering,
    beam: int = 1,
    target: str | None = None,
    n_best: int | None = None,
) -> Trace:
    """Return the trace of the model's own output, or of the text `target`, which is fed to it.

    With `n_best` the trace also lists that many outputs, and the model's own is the best of them.
    """
    if n_best is None and target is not None:
        return _trace_supplied(predictor, example, steering, target)
    predictor.check(example, steering)
    if n_best is None:
        return _trace_own(predictor, example, steering, predictor.steps(example, steering), beam)
    (best,) = best_outputs(predictor, [example], steering, n_best, beam)
    if target is None:
        shown = _trace_output(predictor, example, steering, best[0].output, best[0].ending)
    else:
        shown = _trace_supplied(predictor, example, steering, target)
    join = predictor.task.tokenizer.join
    hypotheses = [Hypothesis(join(each.output), each.log_probability) for each in best]
    return replace(shown, hypotheses=hypotheses)


def traces(
    predictor: Predictor, examples: Sequence[Example], steering: Steering, beam: int = 1
) -> list[Trace]:
    """Return the trace of the model's own output for each example. They are decoded in batches."""
    for example in examples:
        predictor.check(example, steering)
    found: dict[int, Trace] = {}
    for places, batch in predictor.batches(examples, beam):
        rows = [examples[place] for place in places]
        caps = [predictor.steps(row, steering) for row in rows]
        decoding = predictor.decode(batch, [(row, steering) for row in rows], caps, beam=beam)
        for index, (output, ending) in enumerate(predictor.outputs(rows, decoding, caps)):
            own = _one_row(predictor.model, batch, decoding, index)
            trace = _trace_output(predictor, rows[index], steering, output, ending, own)
            found[places[index]] = trace
    return [found[place] for place in range(len(examples))]


def _one_row(model: Model, batch: Batch, decoding: Decoding, index: int) -> Decoding | None:
    """Cut one row out of a batch's decoding, without its padding.

    Return None for a model with self-attention, which has to be fed its output for that anyway.
    """
    if model.self_attends:
        return None
    row = slice(index, index + 1)
    padding = int((batch.source.tokens[index] == PAD).sum())
    positions = batch.source.tokens.size(1) - padding
    # A model that copies has one more logit for each source position.
    outputs = decoding.logits.size(-1) - (padding if model.settings.kind.copies else 0)
    return Decoding(
        decoding.logits[row, :, :outputs],
        decoding.log_attention[row, ..., :positions],
        decoding.attention[row, ..., :positions],
        decoding.tokens[row],
        decoding.stops[row],
    )


def preview(predictor: Predictor, example: Example) -> Trace:
    """Return a cheap trace for training to record, cut off just past the target's length."""
    cap = len(example.target)
    if predictor.batcher.stop_token:
        cap += PREVIEW_STEPS
    return replace(_trace_own(predictor, example, Steering(), cap, beam=1), self_attention={})


def _trace_own(
    predictor: Predictor, example: Example, steering: Steering, cap: int, beam: int
) -> Trace:
    """Return the trace of the model's own output, of at most `cap` steps."""
    _, batch = next(predictor.batches([example], beam))
    decoding = predictor.decode(batch, [(example, steering)], [cap], beam=beam)
    ((output, ending),) = predictor.outputs([example], decoding, [cap])
    return _trace_output(predictor, example, steering, output, ending, decoding)


def _trace_supplied(
    predictor: Predictor, example: Example, steering: Steering, target: str
) -> Trace:
    """Return the trace of an output that the user has typed."""
    output = predictor.as_output(example, target)
    if predictor.max_length and len(output) > predictor.max_length:
        raise InputError(f"The target is longer than the greatest length, {predictor.max_length}.")
    predictor.check(example._replace(target=output), steering)
    ending: Ending = "stopped" if predictor.ends_with_stop else "length-given"
    return _trace_output(predictor, example, steering, list(output), ending)


@torch.no_grad()
def _trace_output(
    predictor: Predictor,
    example: Example,
    steering: Steering,
    output: list[str],
    ending: Ending,
    decoding: Decoding | None = None,
) -> Trace:
    """Return the trace of an output that is already known.

    `decoding` is the one that wrote it, if there is one. The output is fed to the model if there is
    none, or if the model has self-attention to record.
    """
    model, task = predictor.model, predictor.task
    row = example._replace(target=tuple(output))
    _, batch = next(predictor.batches([row]))
    steps = len(output) + (ending == "stopped")
    notes = _notes_on_unseen_tokens(predictor, example)
    if task.generated and not example.target:
        notes.append(f"The task has no answer for this input. {task.hint}")
    if model.self_attends and not _self_attention_fits(model, row, steps):
        notes.append("At this length the self-attention is too large to keep.")
    fed = decoding
    if fed is None or model.self_attends:
        fed = _feed(predictor, batch, row, steering, steps)
    decoding = decoding or fed

    by_head = decoding.attention[0, :steps].float().cpu()  # [step, layer, head, source]
    has_several_heads = model.layers * model.heads > 1
    by_token = model.token_log_probabilities(batch.source, decoding.logits[:, :steps])[0]
    overall = model.log_probability(batch.source, fed.logits[:, :steps], batch.target[:, :steps])
    given_links = predictor.links(row, steering)[:steps]
    plain_trace = Trace(
        source=[*example.source, END],
        output=output,
        attention=model.over_heads(by_head, steering.heads).numpy(),  # type: ignore[arg-type]
        ending=ending,
        answer=task.answer(example, output) if example.target else None,
        guidance=example.guidance,
        forced=[step for step, links in enumerate(given_links) if links],
        candidates=_candidates(predictor, example, by_token),
        text=task.tokenizer.join(output),
        heads=by_head.permute(1, 2, 0, 3).numpy() if has_several_heads else [],  # type: ignore[arg-type]
        inferred=task.is_inferred(example),
        by_position=task.by_position,
        notes=notes,
        log_probability=overall.item(),
        self_attention={side: maps[0].cpu().numpy() for side, maps in fed.self_attention.items()},
    )
    return predictor.finish_trace(plain_trace, steering)


def _feed(
    predictor: Predictor, batch: Batch, row: Example, steering: Steering, steps: int
) -> Decoding:
    """Decode along the row's target, and keep the self-attention if there is room for it."""
    model = predictor.model
    if _self_attention_fits(model, row, steps):
        memory = model.encode_watched(batch.source)
    else:
        memory = model.encode(batch.source)
    given = predictor.given_attention(batch, [(row, steering)], steps)
    return model.decode(memory, batch.source, steps, batch.target[:, :steps], given)


def _self_attention_fits(model: Model, row: Example, steps: int) -> bool:
    positions = len(row.source) + 1
    return model.layers * model.heads * (positions**2 + steps**2) <= MOST_SELF_ATTENTION


def _notes_on_unseen_tokens(predictor: Predictor, example: Example) -> list[str]:
    """Return a note for each kind of token that the model does not know."""
    batcher = predictor.batcher
    unseen = [token for token in dict.fromkeys(example.source) if token not in batcher.sources]
    if unseen and predictor.task.tokenizer.subwords:
        return [f"The model has no subword for {_any_of(unseen)}, so it reads that as unknown."]
    copied = [token for token in unseen if batcher.can_copy and batcher.can_copy(token)]
    others = [token for token in unseen if token not in copied]
    notes = []
    if copied:
        notes.append(f"Training never saw {_any_of(copied)}, which can only be copied.")
    if others:
        notes.append(f"Training never saw {_any_of(others)}.")
    return notes


def _any_of(tokens: list[str]) -> str:
    """Quote the tokens, as in 'a', 'b' or 'c'."""
    *first, last = (f"'{token}'" for token in tokens)
    return f"{', '.join(first)} or {last}" if first else last


def _candidates(
    predictor: Predictor, example: Example, log_probabilities: Tensor
) -> list[list[tuple[str, float]]]:
    """Return each step's likeliest tokens with their probabilities, from [step, vocabulary]."""

    def token(number: int) -> str:
        return STOP if number == MARKER else predictor.batcher.written(example, [number])[0]

    best, numbers = log_probabilities.topk(min(CANDIDATES, log_probabilities.size(-1)))
    possible = best.isfinite().sum(-1).tolist()
    probabilities = best.exp().tolist()
    candidates = []
    for step, likeliest in enumerate(numbers.tolist()):
        tokens = map(token, likeliest[: possible[step]])
        candidates.append(list(zip(tokens, probabilities[step], strict=False)))
    return candidates
