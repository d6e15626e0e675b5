"""Attentive guidance for sequence-to-sequence models (Hupkes et al. 2018).

import agmodel
trace = agmodel.load("lookup-guided").predict("000 t1 t2")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agmodel.api import compare, import_model, load, train
    from agmodel.errors import InputError
    from agmodel.guidance.any_model import align, guidance_loss
    from agmodel.runs.run import Run
    from agmodel.trace import Trace, show

__version__ = "0.1.0"
__all__ = ["InputError", "Run", "Trace", "compare", "import_model", "load", "train"]
__all__ += ["align", "guidance_loss", "show"]  # for a model that agmodel does not know

_HOMES = {"InputError": "errors", "Run": "runs.run", "Trace": "trace", "show": "trace"}
_HOMES |= {"align": "guidance.any_model", "guidance_loss": "guidance.any_model"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'agmodel' has no attribute '{name}'")
    return getattr(import_module(f"agmodel.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
