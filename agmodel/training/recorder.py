"""What a run keeps at each evaluation: its history, some attention, and the best weights."""

import math
import random
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd

from agmodel import writer
from agmodel.data.example import Example
from agmodel.inference.metrics import score_with_losses
from agmodel.inference.predictor import Predictor
from agmodel.inference.tracing import preview
from agmodel.runs import folder as files
from agmodel.runs.run import Run
from agmodel.runs.snapshots import Snapshot, write_snapshots
from agmodel.runs.stored import HISTORY_COLUMNS
from agmodel.runs.weights import save_weights
from agmodel.tasks.base import Task

PATIENCE = 0.4  # the share of a run's most steps that it goes on without a better score
HEADLINE_EXAMPLES = 4
SNAPSHOT_CELLS = 2**21  # of attention in all; the largest map that a row can have is half of this


class Recorder:
    def __init__(self, run: Run, predictor: Predictor, steps: list[int], after_step: int) -> None:
        """Go on from `after_step`, forgetting whatever a broken run wrote later."""
        self.folder, self.predictor = run.path, predictor
        self.patience = max(math.floor(PATIENCE * steps[-1]), 1)
        self.earliest = round(run.settings.choose_after * steps[-1])
        earlier = run.history[run.history.step <= after_step]
        self.history: list[dict[Any, Any]] = earlier.to_dict("records")
        self.snapshots = [snapshot for snapshot in run.snapshots if snapshot.step <= after_step]
        task = predictor.task
        sizes = {name: run.settings.watched_rows(name) for name in task.split_names}
        self.watched = {
            name: [task.with_guidance(row) for row in task.subset(name, size)]
            for name, size in sizes.items()
        }
        self.examples = self._examples(task)
        # Long rows are recorded at fewer steps. The checkpoint's is always among them.
        room = SNAPSHOT_CELLS // sum(_cells(example) for _, example in self.examples) - 1
        self.recorded_steps = set(steps[:: -math.ceil(len(steps) / room)] if room > 0 else ())

    @property
    def best_step(self) -> int:
        """The best on validation of those that are late enough; the latest wins ties."""
        validation = (row for row in self.history if row["split"] == "validation")
        ranks = (
            (r["step"] >= self.earliest, r["sequence_accuracy"], r["step"]) for r in validation
        )
        return int(max(ranks)[-1])

    @property
    def stalled(self) -> bool:
        """Whether to stop early. Tokens count too, as they improve before any row is right."""
        settings = self.predictor.model.settings
        rows = [row for row in self.history if row["split"] == "validation"]
        if not settings.auto_steps or not rows:
            return False
        # On a few rows a stall is mostly chance, and to stop would skip the cooldown.
        if rows[-1]["step"] < self.earliest and rows[-1]["sequence_accuracy"] < 1:
            return False
        measures = "sequence_accuracy", "token_accuracy"
        improved = max(max(rows, key=itemgetter(measure))["step"] for measure in measures)
        return bool(rows[-1]["step"] - improved >= self.patience)

    def record(self, step: int) -> None:
        for name, rows in self.watched.items():
            measured = score_with_losses(self.predictor, rows)
            if not math.isfinite(measured["task_loss"] or 0):
                raise FloatingPointError
            # Rounded as in the file, so that a resumed run breaks ties in the same way.
            rounded = {key: value and round(value, 5) for key, value in measured.items()}
            self.history.append({"step": step, "split": name, **rounded})
        kept = self.recorded_steps | {self.best_step} | ({step} if self.stalled else set())
        self.snapshots = [snapshot for snapshot in self.snapshots if snapshot.step in kept]
        for name, example in self.examples if step in kept else ():
            trace = preview(self.predictor, example)
            self.snapshots.append(Snapshot(step=step, split=name, trace=trace))
        if self.best_step == step:
            save_weights(self.folder, self.predictor.model)
        write_table(self.folder / files.HISTORY, self.history, HISTORY_COLUMNS)
        write_snapshots(self.folder / files.SNAPSHOTS, self.snapshots)

    def _examples(self, task: Task) -> list[tuple[str, Example]]:
        """A few of each split; of long rows as many as fit, held-out ones before others."""
        examples = [
            (name, example)
            for name, rows in self.watched.items()
            for example in rows[: HEADLINE_EXAMPLES if name == task.headline else 1]
        ]
        if task.showcase_length:
            longer = task.sample(task.showcase_length, 1, random.Random("showcase"))
            examples += [("longer", example) for example in longer]
        while examples[1:] and sum(_cells(example) for _, example in examples) > SNAPSHOT_CELLS / 2:
            del examples[0]
        return examples


def _cells(example: Example) -> int:
    """A snapshot's size, with its tokens' characters counted as cells."""
    characters = sum(map(len, example.source + 2 * example.target))
    return (len(example.target) + 3) * (len(example.source) + 1) + characters


def write_table(path: Path, rows: list[dict[Any, Any]], columns: list[str]) -> None:
    table = pd.DataFrame(rows, columns=columns)
    writer.write(path, table.to_csv(index=False, lineterminator="\n"))
