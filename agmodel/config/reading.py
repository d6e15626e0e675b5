"""How a data file is read: which columns hold what, and how text is split into tokens."""

import codecs
import re
from collections.abc import Container
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

Column = int | str | None
Splitting = Literal["words", "text", "characters"]
FileFormat = Literal["tsv", "csv", "jsonl", "parquet", "scan", "fast_align", "lines"]
ROLES = ("source", "target", "guidance", "features", "group")
COLUMN_AND_PART = re.compile(r"([1-9]\d{0,8})\.([1-9]\d{0,8})")


def parse_column(column: object) -> object:
    """Return a column as a number or a name, or raise a ValueError if it is neither."""
    if isinstance(column, str):
        is_number = re.fullmatch(r"\s*[-+]?\d{1,9}\s*", column)
        column = int(column) if is_number else column.strip()
    if isinstance(column, float) and column % 1:
        raise ValueError('write a part of a column as text, such as "3.1"')
    if column == "" or column is True or (isinstance(column, int | float) and column < 1):
        raise ValueError("a column is a number, counted from 1, or a name in the header")
    return column


class ReadOptions(BaseModel):
    """The settings that say how to read a data file."""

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
    """The files' encoding, such as cp1254. Without it, each is UTF-8, UTF-16 or cp1252."""
    input_format: FileFormat | None = None
    """The format of a file whose suffix says nothing or misleads. lines is one text a line."""
    skip_bad_rows: bool = False
    """Pass over malformed rows, and count and name them."""

    @property
    def columns(self) -> dict[str, int | str]:
        """The columns that were chosen, by what they hold."""
        chosen = {role: getattr(self, f"{role}_column") for role in ROLES}
        if part := COLUMN_AND_PART.fullmatch(str(self.group_column)):
            chosen["group"] = int(part[1])
        return {role: column for role, column in chosen.items() if column is not None}

    def without_columns(self) -> Self:
        """Return these options with no column chosen."""
        return self.model_copy(update={f"{role}_column": None for role in ROLES})

    def splitting(self, side: str) -> Splitting:
        """Return how the sources or the targets are split."""
        by_side = {"source": self.source_tokens, "target": self.target_tokens}
        return by_side.get(side) or self.tokens

    def code_page(self) -> str:
        """Return what a file that is not Unicode is read in, if no encoding is named."""
        return "cp1252"

    def encoding_for_ascii(self) -> str:
        """Return what to write a file back in, if its own text shows no encoding."""
        return "utf_8"

    @field_validator(*(f"{role}_column" for role in ROLES), mode="before")
    @classmethod
    def _number_or_name(cls, column: object) -> object:
        return parse_column(column)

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


class KeptOptions(ReadOptions):
    """A run's options, for a later file. The run's encoding only stands in for Windows-1252."""

    kept_encoding: str | None = None

    def code_page(self) -> str:
        return self.kept_encoding or super().code_page()

    def encoding_for_ascii(self) -> str:
        return self.kept_encoding or super().encoding_for_ascii()


def for_later_file(options: ReadOptions, overrides: Container[str]) -> ReadOptions:
    """Return a run's options as they apply to a file that it was not trained on.

    The format, the encoding and the skipping of bad rows held only for the run's own files. They
    are dropped, unless `overrides` names them.
    """
    own_files_only = ("input_format", "skip_bad_rows", "encoding")
    dropped = {name for name in own_files_only if name not in overrides}
    kept = options.model_dump(include=ReadOptions.model_fields.keys() - dropped)
    return KeptOptions(**kept, kept_encoding=options.encoding)


DEFAULT_OPTIONS = ReadOptions()  # no column is chosen, and tokens are words
# What a later file may be given anew. How text is split belongs to the run.
OF_A_FILE = [
    *(f"{role}_column" for role in ROLES),
    *("source_suffix", "target_suffix", "encoding", "input_format", "skip_bad_rows"),
]
