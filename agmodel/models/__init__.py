"""The networks. Each is a file here, with its settings and registry entry in config/models.py."""

import pkgutil

from torch import nn

from agmodel.config import Settings
from agmodel.data.tokenizer import Tokenizer
from agmodel.models.base import Model

PLAIN = Tokenizer()


def build_model(
    settings: Settings, sources: int, targets: int, tokenizer: Tokenizer = PLAIN
) -> Model:
    network: type[Model] = pkgutil.resolve_name(settings.kind.network)
    model = network.build(settings, sources, targets, tokenizer)
    if settings.init_range:
        for parameter in model.parameters():
            nn.init.uniform_(parameter, -settings.init_range, settings.init_range)
    return model
