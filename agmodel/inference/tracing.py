"""From one output to its Trace."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from agmodel.data.example import Example
from agmodel.data.vocabulary import MARKER
from agmodel.links import END, STOP
from agmodel.models.base import STAIRCASE, Decoding
from agmodel.steering import Steering
from agmodel.trace import Ending, Trace

if TYPE_CHECKING:
    from agmodel.inference.predictor import Predictor

CANDIDATES = 5
MOST_SELF_ATTENTION = 2**25  # weights; they grow with the square of both lengths


@torch.no_grad()
def traced(
    predictor: "Predictor",
    example: Example,
    steering: Steering,
    output: list[str],
    ending: Ending,
    decoding: Decoding | None = None,
) -> Trace:
    """The output is fed to the model, unless the `decoding` that wrote it already tells all."""
    model, task, row = predictor.model, predictor.task, example._replace(target=tuple(output))
    _, batch = next(predictor.batches([row]))
    steps, positions = len(output) + (ending == "stopped"), len(row.source) + 1
    target, fed = batch.target[:, :steps], decoding
    unseen = [t for t in dict.fromkeys(example.source) if t not in predictor.batcher.sources]
    notes = [_unseen_note(predictor, token) for token in unseen]
    if fed is None or model.self_attends:
        fits = model.layers * model.heads * (positions**2 + steps**2) <= MOST_SELF_ATTENTION
        if model.self_attends and not fits:
            notes.append("At this length the self-attention is too large to keep.")
        memory = model.encode_watched(batch.source) if fits else model.encode(batch.source)
        given = predictor.given(batch, [(row, steering)], steps)
        fed = model.decode(memory, batch.source, steps, target, given)
    decoding = decoding or fed
    by_head, source = decoding.attention[0, :steps], [*example.source, END]
    kinds = dict(fed.self_attention)
    if model.reads_output:
        by_head = kinds.pop(STAIRCASE)[0].permute(2, 0, 1, 3)
        source = [*example.source, *output[: steps - 1]]
    by_head = by_head.float().cpu()
    chances = model.log_chances(batch.source, decoding.logits[:, :steps])[0]
    return Trace(
        source=source,
        output=output,
        attention=model.over_heads(by_head, steering.heads).numpy(),  # type: ignore[arg-type]
        ending=ending,
        answer=task.answer(example, output) if example.target else None,
        guidance=example.guidance,
        forced=[step for step, links in enumerate(predictor.links(row, steering)[:steps]) if links],
        candidates=_candidates(predictor, example, chances),
        text=task.tokenizer.join(output),
        heads=by_head.permute(1, 2, 0, 3).numpy() if model.layers * model.heads > 1 else [],  # type: ignore[arg-type]
        inferred=task.is_inferred(example),
        notes=notes,
        log_probability=model.log_probability(batch.source, fed.logits[:, :steps], target).item(),
        self_attention={side: maps[0].cpu().numpy() for side, maps in kinds.items()},
        prompt=len(example.source) if model.reads_output else None,
    )


def _unseen_note(predictor: "Predictor", token: str) -> str:
    if predictor.task.tokenizer.subwords:
        return f"The model has no subword for '{token}', so it reads that as unknown."
    copied = predictor.batcher.can_copy and predictor.batcher.can_copy(token)
    return f"Training never saw '{token}'" + (", which can only be copied." if copied else ".")


def _candidates(
    predictor: "Predictor", example: Example, log_chances: Tensor
) -> list[list[tuple[str, float]]]:
    def name(number: int) -> str:
        return STOP if number == MARKER else predictor.batcher.written(example, [number])[0]

    best, numbers = log_chances.topk(min(CANDIDATES, log_chances.size(-1)))
    rows = zip(numbers.tolist(), best.exp().tolist(), best.isfinite().tolist(), strict=True)
    return [[(name(n), chance) for n, chance, can in zip(*row, strict=True) if can] for row in rows]
