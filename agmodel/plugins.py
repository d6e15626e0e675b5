"""A user's own tasks and models: modules that add to TASKS and MODELS when they are imported.

Only what the user names is imported, never what a run names.
"""

import importlib
import importlib.util
import os
import re
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path

from agmodel.config import Settings
from agmodel.errors import InputError
from agmodel.paths import expanded
from agmodel.tasks import task_type

VARIABLE = "AGMODEL_PLUGINS"
LOADED: dict[str, str] = {}  # each module's name, by how another process can name it


def in_environment() -> list[str]:
    """Return the plugins that AGMODEL_PLUGINS names."""
    names = re.split(f"[,{os.pathsep}]", os.environ.get(VARIABLE, ""))
    return list(filter(None, map(str.strip, names)))


def load(names: Iterable[str]) -> None:
    """Import each plugin: a .py file, or a module, which may be in the current folder."""
    for name in names:
        if name.endswith(".py"):
            _load_file(name)
        else:
            _add_to_path(os.getcwd())
            _import(name, name)
            LOADED[name] = name


def _load_file(name: str) -> None:
    file = expanded(name).resolve()
    module = file.stem
    if not file.is_file():
        raise InputError(f"There is no plugin {name}: the file does not exist.")
    _add_to_path(str(file.parent))
    if _found(module) != file:
        raise InputError(f"Python takes the name {module} for another module. Rename {name}.")
    _import(module, name)
    LOADED[str(file)] = module


def _add_to_path(folder: str) -> None:
    if folder not in sys.path:
        sys.path.append(folder)  # last, so that no file in it hides an installed module


def _import(module: str, name: str) -> None:
    """Import a module, or say on which of its lines that fails. `name` is as the user gave it."""
    try:
        importlib.import_module(module)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own_frames = [frame for frame in frames if Path(frame.filename).stem == module]
        line = f", line {own_frames[-1].lineno}" if own_frames else ""
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"Cannot load the plugin {name}{line}. {cause}") from None


def needed_by(settings: Settings) -> list[str]:
    """Return the modules outside this package that define the task and the network."""
    modules = task_type(settings.task).__module__, settings.kind.network.partition(":")[0]
    return sorted({name for name in modules if name.split(".")[0] not in ("agmodel", "__main__")})


def for_workers(settings: Iterable[Settings]) -> dict[str, str]:
    """Return the plugins that a worker needs: LOADED, and those that a program has imported."""
    return LOADED | {name: name for each in settings for name in needed_by(each)}


def _found(module: str) -> Path | None:
    """Return the file that importing this name would load, if any."""
    spec = None if "." in module else importlib.util.find_spec(module)
    return Path(spec.origin).resolve() if spec and spec.origin else None
