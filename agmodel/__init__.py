"""Attentive guidance for sequence-to-sequence models (Hupkes et al. 2018).

import agmodel
trace = agmodel.load("lookup-guided").predict("000 t1 t2")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agmodel.api import compare, import_model, load, train
    from agmodel.errors import InputError
    from agmodel.runs.run import Run
    from agmodel.trace import Trace

__version__ = "0.1.0"
__all__ = ["InputError", "Run", "Trace", "compare", "import_model", "load", "train"]

_HOMES = {
    "InputError": "errors",
    "Run": "runs.run",
    "Trace": "trace",
    "compare": "api",
    "import_model": "api",
    "load": "api",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'agmodel' has no attribute '{name}'")
    return getattr(import_module(f"agmodel.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
