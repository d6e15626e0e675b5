from typing import NamedTuple

import torch
from torch import nn

from agmodel.config import MODELS, ModelKind, Settings
from agmodel.data.vocabulary import PAD
from agmodel.models.attention import log_weights, override
from agmodel.models.base import Model, Step


class ToySettings(Settings):
    toy_heads: int = 2
    """How many places the toy model looks at."""


class State(NamedTuple):
    hidden: torch.Tensor


class Toy(Model):
    def __init__(self, settings, sources, targets):
        super().__init__(settings)
        self.heads, width = settings.toy_heads, settings.hidden
        self.source, self.target = nn.Embedding(sources, width), nn.Embedding(targets, width)
        self.reader, self.cell = nn.GRU(width, width, batch_first=True), nn.GRUCell(width, width)
        self.queries = nn.Linear(width, self.heads * width)
        self.output = nn.Linear(2 * width, targets)

    def encode(self, source):
        states, _ = self.reader(self.source(source.tokens))
        return states[:, None], (source.tokens == PAD)[:, None, None]

    def start(self, memory):
        return State(torch.zeros_like(memory[0][:, 0, 0]))

    def step(self, memory, state, previous, given):
        states, padding = memory
        hidden = self.cell(self.target(previous), state.hidden)
        queries = self.queries(hidden).view(len(hidden), self.layers, self.heads, -1)
        log_attention = log_weights(queries @ states.mT, padding)
        attention = override(log_attention.exp(), given)
        context = (attention @ states).mean((1, 2))
        logits = self.output(torch.cat([hidden, context], dim=-1))
        return Step(logits, log_attention, attention), State(hidden)


MODELS["toy"] = ModelKind("Toy", "A GRU with several heads.", ToySettings, f"{__name__}:Toy")
