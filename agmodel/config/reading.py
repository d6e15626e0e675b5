"""How a data file is read: which columns hold what, and how text is split into tokens."""

import codecs
import re
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

Column = int | str | None
Splitting = Literal["words", "text", "characters"]
ROLES = ("source", "target", "guidance", "features", "group")
COLUMN_AND_PART = re.compile(r"([1-9]\d{0,8})\.([1-9]\d{0,8})")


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
    group_column: Column = None
    """A label for each row, by which scores are also given. 3.1 is column 3's first feature."""
    features_separator: str = Field(default=";", min_length=1)
    """What stands between features."""
    tokens: Splitting = "words"
    """How sources and targets are split: at spaces (words), at spaces and around punctuation at the
    edges of words (text), or into characters, of which a space is one."""
    source_tokens: Splitting | None = None
    """How sources are split, if not as tokens says."""
    target_tokens: Splitting | None = None
    """How targets are split, if not as tokens says."""
    lowercase: bool = False
    """Put sources and targets in lower case, for training, typed input and scoring."""
    source_suffix: str = "src"
    """Parallel files: the sources are in NAME.src, or in NAME.de with de."""
    target_suffix: str = "tgt"
    """Parallel files: the suffix of the targets' file."""
    encoding: str | None = None
    """The code page of files that are not UTF-8, such as cp1254. By default it is cp1252."""

    @property
    def columns(self) -> dict[str, int | str]:
        """The columns that were chosen, by what they hold."""
        chosen = {role: getattr(self, f"{role}_column") for role in ROLES}
        if part := COLUMN_AND_PART.fullmatch(str(self.group_column)):
            chosen["group"] = int(part[1])
        return {role: column for role, column in chosen.items() if column is not None}

    def splitting(self, side: str) -> Splitting:
        return {"source": self.source_tokens, "target": self.target_tokens}.get(side) or self.tokens

    @field_validator(*(f"{role}_column" for role in ROLES), mode="before")
    @classmethod
    def _number_or_name(cls, column: object) -> object:
        if isinstance(column, str):
            column = int(column) if re.fullmatch(r"\s*[-+]?\d{1,9}\s*", column) else column.strip()
        if isinstance(column, float) and column % 1:
            raise ValueError('write a part of a column as text, such as "3.1"')
        if column == "" or column is True or (isinstance(column, int | float) and column < 1):
            raise ValueError("a column is a number, counted from 1, or a name in the header")
        return column

    @field_validator("source_suffix", "target_suffix")
    @classmethod
    def _without_dot(cls, suffix: str) -> str:
        if not re.fullmatch(r"\.?[\w-]+", suffix):
            raise ValueError("a suffix is what follows the last dot of a file's name, such as de")
        return suffix.removeprefix(".")

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "ascii")  # codecs also knows some that are not for text
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"'{name}' is not an encoding, as cp1254 and shift_jis are") from None

    @model_validator(mode="after")
    def _sides_differ(self) -> Self:
        if self.source_suffix == self.target_suffix:
            raise ValueError(f"source_suffix and target_suffix are both {self.source_suffix!r}")
        roles: dict[str, str] = {}
        for role, column in self.columns.items():
            other = roles.setdefault(str(column), role)
            if role not in (other, "group"):
                raise ValueError(f"{other}_column and {role}_column are both {column!r}")
        return self


PLAIN = Reading()  # no column is chosen, and tokens are words
# What a later file may be given anew. How text is split belongs to the run.
OF_A_FILE = [
    name for name in Reading.model_fields if name.endswith(("column", "suffix", "encoding"))
]
