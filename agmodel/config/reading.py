"""How a data file is read: which columns hold what, and how text is split into tokens."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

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
