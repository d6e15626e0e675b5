"""One update of the weights, and of their running average."""

import torch
from torch import Tensor

from agmodel.config import Settings
from agmodel.data.batches import Batch
from agmodel.data.vocabulary import PAD
from agmodel.models.adam import Adam
from agmodel.models.attention import next_linked_steps
from agmodel.models.base import Decoding, Model
from agmodel.models.indexing import at
from agmodel.models.losses import guidance_loss, task_loss, uniform_loss

RECENCY = 8  # the average rests on about the last eighth of the updates so far, however many


def make_optimizer(model: Model) -> Adam:
    """Return Adam, as the model's settings describe it."""
    settings = model.settings
    return Adam(model.parameters(), settings.learning_rate, settings.beta2, settings.weight_decay)


def update(model: Model, optimizer: Adam, batch: Batch) -> None:
    """Take one optimiser step on the batch.

    If the loss or a gradient is not finite, raise FloatingPointError and change no weight.
    """
    settings = model.settings
    linked_batch = batch
    if settings.kind.needs_guidance:
        batch = _without_gaps(batch)
    forced_attention, batch = _split_forced_rows(settings, batch)
    feeds_target = torch.rand(()) < settings.teacher_forcing
    given = None if forced_attention is None else model.to_heads(forced_attention)
    memory = model.encode_given(batch.source, given)
    decoding = model.decode(
        memory,
        batch.source,
        batch.target.size(1),
        teacher=batch.target if feeds_target else None,
        given=given,
    )
    loss = _loss(model, decoding, batch) + model.links_loss(memory, linked_batch)
    for weight in optimizer.weights:
        weight.grad = None
    loss.backward()
    gradients = [weight.grad for weight in optimizer.weights if weight.grad is not None]
    norm = torch.nn.utils.get_total_norm(gradients)
    if not (loss + norm).isfinite():
        raise FloatingPointError
    if norm > settings.clip_norm:  # rare, and scaling by 1 would cost a pass over all gradients
        torch.nn.utils.clip_grads_with_norm_(optimizer.weights, settings.clip_norm, norm)
    optimizer.step()


@torch.no_grad()
def update_average(average: Model, model: Model, step: int) -> None:
    """Move the running average towards the weights. It scores more steadily than they do."""
    for mean, weight in zip(average.parameters(), model.parameters(), strict=True):
        if weight.requires_grad:
            mean.lerp_(weight, RECENCY / (RECENCY + step - 1))


def _without_gaps(batch: Batch) -> Batch:
    """Return the batch, with each step that has no link looking where the next linked one does."""
    return batch._replace(guidance=at(batch.guidance, next_linked_steps(batch.guidance)))


def _split_forced_rows(settings: Settings, batch: Batch) -> tuple[Tensor | None, Batch]:
    """Return the attention that training forces, and the batch with the guidance left to learn.

    The attention is [batch, step, source], or None if no row is forced. If only a share of rows is
    forced, those lose their guidance in the batch. If all are forced, all keep it.
    """
    share = settings.share_following_guidance
    guidance = batch.guidance
    if share == 0:
        return None, batch
    if share == 1:
        return guidance, batch
    is_forced = torch.rand(len(guidance), 1, 1, device=guidance.device) < share
    return guidance * is_forced, batch._replace(guidance=guidance * ~is_forced)


def _loss(model: Model, decoding: Decoding, batch: Batch) -> Tensor:
    """Return the weighted sum of the task loss and the guidance loss, with the model's penalty."""
    settings = model.settings
    task = task_loss(decoding.logits, batch.target)
    guidance = batch.guidance
    if smoothing := settings.label_smoothing:
        copy_slots = batch.source.tokens.size(1) if settings.kind.copies else 0
        vocabulary_size = decoding.logits.size(-1) - copy_slots
        task = task.lerp(uniform_loss(decoding.logits, batch.target, vocabulary_size), smoothing)
        guidance = guidance.lerp(_uniform_guidance(batch), smoothing)
    loss: Tensor = settings.task_weight * task + model.penalty()
    if settings.guidance_weight:
        log_attention = model.over_heads(decoding.log_attention)
        loss += settings.guidance_weight * guidance_loss(log_attention, guidance)
    return loss


def _uniform_guidance(batch: Batch) -> Tensor:
    """Return the guidance with each step's weight spread evenly over its source."""
    is_token = (batch.source.tokens != PAD).unsqueeze(1)
    step_weights = batch.guidance.sum(-1, keepdim=True)
    return step_weights * is_token / is_token.sum(-1, keepdim=True)
