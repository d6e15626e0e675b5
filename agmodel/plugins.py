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
    names = re.split(f"[,{os.pathsep}]", os.environ.get(VARIABLE, ""))
    return list(filter(None, map(str.strip, names)))


def load(names: Iterable[str]) -> None:
    """Each is a module's name, which may be in the current folder, or a .py file."""
    for name in names:
        file = expanded(name).resolve() if name.endswith(".py") else None
        module, folder = (file.stem, str(file.parent)) if file else (name, os.getcwd())
        if file and not file.is_file():
            raise InputError(f"There is no plugin {name}: the file does not exist.")
        if folder not in sys.path:
            sys.path.append(folder)  # last, so that no file beside it hides an installed module
        if file and _found(module) != file:
            raise InputError(f"Python takes the name {module} for another module. Rename {name}.")
        try:
            importlib.import_module(module)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f", line {f.lineno}" for f in frames if Path(f.filename).stem == module]
            cause = f"{type(error).__name__}: {error}"
            raise InputError(
                f"Cannot load the plugin {name}{''.join(lines[-1:])}. {cause}"
            ) from None
        LOADED[str(file or name)] = module


def needed_by(settings: Settings) -> list[str]:
    """The modules outside this package that define the task and the network."""
    modules = task_type(settings.task).__module__, settings.kind.network.partition(":")[0]
    return sorted({name for name in modules if name.split(".")[0] not in ("agmodel", "__main__")})


def for_workers(settings: Iterable[Settings]) -> dict[str, str]:
    """As LOADED, with those that a program has imported itself."""
    return LOADED | {name: name for each in settings for name in needed_by(each)}


def _found(module: str) -> Path | None:
    spec = None if "." in module else importlib.util.find_spec(module)
    return Path(spec.origin).resolve() if spec and spec.origin else None
