"""Settings, the registry of models, and the presets that name common settings."""

from agmodel.config import models, tasks  # noqa: F401  (they fill the registries)
from agmodel.config.reading import ReadOptions
from agmodel.config.recipes import preset, presets, resolve
from agmodel.config.settings import MODELS, TASK_SETTINGS, ModelKind, Settings

__all__ = [
    "MODELS",
    "TASK_SETTINGS",
    "ModelKind",
    "ReadOptions",
    "Settings",
    "preset",
    "presets",
    "resolve",
]
