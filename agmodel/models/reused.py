"""A matrix that is applied at every step, with its gradient formed once a sequence.

Autograd would write a gradient as large as the matrix at each step and add them up, which at small
batches costs more than all the arithmetic. Here the steps only note their inputs and output
gradients, and a single product gives the same sum.
"""

from typing import Any

import torch
from torch import Tensor

Notes = list[tuple[Tensor, Tensor]]


class Reused:
    """`Reused(matrix)(x)` is `x @ matrix.mT`, for a matrix or a batch of them."""

    def __init__(self, matrix: Tensor) -> None:
        self.notes: Notes = []
        self.tracked = torch.is_grad_enabled() and matrix.requires_grad
        self.matrix = _SumNotes.apply(matrix, self.notes) if self.tracked else matrix

    def __call__(self, x: Tensor) -> Tensor:
        return _Multiply.apply(x, self.matrix, self.notes) if self.tracked else x @ self.matrix.mT


class _Multiply(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, matrix: Tensor, notes: Notes) -> Tensor:
        ctx.save_for_backward(x, matrix)
        ctx.notes = notes
        return x @ matrix.mT

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        x, matrix = ctx.saved_tensors
        ctx.notes.append((x, gradient))
        return gradient @ matrix, None, None


class _SumNotes(torch.autograd.Function):
    """Every _Multiply depends on this node, so autograd reaches it after all of them."""

    @staticmethod
    def forward(ctx: Any, matrix: Tensor, notes: Notes) -> Tensor:
        ctx.set_materialize_grads(False)
        ctx.notes = notes
        return matrix.view_as(matrix)

    @staticmethod
    def backward(ctx: Any, _: None) -> tuple[Tensor, None]:
        inputs, gradients = (torch.cat(parts, dim=-2) for parts in zip(*ctx.notes, strict=True))
        ctx.notes.clear()
        return gradients.mT @ inputs, None
