"""The training loop: from a run's last save, or from nothing, to its final scores."""

import copy
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from agmodel.config import Settings
from agmodel.data.example import Example
from agmodel.errors import InputError
from agmodel.models.layers import allow_bfloat16
from agmodel.runs import folder as files
from agmodel.runs.record import Record
from agmodel.runs.row_results import KeptLinks, write_row_results
from agmodel.runs.run import Run
from agmodel.runs.snapshots import write_snapshots
from agmodel.runs.stored import LENGTH_COLUMNS
from agmodel.runs.weights import load_weights, new_model, new_predictor
from agmodel.tasks.base import Task
from agmodel.training import final_scores
from agmodel.training.progress import TRAINING, Watcher
from agmodel.training.recorder import Recorder, write_table
from agmodel.training.resuming import load_state, save_state
from agmodel.training.step_rows import training_batches
from agmodel.training.update import make_optimizer, update, update_average

_ONE_AT_A_TIME = threading.Lock()  # threads, as on a Dask worker, would share torch's seed


def fit(run: Run, task: Task, device: torch.device, watch: Watcher) -> None:
    """Train a run from its last save, or from nothing, and then write its final scores."""
    with own_torch_state(run.settings, device), allow_bfloat16(bool(run.record.bfloat16)):
        record = Trainer(run, task, device).train(watch)
        if run.is_private:
            record = _without_quoted_rows(run, record)
        _finish(run.path, record, task, device, watch)


class Trainer:
    """A run's model, optimiser and recorder, as they were at its last save."""

    def __init__(self, run: Run, task: Task, device: torch.device) -> None:
        self.run = run
        self.task = task
        self.device = device
        self.model = new_model(run.record).to(device)
        self.optimizer = make_optimizer(self.model)
        self.evaluated_model = self.model
        self.saved_modules: torch.nn.Module = self.model
        if run.settings.average_weights:
            self.evaluated_model = copy.deepcopy(self.model)
            self.saved_modules = torch.nn.ModuleList([self.model, self.evaluated_model])
        self.predictor = new_predictor(self.evaluated_model, run.record, task)
        self.resumed_step = load_state(run.path, self.saved_modules, self.optimizer)
        self.evaluation_steps = _evaluation_steps(run.record)
        self.recorder = Recorder(run, self.predictor, self.evaluation_steps, self.resumed_step)
        self.started = time.monotonic() - run.record.seconds

    def train(self, watch: Watcher) -> Record:
        """Take the remaining steps, or stop early, and return the run's record after them."""
        total = self.run.record.total_steps
        step = self.resumed_step or 0
        watch.progress(TRAINING, step, total)
        batches = training_batches(self.task, self.run.settings, step)
        try:
            if self.resumed_step is None:
                self._evaluate_and_save(0)
            while step < total and not self.recorder.stalled:
                step += 1
                self._take_step(step, next(batches))
                if step in self.evaluation_steps:
                    self._evaluate_and_save(step)
                watch.progress(TRAINING, step, total)
        except FloatingPointError:
            best_step = files.read_record(self.run.path).best_step
            raise InputError(
                f"The loss became NaN at step {step}, so training stopped. {self.run.path} keeps "
                f"the best checkpoint, from step {best_step}. Try a lower learning rate."
            ) from None
        if step < total:
            watch.progress(TRAINING, step, step)
            watch.note(f"Validation has stopped improving, so training ends at step {step:,}.")
        return self._record_at(step).model_copy(update={"total_steps": step})

    def _take_step(self, step: int, rows: list[Example]) -> None:
        settings = self.run.settings
        _seed(settings.seed * 2**24 + step, self.device)
        share_done = (step - 1) / self.run.record.total_steps
        self.optimizer.rate = _learning_rate(settings, share_done)
        batch = self.predictor.batcher(rows, self.device)
        update(self.model, self.optimizer, batch)
        if settings.average_weights:
            update_average(self.evaluated_model, self.model, step)

    def _evaluate_and_save(self, step: int) -> None:
        self.evaluated_model.eval()
        self.recorder.record(step)
        save_state(self.run.path, step, self.saved_modules, self.optimizer)
        files.write_record(self.run.path, self._record_at(step))
        self.model.train()

    def _record_at(self, step: int) -> Record:
        seconds = round(time.monotonic() - self.started, 1)
        changes = {"step": step, "best_step": self.recorder.best_step, "seconds": seconds}
        return self.run.record.model_copy(update=changes)


def _evaluation_steps(record: Record) -> list[int]:
    """Return evenly spaced steps, from 0 to the last."""
    count = record.settings.evaluations
    return sorted({round(record.total_steps * number / count) for number in range(count + 1)})


def _finish(folder: Path, record: Record, task: Task, device: torch.device, watch: Watcher) -> None:
    """Score the chosen checkpoint as it is stored, and mark the run as finished."""
    started = time.monotonic()
    settings = record.settings
    predictor = new_predictor(load_weights(folder, record, device), record, task)
    scores, row_results = final_scores.by_split(predictor)
    lengths = final_scores.by_length(predictor)
    write_row_results(folder / files.ROW_RESULTS, row_results, _links_to_keep(record, task))
    write_table(folder / files.LENGTHS, lengths, LENGTH_COLUMNS)
    notes = final_scores.fit_notes(settings, scores)
    for note in notes:
        watch.note(note)
    data = {"kept": record.data.kept and settings.keep_data, "notes": record.data.notes + notes}
    changes = {
        "finished": True,
        "scores": scores,
        "probes": len(lengths),
        "probed_splits": list(task.probed_splits),
        "seconds": round(record.seconds + time.monotonic() - started, 1),
        "data": record.data.model_copy(update=data),
    }
    files.write_record(folder, record.model_copy(update=changes))


def _links_to_keep(record: Record, task: Task) -> KeptLinks:
    """Return the inferred links of a run that drops its rows, which its files cannot give back."""
    drops_rows = record.data.fingerprint and not record.settings.keep_data
    links: KeptLinks = {}
    if drops_rows and record.settings.weights != "none":
        for name in record.data.inferred:
            links[name] = [row.guidance for row in task.split(name)]
    return links


def _without_quoted_rows(run: Run, record: Record) -> Record:
    """Erase the recorded attention and return the record without notes, as both may quote rows."""
    write_snapshots(run.path / files.SNAPSHOTS, [])
    data = record.data.model_copy(update={"notes": []})
    return record.model_copy(update={"data": data})


def _learning_rate(settings: Settings, share_done: float) -> float:
    """Return the rate, which falls linearly to zero during the cooldown."""
    share_left = 1 - share_done
    if share_left < settings.cooldown:
        return settings.learning_rate * (share_left / settings.cooldown)
    return settings.learning_rate


def _seed(seed: int, device: torch.device) -> None:
    """Seed torch on the CPU and on the device.

    Training does so at each step, so that resuming needs no saved state of a generator.
    """
    seed = random.Random(seed).getrandbits(32)
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        torch.get_device_module(device).manual_seed(seed)


@contextmanager
def own_torch_state(settings: Settings, device: torch.device) -> Iterator[None]:
    """Set the run's seed and thread count, and afterwards put back those of the process."""
    devices = [] if device.type == "cpu" else [device]
    with _ONE_AT_A_TIME, torch.random.fork_rng(devices=devices, device_type=device.type):
        threads = torch.get_num_threads()
        try:
            torch.set_num_threads(settings.threads)
            torch.set_flush_denormal(True)  # Adam's averages decay into them, which is slow
            torch.default_generator.manual_seed(settings.seed)  # weights are drawn on the CPU
            yield
        finally:
            torch.set_num_threads(threads)
            torch.set_flush_denormal(False)
