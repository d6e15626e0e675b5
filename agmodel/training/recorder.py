"""What a run keeps at each evaluation: its history, some attention, and the best weights."""

import math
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
    """Evaluates a model in training, writes down how it does, and keeps its best checkpoint."""

    def __init__(
        self, run: Run, predictor: Predictor, evaluation_steps: list[int], resumed_step: int | None
    ) -> None:
        """Go on from `resumed_step`, forgetting whatever an interrupted run wrote later."""
        self.folder = run.path
        self.predictor = predictor
        total_steps = evaluation_steps[-1]
        self.patience = max(math.floor(PATIENCE * total_steps), 1)
        self.earliest_choice = round(run.settings.choose_after * total_steps)

        last_kept = -1 if resumed_step is None else resumed_step
        earlier = run.history[run.history.step <= last_kept]
        self.history: list[dict[Any, Any]] = earlier.to_dict("records")
        self.snapshots = [snapshot for snapshot in run.snapshots if snapshot.step <= last_kept]

        task = predictor.task
        self.scored_rows: dict[str, list[Example]] = {}
        for name in task.split_names:
            rows = task.subset(name, run.settings.watched_rows(name))
            self.scored_rows[name] = [task.with_guidance(row) for row in rows]
        self.examples = _snapshot_examples(task, self.scored_rows)
        self.snapshot_steps = _snapshot_steps(evaluation_steps, self.examples)

    @property
    def best_step(self) -> int:
        """The step that is best on validation, of those that are late enough. The latest wins."""

        def rank(scores: dict[str, Any]) -> tuple[bool, float, int]:
            is_late_enough = scores["step"] >= self.earliest_choice
            return is_late_enough, scores["sequence_accuracy"], scores["step"]

        return int(max(self._validation_history(), key=rank)["step"])

    @property
    def stalled(self) -> bool:
        """Whether to stop early, because validation has not improved for `patience` steps.

        Only a run with auto_steps stops, and not before `earliest_choice` unless every row is
        right. Token accuracy counts as improvement too, since it rises before any row is right.
        """
        history = self._validation_history()
        if not self.predictor.model.settings.auto_steps or not history:
            return False
        latest = history[-1]
        # On a few rows a stall is mostly noise, and to stop would skip the cooldown.
        if latest["step"] < self.earliest_choice and latest["sequence_accuracy"] < 1:
            return False
        best_by_sequence = max(history, key=itemgetter("sequence_accuracy"))
        best_by_token = max(history, key=itemgetter("token_accuracy"))
        last_improvement = max(best_by_sequence["step"], best_by_token["step"])
        return bool(latest["step"] - last_improvement >= self.patience)

    def record(self, step: int) -> None:
        """Evaluate the model as it is after this step, and write the results."""
        self._add_scores(step)
        self._update_snapshots(step)
        if self.best_step == step:
            save_weights(self.folder, self.predictor.model)
        write_table(self.folder / files.HISTORY, self.history, HISTORY_COLUMNS)
        write_snapshots(self.folder / files.SNAPSHOTS, self.snapshots)

    def _validation_history(self) -> list[dict[str, Any]]:
        return [scores for scores in self.history if scores["split"] == "validation"]

    def _add_scores(self, step: int) -> None:
        for name, rows in self.scored_rows.items():
            measured = score_with_losses(self.predictor, rows)
            if not math.isfinite(measured["task_loss"] or 0):
                raise FloatingPointError
            # Rounded as in the file, so that a resumed run breaks ties in the same way.
            rounded = {key: value and round(value, 5) for key, value in measured.items()}
            self.history.append({"step": step, "split": name, **rounded})

    def _update_snapshots(self, step: int) -> None:
        """Keep snapshots of the planned steps, of the best one, and of the one that ends early."""
        kept_steps = self.snapshot_steps | {self.best_step}
        if self.stalled:
            kept_steps.add(step)
        self.snapshots = [snapshot for snapshot in self.snapshots if snapshot.step in kept_steps]
        if step in kept_steps:
            for name, example in self.examples:
                trace = preview(self.predictor, example)
                self.snapshots.append(Snapshot(step=step, split=name, trace=trace))


def write_table(path: Path, rows: list[dict[Any, Any]], columns: list[str]) -> None:
    """Write one of a run's CSV files."""
    table = pd.DataFrame(rows, columns=columns)
    writer.write(path, table.to_csv(index=False, lineterminator="\n"))


def _snapshot_examples(task: Task, splits: dict[str, list[Example]]) -> list[tuple[str, Example]]:
    """Return the rows whose attention is recorded, each with the name of its split.

    They are a few of each split, and the task's showcase. If they are too large together, the first
    ones are dropped.
    """
    examples = []
    for name, rows in splits.items():
        count = HEADLINE_EXAMPLES if name == task.headline else 1
        examples += [(name, row) for row in rows[:count]]
    examples += [("longer", row) for row in task.showcase()]
    while len(examples) > 1 and _cells(examples) > SNAPSHOT_CELLS / 2:
        del examples[0]
    return examples


def _snapshot_steps(evaluation_steps: list[int], examples: list[tuple[str, Example]]) -> set[int]:
    """Return as many of the steps as there is room for, evenly spaced from the last one back."""
    room = SNAPSHOT_CELLS // _cells(examples) - 1  # one place is kept for the best step
    if room <= 0:
        return set()
    stride = math.ceil(len(evaluation_steps) / room)
    return set(evaluation_steps[::-stride])


def _cells(examples: list[tuple[str, Example]]) -> int:
    """Return the size of one step's snapshots, with their tokens' characters counted as cells."""
    cells = 0
    for _, example in examples:
        attention = (len(example.target) + 3) * (len(example.source) + 1)
        characters = sum(map(len, example.source + 2 * example.target))
        cells += attention + characters
    return cells
