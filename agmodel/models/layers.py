"""Plain layers, with the initial weights that torch would give them."""

import torch
from torch import nn


def linear(inputs: int, outputs: int, fan_in: int, bias: bool = True) -> nn.Linear:
    """One block of a layer with `fan_in` inputs in all, initialised as the whole layer would be."""
    layer = nn.Linear(inputs, outputs, bias)
    for parameter in layer.parameters():
        nn.init.uniform_(parameter, -(fan_in**-0.5), fan_in**-0.5)
    return layer


def embedding(tokens: int, width: int) -> nn.Embedding:
    """Initialised as nn.Embedding is. Its own way costs two seconds of imports when a run loads."""
    return nn.Embedding.from_pretrained(torch.randn(tokens, width), freeze=False)
