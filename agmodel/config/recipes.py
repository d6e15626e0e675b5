"""The presets that name common settings, and TOML files that start from them."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from agmodel.config.reading import ReadOptions
from agmodel.config.settings import MODELS, Settings
from agmodel.errors import InputError, unknown
from agmodel.paths import expanded

PRESETS_FILE = Path(__file__).parent.with_name("presets.toml")
# What a comparison trains unless it is given other presets.
DEFAULT_MODELS = ("custom-bilstm", "custom-bilstm-guided", "custom-transducer")
MODELS_FOR_WORDS = (*DEFAULT_MODELS, "custom-coverage")


def default_models(options: ReadOptions) -> tuple[str, ...]:
    """Return the presets to compare on data that is read with these options."""
    splittings = {options.splitting("source"), options.splitting("target")}
    return DEFAULT_MODELS if "characters" in splittings else MODELS_FOR_WORDS


def read_toml(path: Path) -> dict[str, Any]:
    """Return a TOML file's table. The file may start with a byte order mark."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None


def presets() -> dict[str, Settings]:
    """Return the settings of every preset, by its name."""
    return _presets(tuple(MODELS))


@cache
def _presets(models: tuple[str, ...]) -> dict[str, Settings]:
    """Read the presets. A model with none, as a plugin's, gets custom-NAME and its -guided."""
    found: dict[str, Settings] = {}
    for name, table in read_toml(PRESETS_FILE).items():
        base = found[table.pop("preset")] if "preset" in table else Settings()
        found[name] = base.changed(**table)
    models_with_presets = {settings.model for settings in found.values()}
    for model in sorted(set(models) - models_with_presets):
        guided = found["custom-guided"].changed(model=model, guidance="auto")
        found[f"custom-{guided.condition}"] = guided
        if not guided.kind.needs_guidance:
            found[f"custom-{model}"] = guided.changed(guidance_weight=0)
    return found


def preset(name: str) -> Settings:
    """Return one preset's settings."""
    if name not in presets():
        raise unknown("preset", name, presets())
    return presets()[name]


def resolve(recipe: str | Path, **changes: Any) -> Settings:
    """Return the settings of a preset, or of a TOML file that may name one, with the changes."""
    if Path(recipe).suffix != ".toml":
        return preset(str(recipe)).changed(**changes)
    table = read_toml(expanded(recipe))
    base = preset(str(table.pop("preset"))) if "preset" in table else Settings()
    if "model" in changes:  # it decides which of the file's settings apply
        table["model"] = changes["model"]
    return base.changed(**table).changed(**changes)
