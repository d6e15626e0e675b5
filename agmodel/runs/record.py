"""The content of run.json: who a run is, how it was made, and how it scored."""

import pkgutil
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, SerializeAsAny, ValidationInfo, field_validator

from agmodel.config.settings import StoredSettings
from agmodel.data.tokenizer import Tokenizer
from agmodel.messages import Message

FORMAT_VERSION = 3


class Score(BaseModel):
    """The chosen checkpoint's accuracies on one split, with the oracle off or on."""

    name: str
    oracle: bool
    examples: int
    sequence_accuracy: float | None
    length_given_accuracy: float | None
    final_accuracy: float | None
    token_accuracy: float | None
    attention_accuracy: float | None


METRICS = [name for name in Score.model_fields if name.endswith("_accuracy")]


class DataRecord(BaseModel):
    """What a run knows of its data, whether or not it keeps the rows."""

    kept: bool  # in the run's data folder; otherwise it is generated again, or not there
    name: str = ""  # of the files that were given, if any were
    fingerprint: str = ""
    digests: dict[str, str]  # by split, in order
    pair_digests: dict[str, str] = {}  # the same without guidance
    tokenizer: SerializeAsAny[Tokenizer]
    guidance: str = "given"  # where it came from: a value of the setting, but never auto
    by_association: bool = False  # links were learned between files' words; never before format 3
    inferred: list[str] = []  # the splits with guidance that the data did not give
    feature_sets: list[str] = []  # as typed, the commonest in training first
    seen_in_training: dict[str, int] = {}  # held-out rows whose source training has, by split
    groups: dict[str, list[str]] = Field(default={}, exclude_if=lambda groups: not groups)  # by row
    length_ratio: float = Field(gt=0, le=1000)
    trained_lengths: tuple[int, int]
    notes: list[Message]
    source_vocabulary: list[str]  # of the training rows; a tokenizer may have its own
    target_vocabulary: list[str]


class Record(BaseModel):
    """The whole of run.json."""

    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    id: str  # lasts through renaming, copying and resuming
    preset: str = ""  # or the settings file, that it started from
    settings: StoredSettings
    plugins: list[str] = []  # the modules that it needs; only ever shown, never imported
    versions: dict[str, str]
    device: str = "cpu"
    bfloat16: bool | None = None  # whether training may use it; None until that is chosen
    total_steps: int
    step: int = 0  # of the last save
    best_step: int = 0
    seconds: float = 0.0
    finished: bool = False
    scores: list[Score] = []
    probes: int = 0  # how many rows lengths.csv has
    probed_splits: list[str] = []  # the splits on which they were measured
    data: DataRecord

    @field_validator("data", mode="before")
    @classmethod
    def _with_own_tokenizer(cls, data: Any, info: ValidationInfo) -> Any:
        """Read a stored tokenizer as the class that the run's kind of model uses."""
        if not (isinstance(data, dict) and "settings" in info.data):
            return data
        tokenizer_class = pkgutil.resolve_name(info.data["settings"].kind.tokenizer_class)
        return data | {"tokenizer": tokenizer_class.model_validate(data.get("tokenizer"))}

    def has_probed(self, splits: Sequence[str]) -> bool:
        """Tell whether lengths.csv was measured on these splits. No splits means drawn inputs."""
        return not splits or set(splits) == set(self.probed_splits)

    @property
    def imported(self) -> bool:
        """Whether it is a model as it was published, with no data and no weights of its own."""
        return not self.data.digests
