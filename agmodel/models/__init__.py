"""The networks. Each is a file here, with its settings and registry entry in config/models.py.

The paper's ideas are in these files:

- seq2seq.py: its encoder and decoder, with pre-rnn and post-rnn attention, and full focus.
- attention.py: dot and MLP alignment, Gumbel-softmax attention, and the oracle's `override`.
- losses.py: the attentive guidance loss.
"""

from importlib import import_module

from torch import nn

from agmodel.config import Settings
from agmodel.data.tokenizer import Tokenizer
from agmodel.models.base import Model

PLAIN = Tokenizer()


def build_model(
    settings: Settings, sources: int, targets: int, tokenizer: Tokenizer = PLAIN
) -> Model:
    """Return a new model for vocabularies of `sources` and `targets` tokens."""
    module, _, name = settings.kind.network.partition(":")
    network: type[Model] = getattr(import_module(module), name)
    model = network.build(settings, sources, targets, tokenizer)
    if settings.init_range:
        for parameter in model.parameters():
            nn.init.uniform_(parameter, -settings.init_range, settings.init_range)
    return model
