"""The losses. Each is a mean over the steps that it applies to."""

from torch import Tensor
from torch.nn import functional

from agmodel.data.vocabulary import PAD


def task_loss(logits: Tensor, target: Tensor) -> Tensor:
    return functional.cross_entropy(logits.flatten(0, 1), target.flatten(), ignore_index=PAD)


def uniform_loss(logits: Tensor, target: Tensor, vocabulary: int) -> Tensor:
    """The task loss if every token of the vocabulary were as right, for label smoothing."""
    return -logits.log_softmax(-1)[..., :vocabulary].mean(-1)[target != PAD].mean()


def guidance_loss(log_attention: Tensor, guidance: Tensor) -> Tensor:
    """The paper's §3: the cross-entropy from the guidance to the attention.

    `log_attention` is [batch, ..., step, source], and the loss is a mean over the axes between. In
    `guidance` [batch, step, source], a guided step's row sums to 1 and any other to 0, so the total
    counts the guided steps.
    """
    between = [1] * (log_attention.dim() - guidance.dim())
    guidance = guidance.unflatten(0, (-1, *between)).expand_as(log_attention)
    linked = log_attention.where(guidance > 0, 0)  # a masked position would give 0 × -inf
    return -(guidance * linked).sum() / guidance.sum().clamp(min=1)
