"""What a run keeps of its training: history, attention, the best weights and final scores."""

import math
import random
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from agmodel.data.example import Example
from agmodel.inference.lengths import probe, summary
from agmodel.inference.metrics import score, score_with_losses
from agmodel.inference.predictor import Predictor
from agmodel.runs import folder as files
from agmodel.runs.folder import Score, Snapshot
from agmodel.runs.run import HISTORY_COLUMNS, LENGTH_COLUMNS, SNAPSHOTS, Run
from agmodel.runs.weights import save_weights
from agmodel.steering import Steering
from agmodel.tasks.base import Task

WATCHED_ROWS = 200  # of each split, at each evaluation
SCORED_TRAINING_ROWS = 1000  # at the end, when the other splits are scored whole
HEADLINE_EXAMPLES = 4


class Recorder:
    def __init__(self, run: Run, predictor: Predictor, after_step: int) -> None:
        """Go on from `after_step`, forgetting whatever a broken run wrote later."""
        self.folder, self.predictor = run.path, predictor
        self.history: list[dict[Any, Any]] = run.history[run.history.step <= after_step].to_dict(
            "records"
        )
        self.snapshots = [snapshot for snapshot in run.snapshots if snapshot.step <= after_step]
        task = predictor.task
        self.watched = {
            name: _guided(task, task.subset(name, WATCHED_ROWS)) for name in task.split_names
        }
        self.examples = self._examples(task)

    @property
    def best_step(self) -> int:
        """The best on validation; the latest wins ties."""
        measure = self.predictor.model.settings.headline_measure
        validation = (row for row in self.history if row["split"] == "validation")
        return int(max((row[measure], row["step"]) for row in validation)[1])

    def record(self, step: int) -> None:
        for name, rows in self.watched.items():
            measured = score_with_losses(self.predictor, rows)
            if not math.isfinite(measured["task_loss"] or 0):
                raise FloatingPointError
            # Rounded as in the file, so that a resumed run breaks ties in the same way.
            rounded = {key: value and round(value, 5) for key, value in measured.items()}
            self.history.append({"step": step, "split": name, **rounded})
        for name, example in self.examples:
            trace = self.predictor.glimpse(example)
            attention = [[round(weight, 2) for weight in row] for row in trace.attention]
            trace = replace(trace, attention=attention, candidates=[], heads=[])
            self.snapshots.append(Snapshot(step=step, split=name, trace=trace))
        if self.best_step == step:
            save_weights(self.folder, self.predictor.model)
        _write_table(self.folder / files.HISTORY, self.history, HISTORY_COLUMNS)
        files.write(
            self.folder / files.TRACES, SNAPSHOTS.dump_json(self.snapshots, exclude_defaults=True)
        )

    def _examples(self, task: Task) -> list[tuple[str, Example]]:
        examples = [
            (name, example)
            for name, rows in self.watched.items()
            for example in rows[: HEADLINE_EXAMPLES if name == task.headline else 1]
        ]
        if task.showcase_length:
            longer = task.sample(task.showcase_length, 1, random.Random("showcase"))
            examples += [("longer", example) for example in longer]
        return examples


def final_scores(run: Run, predictor: Predictor) -> list[Score]:
    """Score the stored weights on every split and by length, with the oracle off and on."""
    task, settings = predictor.task, run.settings
    oracles = [True] if run.needs_oracle else [False, True]
    scores = []
    for name in task.split_names:
        rows = task.subset(name, SCORED_TRAINING_ROWS) if name == "train" else task.split(name)
        rows = _guided(task, rows)
        for oracle in oracles:
            if not oracle or any(row.guidance for row in rows):
                measured = score(predictor, rows, Steering.of(oracle))
                scores.append(Score(name=name, oracle=oracle, examples=len(rows), **measured))
    by_length = []
    for length in task.lengths():
        for oracle in oracles if length <= settings.probe_up_to else []:
            judged = probe(predictor, length, oracle)
            if not oracle or any(outcome.example.guidance for outcome in judged):
                by_length.append(summary(judged, length, oracle, settings.stop_token))
    _write_table(run.path / files.LENGTHS, by_length, LENGTH_COLUMNS)
    return scores


def _guided(task: Task, rows: list[Example]) -> list[Example]:
    return [task.with_guidance(row) for row in rows]


def _write_table(path: Path, rows: list[dict[Any, Any]], columns: list[str]) -> None:
    table = pd.DataFrame(rows, columns=columns)
    files.write(path, table.to_csv(index=False, lineterminator="\n"))
