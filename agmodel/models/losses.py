"""The losses. Each is a mean over the steps that it applies to."""

from torch import Tensor
from torch.nn import functional

from agmodel.data.vocabulary import PAD


def task_loss(logits: Tensor, target: Tensor) -> Tensor:
    """Return the cross-entropy of the target tokens [batch, step], leaving out padding."""
    return functional.cross_entropy(logits.flatten(0, 1), target.flatten(), ignore_index=PAD)


def uniform_loss(logits: Tensor, target: Tensor, vocabulary: int) -> Tensor:
    """Return the cross-entropy from a uniform choice of token, for label smoothing.

    `logits` is [batch, step, output], and only its first `vocabulary` outputs are chosen from.
    `target` [batch, step] only says which steps are padding.
    """
    log_probabilities = logits.log_softmax(-1)[..., :vocabulary]
    by_step = log_probabilities.mean(-1)
    return -by_step[target != PAD].mean()


def guidance_loss(log_attention: Tensor, guidance: Tensor) -> Tensor:
    """Return the attentive guidance loss (§3): the cross-entropy from guidance to attention.

    `log_attention` is [batch, ..., step, source], and the loss is a mean over the axes between. In
    `guidance` [batch, step, source], a guided step's row sums to 1 and any other to 0, so the total
    counts the guided steps.
    """
    axes_between = [1] * (log_attention.dim() - guidance.dim())
    guidance = guidance.unflatten(0, (-1, *axes_between)).expand_as(log_attention)
    at_links = log_attention.where(guidance > 0, 0)  # a masked position would give 0 × -inf
    total = -(guidance * at_links).sum()
    guided_steps = guidance.sum().clamp(min=1)
    return total / guided_steps
