"""One update of the weights."""

import torch
from torch import Tensor

from agmodel.config import Settings
from agmodel.data.batches import Batch
from agmodel.data.vocabulary import PAD
from agmodel.models.adam import Adam
from agmodel.models.base import Decoding, Model
from agmodel.models.losses import guidance_loss, task_loss, uniform_loss


def make_optimizer(model: Model) -> Adam:
    settings = model.settings
    return Adam(model.parameters(), settings.learning_rate, settings.beta2, settings.weight_decay)


def update(model: Model, optimizer: Adam, batch: Batch) -> None:
    """Take a step. A loss or gradient that is not finite changes nothing, and raises."""
    settings = model.settings
    given, batch = _forced(settings, batch)
    decoding = model(
        batch.source,
        batch.target.size(1),
        teacher=batch.target if torch.rand(()) < settings.teacher_forcing else None,
        given=None if given is None else model.to_heads(given),
    )
    loss = _loss(model, decoding, batch)
    for weight in (weights := optimizer.weights):
        weight.grad = None
    loss.backward()
    norm = torch.nn.utils.get_total_norm([w.grad for w in weights if w.grad is not None])
    if not (loss + norm).isfinite():
        raise FloatingPointError
    if norm > settings.clip_norm:  # rare, and scaling by 1 would cost a pass over all gradients
        torch.nn.utils.clip_grads_with_norm_(weights, settings.clip_norm, norm)
    optimizer.step()


def _forced(settings: Settings, batch: Batch) -> tuple[Tensor | None, Batch]:
    """The attention that training gives, and the batch with the guidance that is left to learn."""
    share, guidance = settings.share_following_guidance, batch.guidance
    if share in (0, 1):
        return guidance if share else None, batch
    forced = torch.rand(len(guidance), 1, 1, device=guidance.device) < share
    return guidance * forced, batch._replace(guidance=guidance * ~forced)


def _loss(model: Model, decoding: Decoding, batch: Batch) -> Tensor:
    settings, logits, tokens = model.settings, decoding.logits, batch.source.tokens
    task, guidance = task_loss(logits, batch.target), batch.guidance
    if smoothing := settings.label_smoothing:
        vocabulary = logits.size(-1) - settings.kind.copies * tokens.size(1)
        task = task.lerp(uniform_loss(logits, batch.target, vocabulary), smoothing)
        real = (tokens != PAD).unsqueeze(1)
        anywhere = guidance.sum(-1, keepdim=True) * real / real.sum(-1, keepdim=True)
        guidance = guidance.lerp(anywhere, smoothing)
    loss: Tensor = settings.task_weight * task + model.penalty()
    if settings.guidance_weight:
        guided = model.over_heads(decoding.log_attention)
        loss += settings.guidance_weight * guidance_loss(guided, guidance)
    return loss
