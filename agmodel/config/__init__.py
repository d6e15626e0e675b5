"""Settings, the registry of models, and the presets that name common settings."""

from agmodel.config import models, pretrained  # noqa: F401  (they fill the registry)
from agmodel.config.reading import Reading
from agmodel.config.recipes import preset, presets, resolve
from agmodel.config.settings import MODELS, ModelKind, Settings

__all__ = ["MODELS", "ModelKind", "Reading", "Settings", "preset", "presets", "resolve"]
