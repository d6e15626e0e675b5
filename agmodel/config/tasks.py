"""The settings that built-in tasks add, each with its entry in the registry."""

from typing import Self

from pydantic import Field, model_validator

from agmodel.config.settings import TASK_SETTINGS, Settings

MOST_LOOKUP_ROWS = 500_000


class LookupSettings(Settings):
    bits: int = Field(default=3, ge=2, le=8)
    """Lookup: the length of the bit strings."""
    tables: int = Field(default=8, ge=4, le=32)
    """Lookup: the number of tables. The last two are only ever trained alone."""
    depth: int = Field(default=2, ge=2, le=6)
    """Lookup: the most tables in a training row."""

    @model_validator(mode="after")
    def _rows_fit(self) -> Self:
        rows = 2**self.bits * self.tables**self.depth
        if rows > MOST_LOOKUP_ROWS:
            raise ValueError(
                f"these bits, tables and depth make over {MOST_LOOKUP_ROWS:,} lookup rows"
            )
        return self


TASK_SETTINGS.update(dict.fromkeys(["lookup", "lookup-reversed", "lookup-noisy"], LookupSettings))
