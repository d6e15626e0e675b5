"""A matrix that is applied at every step, with its gradient formed once a sequence.

Autograd would write a gradient as large as the matrix at each step and add them up, which at small
batches costs more than all the arithmetic. Here the steps only note their inputs and output
gradients, and a single product gives the same sum.
"""

from typing import Any

import torch
from torch import Tensor

Notes = list[tuple[Tensor, Tensor]]


class ReusedMatrix:
    """`ReusedMatrix(matrix)(x)` is `x @ matrix.mT`, for a matrix or a batch of them.

    A single matrix that is tied under autocast keeps that precision for its products. A batch of
    matrices does not, since products with one row each are slower in bfloat16.
    """

    def __init__(self, matrix: Tensor) -> None:
        device = matrix.device.type
        if matrix.dim() == 2 and torch.is_autocast_enabled(device):
            matrix = matrix.to(torch.get_autocast_dtype(device))
        self.matrix = matrix.detach()
        self.notes: Notes = []
        tracked = torch.is_grad_enabled() and matrix.requires_grad
        self.tally = _SumNotes.apply(matrix, self.notes) if tracked else None

    def __call__(self, x: Tensor) -> Tensor:
        rounded = x.type_as(self.matrix)
        if self.tally is None:
            product = rounded @ self.matrix.mT
        else:
            product = _Multiply.apply(rounded, self.matrix, self.tally, self.notes)
        return product.type_as(x)


class _Multiply(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, matrix: Tensor, tally: Tensor, notes: Notes) -> Tensor:
        ctx.save_for_backward(x, matrix)
        ctx.notes = notes
        return x @ matrix.mT

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, Tensor, None]:
        x, matrix = ctx.saved_tensors
        ctx.notes.append((x.detach(), gradient))
        return gradient @ matrix, None, torch.ones(()), None


class _SumNotes(torch.autograd.Function):
    """Every _Multiply adds 1 to the tally's gradient, which so counts the notes of this pass.

    Older notes are from a pass that never reached the matrix, and must not be summed.
    """

    @staticmethod
    def forward(ctx: Any, matrix: Tensor, notes: Notes) -> Tensor:
        ctx.notes = notes
        # A gradient in a transposed matrix's own layout saves a slow copy. It rounds differently,
        # so it is kept to autocast, and float32 runs repeat exactly.
        is_autocast = torch.is_autocast_enabled(matrix.device.type)
        ctx.transposes = is_autocast and matrix.mT.is_contiguous()
        return torch.zeros(())

    @staticmethod
    def backward(ctx: Any, count: Tensor) -> tuple[Tensor, None]:
        fresh = ctx.notes[-int(count) :]
        ctx.notes.clear()
        inputs, gradients = (torch.cat(parts, dim=-2) for parts in zip(*fresh, strict=True))
        if ctx.transposes:
            return (inputs.mT @ gradients).mT, None
        return gradients.mT @ inputs, None
