"""What a run folder holds, read when first asked for. None of it needs torch."""

import io
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
from safetensors import SafetensorError, safe_open

from agmodel.config import Settings
from agmodel.data.corpus import Corpus
from agmodel.data.example import Example
from agmodel.errors import InputError, run_name
from agmodel.runs import disk, format_1, row_results
from agmodel.runs import folder as files
from agmodel.runs.dataset_copy import load_examples
from agmodel.runs.record import METRICS, Record, Score
from agmodel.runs.snapshots import Snapshot, read_snapshots
from agmodel.tasks import make_task, task_type
from agmodel.tasks.base import Task

HISTORY_COLUMNS = ["step", "split", "task_loss", "guidance_loss", *METRICS]
LENGTH_COLUMNS = ["length", "oracle", "examples", *METRICS]
KINDS = {"name": str, "split": str, "oracle": bool, "step": int, "length": int, "examples": int}
CUT_SHORT = "some of it is missing"


@dataclass(frozen=True, eq=False)
class StoredRun:
    path: Path
    record: Record
    device: str = "cpu"
    uploaded: dict[str, list[Example]] = field(default_factory=dict)  # rows that it does not keep

    def file(self, name: str) -> Path:
        return files.home(self.path) / name

    @property
    def settings(self) -> Settings:
        return self.record.settings

    @property
    def needs_oracle(self) -> bool:
        return self.settings.supervision == "oracle"

    @property
    def has_weights(self) -> bool:
        return self.record.imported or self.file(files.WEIGHTS).is_file()

    @property
    def has_row_results(self) -> bool:
        return self.file(files.ROW_RESULTS).is_file()

    @property
    def has_rows(self) -> bool:
        """Whether it keeps its data or can generate it."""
        return self.record.data.kept or not self.record.data.fingerprint

    @property
    def is_private(self) -> bool:
        """Whether, once finished, it holds no row of the files that it was given."""
        keeps = self.settings.keep_data or self.settings.keep_examples
        return bool(self.record.data.fingerprint) and not keeps

    @cached_property
    def has_begun(self) -> bool:
        """Whether the first evaluation has been saved."""
        saved = (self.file(name).exists() for name in (files.SNAPSHOTS, format_1.TRACES))
        return self.record.finished or any(saved)

    @property
    def headline_split(self) -> str:
        """The split that tells most."""
        names = list(self.record.data.digests) or [""]
        wanted = task_type(self.settings.task).headline
        return wanted if wanted in names else names[-1]

    @property
    def has_inferred_links(self) -> bool:
        """Whether the oracle follows inferred links on that split."""
        return self.headline_split in self.record.data.inferred

    @property
    def scores(self) -> pd.DataFrame:
        """The chosen checkpoint's scores on each split, with the oracle off and on."""
        rows = [score.model_dump() for score in self.record.scores]
        columns = {name: [row[name] for row in rows] for name in Score.model_fields}
        arrays: dict[str, np.ndarray] = {
            name: np.array(values, KINDS.get(name, float)) for name, values in columns.items()
        }
        return self._with_accuracy(pd.DataFrame(arrays))

    @cached_property
    def test_score(self) -> float:
        """The mean accuracy over its tests or, without any, that on validation."""
        own = [score for score in self.record.scores if score.oracle == self.needs_oracle]
        return fmean(score.sequence_accuracy or 0 for score in own[2:] or own[1:]) if own else 0

    def unsteered(self, table: pd.DataFrame) -> pd.DataFrame:
        """Of `scores` or `lengths`, the rows of the model as it runs when left alone."""
        return table[table.oracle == self.needs_oracle]

    @cached_property
    def history(self) -> pd.DataFrame:
        """Both losses and every metric, for each split at each evaluation."""
        table, record = self._table(files.HISTORY, HISTORY_COLUMNS), self.record
        last = table.split[table.step == record.step]
        if self.has_begun and len(last) < len(record.data.digests):
            raise disk.damaged(self.file(files.HISTORY), CUT_SHORT)
        return table

    @cached_property
    def lengths(self) -> pd.DataFrame:
        """Accuracy by length, as recorded at the end of training."""
        table = self._table(files.LENGTHS, LENGTH_COLUMNS)
        if len(table) < (self.record.probes or 0):
            raise disk.damaged(self.file(files.LENGTHS), CUT_SHORT)
        return table

    @property
    def row_results(self) -> pd.DataFrame:
        """How each held-out row went. Empty until a run has finished, and in format 1."""
        if not self.has_row_results:
            return pd.DataFrame(columns=row_results.COLUMNS)
        return row_results.read_row_results(self.file(files.ROW_RESULTS))

    @property
    def feature_results(self) -> pd.DataFrame:
        """For each held-out split and feature, how many rows have it and how many were right."""
        if not self.has_row_results:
            return pd.DataFrame(columns=row_results.FEATURE_COLUMNS)
        return row_results.read_feature_results(self.file(files.ROW_RESULTS))

    @property
    def snapshots(self) -> list[Snapshot]:
        """The attention recorded in training."""
        return _snapshots(self) if self.has_begun else []

    @property
    def task(self) -> Task:
        data = self.record.data
        return _task_on_rows(self) if data.kept or data.fingerprint else make_task(self.settings)

    def split(self, name: str) -> list[Example]:
        """The rows of one of the run's own splits."""
        task, data = self.task, self.record.data
        if name in data.digests and name not in task.split_names:
            raise InputError(
                f"{run_name(self.path)} does not hold its rows. Give it its {name} file."
            )
        if task.digest(name) != data.digests.get(name) and (
            data.kept or task.digest(name, guided=False) != data.pair_digests.get(name)
        ):
            raise InputError(
                f"The split {name} is not the data that {run_name(self.path)} was made with."
            )
        return [task.with_guidance(example) for example in task.split(name)]

    def verify(self) -> None:
        """Raise an InputError if a file of the run is damaged, without loading the model."""
        if not self.has_begun:
            return
        record, _ = self.record, (self.history, self.lengths, self.row_results)
        kept = [files.data_path(files.home(self.path), split) for split in record.data.digests]
        parts = {
            files.RECORD: record.scores or not record.finished or record.imported,
            files.SNAPSHOTS: self.snapshots or self.is_private,
            files.DATA: not record.data.kept or all(path.is_file() for path in kept),
        }
        for name, content in parts.items():
            if not content:
                raise disk.damaged(self.file(name), CUT_SHORT)
        if self.file(files.WEIGHTS).exists() or (
            record.finished and self.settings.weights != "none"
        ):
            try:
                safe_open(self.file(files.WEIGHTS), "numpy")
            except (SafetensorError, OSError) as error:
                raise disk.damaged(self.file(files.WEIGHTS), error) from None

    def _table(self, name: str, columns: list[str]) -> pd.DataFrame:
        path = self.file(name)
        unwritten = not self.record.finished and not path.exists()
        content = f"{','.join(columns)}\n".encode() if unwritten else disk.read(path)
        if not content.endswith(b"\n"):
            raise disk.damaged(path, CUT_SHORT)
        try:
            table = pd.read_csv(
                io.BytesIO(content),
                dtype={column: KINDS.get(column, float) for column in columns},
                keep_default_na=False,  # a split may be called NA
                na_values=[""],
            )
            return self._with_accuracy(table[columns])
        except (ValueError, KeyError) as error:
            raise disk.damaged(path, error) from None

    def _with_accuracy(self, table: pd.DataFrame) -> pd.DataFrame:
        """Without a stop token the two accuracies are one. Older runs stored only the second."""
        if self.settings.stop_token:
            return table
        return table.assign(sequence_accuracy=table.length_given_accuracy)


# These parts are large, so only those of the runs last used stay in memory.


@lru_cache(maxsize=32)
def _snapshots(run: StoredRun) -> list[Snapshot]:
    path, older = run.file(files.SNAPSHOTS), run.file(format_1.TRACES)
    if older.exists() and not path.exists():
        return format_1.read_snapshots(older)
    return read_snapshots(path)


@lru_cache(maxsize=6)
def _task_on_rows(run: StoredRun) -> Task:
    data = run.record.data
    splits = {name: _copied_rows(run, name) for name in data.digests} if data.kept else run.uploaded
    corpus = Corpus(splits, data.tokenizer, name=data.name, fingerprint=data.fingerprint)
    return make_task(run.settings, corpus, data.inferred)


def _copied_rows(run: StoredRun, split: str) -> list[Example]:
    path = files.data_path(files.home(run.path), split)
    content = disk.read(path)
    try:
        return load_examples(content.decode())
    except ValueError as error:
        raise disk.damaged(run.file(files.DATA), error) from None
