"""Attentive guidance for sequence-to-sequence models (Hupkes et al. 2018).

import agmodel
trace = agmodel.load("lookup-guided").predict("000 t1 t2")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import agmodel.pretrained.settings  # noqa: F401  (it registers its model, as a plugin does)
from agmodel.version import __version__ as __version__

if TYPE_CHECKING:
    from agmodel.api import compare, import_model, load, train
    from agmodel.errors import InputError
    from agmodel.guidance.any_model import align, guidance_loss, subword_links
    from agmodel.runs.run import Run
    from agmodel.trace import Trace, show

__all__ = ["InputError", "Run", "Trace", "compare", "import_model", "load", "train"]
__all__ += ["align", "guidance_loss", "show", "subword_links"]  # for anyone's own model

_HOMES = {"InputError": "errors", "Run": "runs.run", "Trace": "trace", "show": "trace"}
_HOMES |= dict.fromkeys(["align", "guidance_loss", "subword_links"], "guidance.any_model")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'agmodel' has no attribute '{name}'")
    return getattr(import_module(f"agmodel.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
