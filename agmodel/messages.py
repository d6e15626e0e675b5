"""Text for a user that mentions settings, which each interface names in its own way.

    Message("Name its code page with ", Setting("encoding"), ".")

As a string this says --encoding. The dashboard words it with the label of its own field.
"""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema


@dataclass(frozen=True)
class Setting:
    """A setting that a message mentions, perhaps with the value to give it."""

    name: str
    value: str | int = ""


Part = str | Setting
Naming = Callable[[Sequence[Setting]], str]
"""An interface's words for one setting, or for several that stand together."""


def as_flags(settings: Sequence[Setting]) -> str:
    """Return the settings as they are typed on the command line."""
    words = []
    for setting in settings:
        words.append("--" + setting.name.replace("_", "-"))
        if setting.value != "":
            words.append(str(setting.value))
    return shlex.join(words)


class Message(str):
    """A string in the command line's words, which still knows the settings that it mentions.

    An f-string forgets them, so build a longer message as Message(before, message, after).
    """

    parts: tuple[Part, ...]

    def __new__(cls, *pieces: Part) -> Self:
        parts: list[Part] = []
        for piece in pieces:
            parts += piece.parts if isinstance(piece, Message) else [piece]
        message = super().__new__(cls, _worded(parts, as_flags))
        message.parts = tuple(parts)
        return message

    def worded(self, naming: Naming) -> str:
        """Return the text with its settings named by `naming`."""
        return _worded(self.parts, naming)

    def _stored(self) -> str | list[Part]:
        """Return what JSON keeps: plain text, or the parts if there is a setting among them."""
        has_setting = any(isinstance(part, Setting) for part in self.parts)
        return list(self.parts) if has_setting else str(self)

    @classmethod
    def __get_pydantic_core_schema__(cls, _: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        """Let a field of a record hold a message, and take a plain string as one."""
        stored = handler.generate_schema(str | list[Part])

        def read(value: Any, validate: Callable[[Any], Any]) -> Message:
            if isinstance(value, str):
                return cls(value)
            return cls(*validate(value))

        def write(value: str) -> str | list[Part]:
            return cls(value)._stored()

        writing = core_schema.plain_serializer_function_ser_schema(write, return_schema=stored)
        return core_schema.no_info_wrap_validator_function(read, stored, serialization=writing)


def _worded(parts: Sequence[Part], naming: Naming) -> str:
    text = ""
    for are_settings, neighbours in groupby(parts, lambda part: isinstance(part, Setting)):
        together: list[Any] = list(neighbours)
        text += naming(together) if are_settings else "".join(together)
    return text
