"""The arguments that several commands take."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, create_model
from pydantic.fields import FieldInfo
from tyro.conf import Positional, arg

from agmodel.config import MODELS, ReadOptions, Settings
from agmodel.config.reading import OF_A_FILE
from agmodel.config.settings import all_settings

Device = Literal["auto", "cpu", "cuda", "mps"]
DecodingDevice = Annotated[Device, arg(help="Where to decode. auto is the CPU.")]
RunName = Annotated[
    Positional[str], arg(metavar="RUN", help="A run folder, or a shipped run's name.")
]
Json = Annotated[bool, arg(help="Print JSON, and nothing else.")]
Beam = Annotated[int, arg(help="How many outputs to keep while searching; 1 is greedy.")]
Oracle = Annotated[bool, arg(help="Replace attention by the guidance.")]
Overwrite = Annotated[bool, arg(help="Replace an output file that exists.")]
NOT_A_FLAG = "\0"  # put before text that starts with a dash; no real argument can hold it


def _as_flags(fields: dict[str, FieldInfo]) -> Any:
    """Return a model with a flag for each field, which is None unless it is given.

    So a flag that is left out keeps the value that the preset or the run has.
    """
    flags: dict[str, Any] = {}
    for name, field in fields.items():
        value_type: Any = Literal[tuple(MODELS)] if name == "model" else field.annotation
        described = arg(help=field.description, help_behavior_hint=_models_hint(name))
        flags[name] = (Annotated[value_type | None, described], None)
    return create_model("Flags", **flags)


def _models_hint(setting: str) -> str:
    """Return the models that have a setting, in brackets, if only some do."""
    models = [name for name, kind in MODELS.items() if setting in kind.applying]
    return f"({', '.join(models)})" if 0 < len(models) < len(MODELS) else ""


# Made when a command is parsed, so that it has the settings of plugins too.
Changes = Annotated[BaseModel, arg(constructor_factory=lambda: _as_flags(all_settings()))]
ReadingFlags = _as_flags(ReadOptions.model_fields)
ReadingArguments = Annotated[ReadingFlags, arg(prefix_name=False, name="")]  # type: ignore[valid-type]
FileFlags = _as_flags({name: ReadOptions.model_fields[name] for name in OF_A_FILE})
FileArguments = Annotated[FileFlags, arg(prefix_name=False, name="")]  # type: ignore[valid-type]
DEFAULT_READING = ReadingFlags()
AS_TRAINED = FileFlags()


def overrides_of(flags: Any) -> dict[str, Any]:
    """Return the values of the flags that were given, by their settings' names."""
    return flags.model_dump(exclude_none=True)


def read_options_of(flags: Any) -> ReadOptions:
    """Return the default way to read a file, changed by these flags."""
    return Settings().changed(**overrides_of(flags))
