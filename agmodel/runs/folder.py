"""The files of a run folder, format version 1. Nothing in it is pickled."""

import json
import os
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from agmodel.config.settings import StoredSettings
from agmodel.errors import InputError, first_problem
from agmodel.trace import Trace

FORMAT_VERSION = 1

RECORD = "run.json"
HISTORY = "history.csv"
TRACES = "traces.json"
LENGTHS = "lengths.csv"
WEIGHTS = "model.safetensors"
RESUME = "resume.safetensors"
DATA = "data"
FILES = (RECORD, HISTORY, TRACES, LENGTHS, WEIGHTS, RESUME)

MAX_TEXT_BYTES = 64 * 2**20


class Score(BaseModel):
    name: str
    oracle: bool
    examples: int
    sequence_accuracy: float | None
    length_given_accuracy: float | None
    final_accuracy: float | None
    token_accuracy: float | None
    attention_accuracy: float | None


class Snapshot(BaseModel):
    """The attention on one fixed example at one evaluation."""

    step: int
    split: str
    trace: Trace

    @model_validator(mode="after")
    def _is_drawable(self) -> Self:
        trace = self.trace
        widths = {len(row) for row in trace.attention}
        if len(trace.attention) != len(trace.steps) or widths != {len(trace.source)}:
            raise ValueError("the attention does not fit the tokens")
        return self


class DataRecord(BaseModel):
    kept: bool  # in the run's data folder; otherwise it is generated again
    name: str = ""  # of the folder that was given, if one was
    fingerprint: str = ""
    digests: dict[str, str]  # by split, in order
    dot_is_marker: bool
    length_ratio: float = Field(gt=0, le=1000)
    trained_lengths: tuple[int, int]
    notes: list[str]
    source_vocabulary: list[str]
    target_vocabulary: list[str]


class Record(BaseModel):
    """The content of run.json."""

    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    settings: StoredSettings
    versions: dict[str, str]
    total_steps: int
    step: int = 0  # of the last save
    best_step: int = 0
    seconds: float = 0.0
    finished: bool = False
    scores: list[Score] = []
    data: DataRecord


def read_record(folder: Path) -> Record:
    if not (folder / RECORD).is_file():
        raise InputError(f"{folder} is not a run folder: it has no {RECORD}.")
    try:
        fields = json.loads(read_text(folder / RECORD))
        if fields["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"The run {folder.name} has format version {fields['format_version']}, and this "
                f"agmodel reads up to {FORMAT_VERSION}. Upgrade agmodel to open it."
            )
        return Record(**fields)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise damaged(folder / RECORD, error) from None


def read_text(path: Path) -> str:
    try:
        if not path.is_file() or path.stat().st_size > MAX_TEXT_BYTES:
            raise damaged(path, "it is missing, or far too large")
        return path.read_text(encoding="utf-8")
    except (OSError, UnicodeError) as error:
        raise damaged(path, error) from None


def damaged(path: Path, cause: object) -> InputError:
    reason = first_problem(cause) if isinstance(cause, ValidationError) else cause
    return InputError(f"The run {path.parent.name} is damaged. {path.name}: {reason}")


def write(path: Path, content: str | bytes) -> None:
    """Replace a file whole or not at all, also on a full disk or a crash."""
    partial = path.with_name(path.name + ".partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if partial.is_file():
            partial.unlink()
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def write_record(folder: Path, record: Record) -> None:
    write(folder / RECORD, record.model_dump_json(indent=1) + "\n")


def data_path(folder: Path, split: str) -> Path:
    return folder / DATA / f"{Path(split).name}.jsonl"
