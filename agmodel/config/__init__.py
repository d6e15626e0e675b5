"""Settings, and the presets that name common ones."""

from agmodel.config.reading import Reading
from agmodel.config.recipes import preset, presets, resolve
from agmodel.config.settings import Settings

__all__ = ["Reading", "Settings", "preset", "presets", "resolve"]
