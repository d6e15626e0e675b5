"""The models. A new one is a file here, a line in MODELS and a name in Settings.model."""

from collections.abc import Callable

from torch import nn

from agmodel.config import Settings
from agmodel.models.base import Model
from agmodel.models.seq2seq import Seq2Seq
from agmodel.models.two_part import TwoPart

MODELS: dict[str, Callable[[Settings, int, int], Model]] = {"seq2seq": Seq2Seq, "two-part": TwoPart}


def build_model(settings: Settings, sources: int, targets: int) -> Model:
    model = MODELS[settings.model](settings, sources, targets)
    if settings.init_range:
        for parameter in model.parameters():
            nn.init.uniform_(parameter, -settings.init_range, settings.init_range)
    return model
