"""The settings that say which attention heads of a model are guided."""

import re

from pydantic import field_validator

from agmodel.config.settings import Settings
from agmodel.errors import InputError


class HeadsSettings(Settings):
    """The settings of a model with several attention heads, of which some are guided."""

    guided_layers: str = "last"
    """The decoder layers that are guided: all, last, or numbers from 0 such as 0,2."""
    guided_heads: str = "all"
    """The heads that are guided in each of those layers, written in the same way."""

    @field_validator("guided_layers", "guided_heads", mode="before")
    @classmethod
    def _one_spelling(cls, chosen: object) -> str:
        """Return the choice as text, since in a sweep a list would make a run for each member."""
        text = str(chosen).strip("[]() ").lower()
        if text in ("all", "last"):
            return text
        if not re.fullmatch(r"\d{1,4}([\s,]+\d{1,4})*,?", text):
            raise ValueError("give all, last, or numbers from 0 such as 0,2")
        numbers = {int(number) for number in re.findall(r"\d+", text)}
        return ",".join(map(str, sorted(numbers)))

    def guided_among(self, layers: int, heads: int) -> list[tuple[int, int]]:
        """Return the guided heads as (layer, head), for a model of this many layers and heads.

        With a guidance weight of 0, they are all the heads of the last layer.
        """
        if not self.guidance_weight:
            return [(layers - 1, head) for head in range(heads)]
        return [
            (layer, head)
            for layer in _numbers(self.guided_layers, layers, "layer")
            for head in _numbers(self.guided_heads, heads, "head")
        ]


def _numbers(chosen: str, count: int, kind: str) -> list[int]:
    """Return the numbers that a choice stands for, among `count` layers or heads."""
    named = {"all": list(range(count)), "last": [count - 1]}
    numbers = named.get(chosen) or list(map(int, chosen.split(",")))
    if numbers[-1] >= count:
        raise InputError(
            f"There is no {kind} {numbers[-1]} to guide: this model has {kind}s 0 to {count - 1}."
        )
    return numbers
