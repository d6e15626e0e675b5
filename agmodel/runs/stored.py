"""What a run folder holds, read when first asked for. None of it needs torch."""

import io
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
from safetensors import SafetensorError, safe_open

from agmodel.config import Settings
from agmodel.data.corpus import Corpus
from agmodel.data.example import Example
from agmodel.errors import InputError, run_name
from agmodel.runs import disk, migration, row_results
from agmodel.runs import folder as files
from agmodel.runs.dataset_copy import load_examples
from agmodel.runs.record import METRICS, Record, Score
from agmodel.runs.snapshots import Snapshot
from agmodel.tasks import make_task, task_type
from agmodel.tasks.base import Task

HISTORY_COLUMNS = ["step", "split", "task_loss", "guidance_loss", *METRICS]
LENGTH_COLUMNS = ["length", "oracle", "examples", *METRICS]
COLUMN_TYPES: dict[str, type] = {  # any other column holds floats
    "name": str,
    "split": str,
    "oracle": bool,
    "step": int,
    "length": int,
    "examples": int,
}
CUT_SHORT = "some of it is missing"


@dataclass(frozen=True, eq=False)
class StoredRun:
    """A run folder's record, tables, attention and rows."""

    path: Path
    record: Record
    device: str = "cpu"
    uploaded: dict[str, list[Example]] = field(default_factory=dict)  # rows that it does not keep

    def file(self, name: str) -> Path:
        """Return the path of one of the run's own files."""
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
        return self.record.finished or migration.has_snapshots(self.file(files.SNAPSHOTS))

    @property
    def headline_split(self) -> str:
        """The split to show first: the task's headline or, if the run lacks it, its last split."""
        names = list(self.record.data.digests) or [""]
        wanted = task_type(self.settings.task).headline
        return wanted if wanted in names else names[-1]

    @property
    def has_inferred_links(self) -> bool:
        """Whether the links of the headline split were inferred."""
        return self.headline_split in self.record.data.inferred

    @property
    def scores(self) -> pd.DataFrame:
        """The chosen checkpoint's scores on each split, with the oracle off and on."""
        columns: dict[str, np.ndarray] = {}
        for name in Score.model_fields:
            values = [getattr(score, name) for score in self.record.scores]
            columns[name] = np.array(values, COLUMN_TYPES.get(name, float))
        return pd.DataFrame(columns)

    @cached_property
    def test_score(self) -> float:
        """The mean accuracy over its tests or, without any, that on validation."""
        held_out = [score for score in self._unsteered_scores() if score.name != "train"]
        tests = [score for score in held_out if score.name != "validation"]
        accuracies = [score.sequence_accuracy or 0 for score in tests or held_out]
        return fmean(accuracies) if accuracies else 0

    @property
    def validation_score(self) -> float | None:
        """The chosen checkpoint's accuracy on the validation rows, once it has finished."""
        scores = {score.name: score.sequence_accuracy for score in self._unsteered_scores()}
        return scores.get("validation")

    def _unsteered_scores(self) -> list[Score]:
        return [score for score in self.record.scores if score.oracle == self.needs_oracle]

    def unsteered(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the rows of `scores` or `lengths` that were measured with the oracle off.

        For an oracle-trained model, which always needs it, they are those with the oracle on.
        """
        return table[table.oracle == self.needs_oracle]

    @cached_property
    def history(self) -> pd.DataFrame:
        """Both losses and every metric, for each split at each evaluation."""
        table = self._table(files.HISTORY, HISTORY_COLUMNS)
        splits_at_last_save = table.split[table.step == self.record.step]
        if self.has_begun and len(splits_at_last_save) < len(self.record.data.digests):
            raise disk.damaged(self.file(files.HISTORY), CUT_SHORT)
        return table

    @cached_property
    def lengths(self) -> pd.DataFrame:
        """Accuracy by length, as recorded at the end of training."""
        table = self._table(files.LENGTHS, LENGTH_COLUMNS)
        if len(table) < self.record.probes:
            raise disk.damaged(self.file(files.LENGTHS), CUT_SHORT)
        return table

    @property
    def row_results(self) -> pd.DataFrame:
        """How each held-out row went. Empty for a run that has no such results."""
        if not self.has_row_results:
            return pd.DataFrame(columns=row_results.COLUMNS)
        table = row_results.read_row_results(self.file(files.ROW_RESULTS))
        task = cache(lambda: self.task) if self.has_rows else None
        return migration.row_results(table, self.record, task)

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

    def pair_digest(self, split: str) -> str:
        """Return a hash of a split's sources and targets, by which runs are paired."""
        return migration.pair_digest(self.record, split, lambda: self.task)

    def split(self, name: str) -> list[Example]:
        """Return the rows of one of the run's own splits, checked against their hash."""
        task, data = self.task, self.record.data
        if name in data.digests and name not in task.split_names:
            raise InputError(
                f"{run_name(self.path)} does not hold its rows. Give it its {name} file."
            )
        is_same = task.digest(name) == data.digests.get(name)
        if not is_same and not data.kept:  # rows that are given back may lack the inferred links
            is_same = task.digest(name, guided=False) == data.pair_digests.get(name)
        if not is_same:
            raise InputError(
                f"The split {name} is not the data that {run_name(self.path)} was made with."
            )
        return [task.with_guidance(example) for example in task.split(name)]

    def verify(self) -> None:
        """Raise an InputError if a file of the run is damaged, without loading the model."""
        if not self.has_begun:
            return
        self._read_tables()
        record = self.record
        kept = [files.data_path(files.home(self.path), split) for split in record.data.digests]
        is_whole = {
            files.RECORD: record.scores or not record.finished or record.imported,
            files.SNAPSHOTS: self.snapshots or self.is_private,
            files.DATA: not record.data.kept or all(path.is_file() for path in kept),
        }
        for name, whole in is_whole.items():
            if not whole:
                raise disk.damaged(self.file(name), CUT_SHORT)
        self._verify_weights()

    def _read_tables(self) -> list[pd.DataFrame]:
        """Read every table that the run stores, which checks it."""
        tables = [self.history, self.lengths]
        if self.has_row_results:
            tables.append(row_results.read_row_results(self.file(files.ROW_RESULTS)))
        return tables

    def _verify_weights(self) -> None:
        path = self.file(files.WEIGHTS)
        is_expected = self.record.finished and self.settings.weights != "none"
        if is_expected or path.exists():
            try:
                safe_open(path, "numpy")
            except (SafetensorError, OSError) as error:
                raise disk.damaged(path, error) from None

    def _table(self, name: str, columns: list[str]) -> pd.DataFrame:
        """Return history.csv or lengths.csv. One that training has yet to write is empty."""
        path = self.file(name)
        unwritten = not self.record.finished and not path.exists()
        content = f"{','.join(columns)}\n".encode() if unwritten else disk.read(path)
        if not content.endswith(b"\n"):
            raise disk.damaged(path, CUT_SHORT)
        try:
            table = pd.read_csv(
                io.BytesIO(content),
                dtype={column: COLUMN_TYPES.get(column, float) for column in columns},
                keep_default_na=False,  # a split may be called NA
                na_values=[""],
            )
            return migration.metrics_table(table[columns], self.record)
        except (ValueError, KeyError) as error:
            raise disk.damaged(path, error) from None


# These parts are large, so only those of the runs last used stay in memory.


@lru_cache(maxsize=32)
def _snapshots(run: StoredRun) -> list[Snapshot]:
    return migration.read_snapshots(run.file(files.SNAPSHOTS))


@lru_cache(maxsize=6)
def _task_on_rows(run: StoredRun) -> Task:
    """Return the run's task on the rows that it keeps, or on those that were given back to it."""
    data = run.record.data
    splits = {name: _copied_rows(run, name) for name in data.digests} if data.kept else run.uploaded
    corpus = Corpus(splits, data.tokenizer, name=data.name, fingerprint=data.fingerprint)
    return make_task(run.settings, corpus, data.inferred)


def _copied_rows(run: StoredRun, split: str) -> list[Example]:
    path = files.data_path(files.home(run.path), split)
    content = disk.read(path)
    try:
        return load_examples(migration.kept_rows(content.decode()))
    except ValueError as error:
        raise disk.damaged(run.file(files.DATA), error) from None
