"""The networks. Each is a file here, with its settings and registry entry in config/models.py."""

from importlib import import_module

from torch import nn

from agmodel.config import Settings
from agmodel.data.tokenizer import Tokenizer
from agmodel.models.base import Model

PLAIN = Tokenizer()


def build_model(
    settings: Settings, sources: int, targets: int, tokenizer: Tokenizer = PLAIN
) -> Model:
    module, _, name = settings.kind.network.partition(":")
    network: type[Model] = getattr(import_module(module), name)
    model = network.build(settings, sources, targets, tokenizer)
    if settings.init_range:
        for parameter in model.parameters():
            nn.init.uniform_(parameter, -settings.init_range, settings.init_range)
    return model
