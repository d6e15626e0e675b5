"""Layers that act as torch's do at less cost, and the choice of precision for training."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn

_BFLOAT16_ALLOWED = ContextVar("bfloat16_allowed", default=True)


def linear(inputs: int, outputs: int, fan_in: int, bias: bool = True) -> nn.Linear:
    """Return one block of a layer with `fan_in` inputs in all, initialised as the whole is."""
    layer = nn.Linear(inputs, outputs, bias)
    for parameter in layer.parameters():
        nn.init.uniform_(parameter, -(fan_in**-0.5), fan_in**-0.5)
    return layer


def embedding(tokens: int, width: int) -> nn.Embedding:
    """Return an embedding with torch's default initial weights."""
    table = torch.empty(tokens, width)
    if not table.is_meta:  # on the meta device, drawing them takes seconds
        table.normal_()
    return embedding_from(table)


def small_embedding(tokens: int, width: int) -> nn.Embedding:
    """Return an embedding that starts small, so that a rare token soon outgrows its noise."""
    return embedding_from(0.3 * embedding(tokens, width).weight.detach())


def embedding_from(table: Tensor) -> nn.Embedding:
    """Return a trainable embedding that starts from a table [token, width]."""
    return nn.Embedding.from_pretrained(table, freeze=False)


class Dropout(nn.Dropout):
    """Dropout that splits each random 64-bit number in four, since drawing is most of its cost."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p):
            return input
        drawn = input.new_empty(input.numel() // 4 + 1, dtype=torch.int64)
        drawn.random_(-(2**63), None)  # over the whole range, so that every bit is random
        quarters = drawn.view(torch.int16)[: input.numel()].view(input.shape)
        threshold = int(self.p * 2**16) - 2**15  # a share p of all int16 values is below it
        kept = torch.ge(quarters, threshold, out=input.new_empty(input.shape))
        return input * kept.mul_(1 / (1 - self.p))


class Lstm(nn.LSTM):
    """An LSTM over [batch, step, width] that trains in bfloat16 where it can."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__(inputs, hidden, batch_first=True)

    def forward(self, input: Any, hx: Any = None) -> Any:
        with _training_precision(self, input):
            outputs, last = super().forward(input, hx)
        return outputs.to(input.dtype), tuple(part.to(input.dtype) for part in last)


class WideLinear(nn.Linear):
    """A linear layer over [batch, step, width] that trains in bfloat16 where it can."""

    def forward(self, input: Tensor) -> Tensor:
        with _training_precision(self, input):
            return super().forward(input).to(input.dtype)


def _training_precision(layer: nn.Module, steps: Tensor) -> torch.autocast:
    """Return a context that computes in bfloat16, if the layer is training on the CPU.

    It stays off if `steps` [batch, step, width] has a single step, which leaves little to gain. It
    is for the costliest layers alone: a kernel is kept for each layer and shape of batch, and those
    of a whole model take hundreds of megabytes.
    """
    return in_bfloat16(steps.device, layer.training and steps.is_cpu and steps.size(1) > 1)


def in_bfloat16(device: torch.device, wanted: bool) -> torch.autocast:
    """Compute in bfloat16 if a layer wants it, the run allows it and the device has it."""
    enabled = wanted and _BFLOAT16_ALLOWED.get() and has_bfloat16(device)
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


def has_bfloat16(device: torch.device) -> bool:
    """Return whether torch has native bfloat16 here. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type != "cpu" or not torch.cpu.get_capabilities().get("avx512_bf16"):
        return False
    # The kernels are oneDNN's, which may be built or configured without them.
    if not (torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled):
        return False
    return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


@contextmanager
def allow_bfloat16(allowed: bool) -> Iterator[None]:
    """Allow or forbid bfloat16 in all layers that this thread runs inside the block."""
    before = _BFLOAT16_ALLOWED.set(allowed)
    try:
        yield
    finally:
        _BFLOAT16_ALLOWED.reset(before)
