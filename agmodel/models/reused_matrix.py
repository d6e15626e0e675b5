"""A matrix that is applied at every step, with its gradient formed once a sequence.

Autograd would write a gradient as large as the matrix at each step and add them up, which at small
batches costs more than all the arithmetic. Here the steps only save their inputs and output
gradients, and a single product gives the same sum. This is for speed, and changes no model.
"""

from typing import Any

import torch
from torch import Tensor

Uses = list[tuple[Tensor, Tensor]]  # the input of each product, and the gradient of its output


class ReusedMatrix:
    """`ReusedMatrix(matrix)(x)` is `x @ matrix.mT`, for a matrix or a batch of them.

    A single matrix that is wrapped under autocast keeps that precision for its products. A batch
    of matrices does not, since products with one row each are slower in bfloat16.
    """

    def __init__(self, matrix: Tensor) -> None:
        device = matrix.device.type
        if matrix.dim() == 2 and torch.is_autocast_enabled(device):
            matrix = matrix.to(torch.get_autocast_dtype(device))
        self.matrix = matrix.detach()
        self.uses: Uses = []
        needs_gradient = torch.is_grad_enabled() and matrix.requires_grad
        self.counter = _MatrixGradient.apply(matrix, self.uses) if needs_gradient else None

    def __call__(self, x: Tensor) -> Tensor:
        rounded = x.type_as(self.matrix)
        if self.counter is None:
            product = rounded @ self.matrix.mT
        else:
            product = _Product.apply(rounded, self.matrix, self.counter, self.uses)
        return product.type_as(x)


class _Product(torch.autograd.Function):
    """One product. Its backward pass saves what the matrix's gradient needs, and counts itself."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, matrix: Tensor, counter: Tensor, uses: Uses) -> Tensor:
        ctx.save_for_backward(x, matrix)
        ctx.uses = uses
        return x @ matrix.mT

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, Tensor, None]:
        x, matrix = ctx.saved_tensors
        ctx.uses.append((x.detach(), gradient))
        return gradient @ matrix, None, torch.ones(()), None


class _MatrixGradient(torch.autograd.Function):
    """Returns a counter that every product depends on, so its backward pass runs after theirs.

    Each product adds 1 to the counter's gradient, which so counts the uses of this backward pass.
    Older uses are from a pass that never reached the matrix, and must not be summed.
    """

    @staticmethod
    def forward(ctx: Any, matrix: Tensor, uses: Uses) -> Tensor:
        ctx.uses = uses
        # A gradient in a transposed matrix's own layout saves a slow copy. It rounds differently,
        # so it is kept to autocast, and float32 runs repeat exactly.
        is_autocast = torch.is_autocast_enabled(matrix.device.type)
        ctx.transposes = is_autocast and matrix.mT.is_contiguous()
        return torch.zeros(())

    @staticmethod
    def backward(ctx: Any, count: Tensor) -> tuple[Tensor, None]:
        uses = ctx.uses[-int(count) :]
        ctx.uses.clear()
        inputs = torch.cat([x for x, _ in uses], dim=-2)
        gradients = torch.cat([gradient for _, gradient in uses], dim=-2)
        if ctx.transposes:
            return (inputs.mT @ gradients).mT, None
        return gradients.mT @ inputs, None
