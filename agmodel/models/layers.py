"""Plain layers, drawn as torch draws them."""

import torch
from torch import nn


def linear(inputs: int, outputs: int, fan_in: int, bias: bool = True) -> nn.Linear:
    """One block of a layer with `fan_in` inputs in all, drawn as torch draws the whole layer."""
    layer = nn.Linear(inputs, outputs, bias)
    for parameter in layer.parameters():
        nn.init.uniform_(parameter, -(fan_in**-0.5), fan_in**-0.5)
    return layer


def embedding(tokens: int, width: int) -> nn.Embedding:
    """As nn.Embedding draws it, without the two seconds of imports that takes on loading a run."""
    return nn.Embedding.from_pretrained(torch.randn(tokens, width), freeze=False)
