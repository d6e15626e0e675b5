"""Plain layers that act as torch's do, at less cost."""

import torch
from torch import Tensor, nn


def linear(inputs: int, outputs: int, fan_in: int, bias: bool = True) -> nn.Linear:
    """One block of a layer with `fan_in` inputs in all, initialised as the whole layer would be."""
    layer = nn.Linear(inputs, outputs, bias)
    for parameter in layer.parameters():
        nn.init.uniform_(parameter, -(fan_in**-0.5), fan_in**-0.5)
    return layer


def embedding(tokens: int, width: int) -> nn.Embedding:
    """Initialised as nn.Embedding is. Its own way costs two seconds of imports when a run loads."""
    return nn.Embedding.from_pretrained(torch.randn(tokens, width), freeze=False)


class Dropout(nn.Dropout):
    """Drawing is most of its cost on a CPU, so each random number decides four values."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p):
            return input
        drawn = input.new_empty(input.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        quarters = drawn.view(torch.int16)[: input.numel()].view(input.shape)
        kept = quarters >= int(self.p * 2**16) - 2**15
        return (input * kept).mul_(1 / (1 - self.p))
