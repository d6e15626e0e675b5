"""How a data file is read: which columns hold what, and how text is split into tokens."""

import re
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

Column = int | str | None
Splitting = Literal["words", "characters"]


class Reading(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    source_column: Column = None
    """The sources' column: a number from 1, or a name, which also says that there is a header."""
    target_column: Column = None
    """The targets' column."""
    guidance_column: Column = None
    """The guidance's column."""
    features_column: Column = None
    """The column of features such as N;DAT;PL, which are put before the source."""
    features_separator: str = Field(default=";", min_length=1)
    """What stands between features."""
    tokens: Splitting = "words"
    """How sources and targets are split. With characters, a space is a token."""
    source_tokens: Splitting | None = None
    """How sources are split, if not as tokens says."""
    target_tokens: Splitting | None = None
    """How targets are split, if not as tokens says."""

    @property
    def columns(self) -> dict[str, int | str]:
        """The columns that were chosen, by what they hold."""
        roles = ("source", "target", "guidance", "features")
        chosen = {role: getattr(self, f"{role}_column") for role in roles}
        return {role: column for role, column in chosen.items() if column is not None}

    def splitting(self, side: str) -> Splitting:
        return {"source": self.source_tokens, "target": self.target_tokens}.get(side) or self.tokens

    @field_validator(
        "source_column", "target_column", "guidance_column", "features_column", mode="before"
    )
    @classmethod
    def _number_or_name(cls, column: object) -> object:
        if isinstance(column, str):
            column = int(column) if re.fullmatch(r"\s*[-+]?\d{1,9}\s*", column) else column.strip()
        if column == "" or column is True or (isinstance(column, int | float) and column < 1):
            raise ValueError("a column is a number, counted from 1, or a name in the header")
        return column

    @model_validator(mode="after")
    def _columns_differ(self) -> Self:
        roles: dict[str, str] = {}
        for role, column in self.columns.items():
            other = roles.setdefault(str(column), role)
            if other != role:
                raise ValueError(f"{other}_column and {role}_column are both {column!r}")
        return self


PLAIN = Reading()  # no column is chosen, and tokens are words
