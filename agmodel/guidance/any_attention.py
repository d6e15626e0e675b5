"""Reading attention as libraries hand it over: as logarithms, or as probabilities."""

from typing import Any

import torch
from torch import Tensor

from agmodel.arguments import as_array, check_has_attention
from agmodel.errors import InputError

TOLERANCE = 0.02  # of a step's total weight; enough for bfloat16
LARGEST_DROPOUT_SCALE = 2  # that of a dropout of 50%
MASKED_BELOW = -900  # as a logarithm; masks add -1e4 or less to a score
IMPLAUSIBLE = 1e-9  # the probability below which zeros are not put down to dropout

RAW_SCORES = (
    "The attention must be probabilities, or their logarithms, and these are neither. Take the "
    "softmax of raw scores over the source. Under dropout, give the probabilities."
)
ONTO_PADDING = (
    "The link ({position}, {step}) of row {row} points to a position that is masked, such as "
    "padding. Links count from the row's first position, with any padding on its left."
)
LOG_OF_ZERO = (
    "The attention is the .log() of probabilities with zeros, whose gradient is NaN. Give the "
    "probabilities themselves."
)


def stacked_heads(weights: Any) -> Tensor:
    """Return attention as [batch, head, step, source], with the heads of all layers on one axis."""
    check_has_attention(weights)
    if isinstance(weights, list | tuple) and all(isinstance(part, Tensor) for part in weights):
        weights = _stack(weights)
    elif isinstance(weights, Tensor):
        _check_gradient(weights)
    else:
        weights = torch.tensor(as_array(weights, "The attention"))
    if weights.dim() < 3:
        shape = list(weights.shape)
        raise InputError(f"The attention has the shape {shape}, not [batch, ..., step, source].")
    if not weights.is_floating_point():
        weights = weights.float()
    return weights[:, None].flatten(1, -3)


def linked_logarithms(weights: Tensor, linked: Tensor) -> Tensor:
    """Return the log attention where `linked` [batch, step, source] is true, and 0 elsewhere.

    `weights` [batch, head, step, source] are probabilities or their logarithms, and the result has
    their shape. It is -inf where dropout took a weight from a head. Gradients stay finite in either
    case.
    """
    guided_steps = weights.detach().transpose(1, 2)[linked.any(-1)].float()  # [step, head, source]
    precise = weights.to(torch.promote_types(weights.dtype, torch.float32))
    if _near_one(guided_steps.exp().sum(-1)):
        is_zero = weights < MASKED_BELOW
        _refuse_masked(linked & is_zero.all(1))
        return precise.masked_fill(is_zero, -torch.inf).where(linked[:, None], 0)

    if not _are_probabilities(guided_steps):
        raise InputError(RAW_SCORES)
    is_zero = weights == 0
    totals = guided_steps.sum(-1)
    if _near_one(totals):
        _refuse_masked(linked & is_zero.all(1))
    else:
        _refuse_masked(linked & _padding_despite_dropout(is_zero)[:, None])
    smallest = torch.finfo(weights.dtype).tiny  # the gradient of anything less would overflow
    logarithms = precise.where(linked[:, None], 1).clamp(min=smallest).log()
    if totals.max() > 1 + TOLERANCE:  # dropout has scaled up the weights that it kept
        logarithms = logarithms - totals.max().log()
    return logarithms.masked_fill(is_zero, -torch.inf).where(linked[:, None], 0)


def _stack(parts: list[Tensor] | tuple[Tensor, ...]) -> Tensor:
    """Stack a model's layers, which each start with the batch, or else rows of [step, source]."""
    if len({part.shape for part in parts}) > 1:
        raise InputError("The tensors of the attention must all have one shape.")
    for part in parts:
        _check_gradient(part)
    are_layers = parts[0].dim() > 2
    return torch.stack(parts, dim=1 if are_layers else 0)


def _check_gradient(weights: Tensor) -> None:
    """Refuse the logarithm of probabilities with zeros, whose gradient would be NaN."""
    is_a_logarithm = weights.grad_fn is not None and weights.grad_fn.name() == "LogBackward0"
    if is_a_logarithm and weights.isneginf().any():
        raise InputError(LOG_OF_ZERO)


def _near_one(totals: Tensor) -> bool:
    return bool(((totals - 1).abs() <= TOLERANCE).all())


def _are_probabilities(steps: Tensor) -> bool:
    """Return whether each step sums to 1 at most, or to what dropout could have made of that.

    `steps` is [step, head, source]. A negative weight makes the answer False.
    """
    if not (steps >= 0).all():
        return False
    totals = steps.sum(-1)
    if totals.max() <= 1 + TOLERANCE:
        return True
    if totals.max() > LARGEST_DROPOUT_SCALE * (1 + TOLERANCE):
        return False
    # Dropout leaves the mean total at 1, to within five standard errors.
    return bool(totals.mean() <= 1 + TOLERANCE + 5 / totals.numel() ** 0.5)


def _padding_despite_dropout(is_zero: Tensor) -> Tensor:
    """Return [batch, source]: the positions with more zeros than dropout can explain.

    `is_zero` [batch, head, step, source] says where the attention is 0.
    """
    by_position = is_zero.flatten(1, 2).transpose(1, 2)  # [batch, source, head and step]
    never_seen = by_position.all(-1)
    dropout = by_position[~never_seen].float().mean()
    by_chance = dropout.double() ** by_position.size(-1)
    return never_seen & (by_chance < IMPLAUSIBLE)


def _refuse_masked(masked_links: Tensor) -> None:
    if masked_links.any():
        row, step, position = masked_links.nonzero()[0].tolist()
        raise InputError(ONTO_PADDING.format(row=row, step=step, position=position))
