"""A run, opened."""

import difflib
import io
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open

from agmodel.config import Settings
from agmodel.data.corpus import Corpus
from agmodel.data.example import Example, tokenize
from agmodel.data.files import MAX_BYTES, read_file, without_marker
from agmodel.data.tokenizer import Tokenizer
from agmodel.data.vocabulary import unknown_tokens
from agmodel.errors import InputError
from agmodel.runs import folder as files
from agmodel.runs.folder import Record, Score, Snapshot
from agmodel.steering import Attend, Steering
from agmodel.tasks import make_task, task_type
from agmodel.tasks.base import Task
from agmodel.trace import Trace

if TYPE_CHECKING:
    from agmodel.inference.predictor import Predictor

METRICS = [name for name in Score.model_fields if name.endswith("_accuracy")]
HISTORY_COLUMNS = ["step", "split", "task_loss", "guidance_loss", *METRICS]
LENGTH_COLUMNS = ["length", "oracle", "examples", *METRICS]
KINDS = {"name": str, "split": str, "oracle": bool, "step": int, "length": int, "examples": int}
KEPT_BYTES = 16 * MAX_BYTES  # JSON Lines with guidance can be many times the file that was given
SNAPSHOTS = TypeAdapter(list[Snapshot])


@dataclass(frozen=True, eq=False)
class Run:
    """One trained model in one folder. Its parts are read when first asked for."""

    path: Path
    record: Record
    device: str = "cpu"

    @classmethod
    def open(cls, path: Path, device: str = "cpu") -> "Run":
        return cls(path.absolute(), files.read_record(path), device)

    def __repr__(self) -> str:
        return f"<Run {self.settings.task}, {self.settings.condition}, in {self.path}>"

    @property
    def settings(self) -> Settings:
        return self.record.settings

    @property
    def scores(self) -> pd.DataFrame:
        """The chosen checkpoint's scores on each split, with the oracle off and on."""
        rows = [score.model_dump() for score in self.record.scores]
        columns = {name: [row[name] for row in rows] for name in Score.model_fields}
        return pd.DataFrame(
            {name: np.array(column, KINDS.get(name, float)) for name, column in columns.items()}
        )

    @cached_property
    def history(self) -> pd.DataFrame:
        """Both losses and every metric, for each split at each evaluation."""
        return self._table(files.HISTORY, HISTORY_COLUMNS)

    @cached_property
    def lengths(self) -> pd.DataFrame:
        """Accuracy by length, as recorded at the end of training."""
        return self._table(files.LENGTHS, LENGTH_COLUMNS)

    @property
    def snapshots(self) -> list[Snapshot]:
        """The attention recorded at each evaluation."""
        return _snapshots(self) if self.has_begun else []

    @cached_property
    def has_begun(self) -> bool:
        """Whether the first evaluation has been saved."""
        return self.record.finished or (self.path / files.TRACES).exists()

    def verify(self) -> None:
        """Raise an InputError if a file of the run is damaged, without loading the model."""
        if not self.has_begun:
            return
        record, _ = self.record, self.lengths
        kept = [files.data_path(self.path, split) for split in record.data.digests]
        parts = {
            files.RECORD: record.scores or not record.finished,
            files.HISTORY: len(self.history),
            files.TRACES: self.snapshots,
            files.DATA: not record.data.kept or all(path.is_file() for path in kept),
        }
        for name, content in parts.items():
            if not content:
                raise files.damaged(self.path / name, "some of it is missing")
        if self.has_weights or (self.record.finished and self.settings.weights != "none"):
            try:
                safe_open(self.path / files.WEIGHTS, "numpy")
            except (SafetensorError, OSError) as error:
                raise files.damaged(self.path / files.WEIGHTS, error) from None

    @property
    def has_weights(self) -> bool:
        return (self.path / files.WEIGHTS).is_file()

    @property
    def headline_split(self) -> str:
        """The split that tells most."""
        names, wanted = list(self.record.data.digests), task_type(self.settings.task).headline
        return wanted if wanted in names else names[-1]

    @property
    def needs_oracle(self) -> bool:
        return self.settings.supervision == "oracle"

    @property
    def task(self) -> Task:
        return _kept_task(self) if self.record.data.kept else make_task(self.settings)

    @property
    def predictor(self) -> "Predictor":
        return _predictor(self)

    def split(self, name: str) -> list[Example]:
        """The rows of one of the run's own splits."""
        if self.task.digest(name) != self.record.data.digests.get(name):
            raise InputError(
                f"The split {name} is not the data that {self.path.name} was made with."
            )
        return [self.task.with_guidance(example) for example in self.task.split(name)]

    def example(self, text: str) -> Example:
        """Typed input, with its answer and guidance if the run's files or its task know them."""
        source = without_marker(tokenize(text), self.record.data.dot_is_marker)
        if not source:
            raise InputError(f"The input is empty. {self.task.hint}")
        if self.record.data.kept and (found := self.task.find(source)):
            return self.task.with_guidance(found[1])
        known = self.record.data.source_vocabulary
        for token in source:
            if token not in known:
                nearest = sorted(difflib.get_close_matches(token, known, n=8, cutoff=0))
                raise InputError(
                    f"'{token}' is not a token that this model knows. "
                    f"Nearest: {' '.join(nearest)}. {self.task.hint}"
                )
        return self.task.solve(source) or Example(source, ())

    def steering(self, wanted: Steering) -> Steering:
        return wanted.under(self.settings.supervision)

    def predict(self, text: str, oracle: bool = False, attend: Attend | None = None) -> Trace:
        """Decode one input.

        `oracle` replaces attention by the guidance. `attend` overrides both: {step: position}
        forces single steps, "uniform" and "shifted" control all, and a list combines them.
        """
        example = self.example(text)
        return self.predictor.trace(example, self.steering(Steering.of(oracle, attend)))

    def evaluate(self, *paths: str | Path, oracle: bool = False) -> pd.DataFrame:
        """Score data files, or with none the run's own splits: a row for each."""
        from agmodel.inference.metrics import score

        steering = self.steering(Steering.of(oracle))
        named = [(Path(path).stem, self._read(Path(path))) for path in paths]
        rows = []
        for name, examples in named or [(n, self.split(n)) for n in self.record.data.digests]:
            if steering.needs_guidance and not any(example.guidance for example in examples):
                raise InputError(f"{name} has no guidance for the oracle to follow.")
            scores = score(self.predictor, examples, steering)
            unknown = unknown_tokens(examples, *self.predictor.batcher[:2])
            rows.append(
                {"name": name, "examples": len(examples), **scores, "unknown_tokens": unknown}
            )
        return pd.DataFrame(rows).astype(dict.fromkeys(METRICS, float))

    def _read(self, path: Path) -> list[Example]:
        examples = read_file(path, self.record.data.dot_is_marker).examples
        return [self.task.with_guidance(example) for example in examples]

    def _table(self, name: str, columns: list[str]) -> pd.DataFrame:
        path = self.path / name
        unwritten = not self.record.finished and not path.exists()
        text = ",".join(columns) if unwritten else files.read_text(path)
        try:
            table = pd.read_csv(
                io.StringIO(text),
                dtype={column: KINDS.get(column, float) for column in columns},
                keep_default_na=False,  # a split may be called NA
                na_values=[""],
            )
            return table[columns]
        except (ValueError, KeyError) as error:
            raise files.damaged(path, error) from None


# These parts are large, so only those of the runs last used stay in memory.


@lru_cache(maxsize=32)
def _snapshots(run: Run) -> list[Snapshot]:
    text = files.read_text(run.path / files.TRACES)
    try:
        return SNAPSHOTS.validate_json(text)
    except ValueError as error:
        raise files.damaged(run.path / files.TRACES, error) from None


@lru_cache(maxsize=6)
def _kept_task(run: Run) -> Task:
    data = run.record.data
    paths = {name: files.data_path(run.path, name) for name in data.digests}
    splits = {name: read_file(path, False, KEPT_BYTES).examples for name, path in paths.items()}
    return make_task(run.settings, Corpus(splits, Tokenizer(dot_is_marker=data.dot_is_marker)))


@lru_cache(maxsize=12)
def _predictor(run: Run) -> "Predictor":
    from agmodel.inference.predictor import Predictor
    from agmodel.runs.weights import batcher_of, choose_device, load_weights

    model = load_weights(run.path, run.record, choose_device(run.device))
    return Predictor(model, batcher_of(run.record), run.task, run.record.data.length_ratio)
