"""Training one run, from its settings to its finished folder."""

import itertools
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import torch

from agmodel.config import Settings
from agmodel.data.batches import epoch_batches
from agmodel.data.example import Example
from agmodel.errors import InputError
from agmodel.guidance.origins import weakened
from agmodel.inference.predictor import Predictor
from agmodel.runs import folder as files
from agmodel.runs.folder import Record
from agmodel.runs.run import Run
from agmodel.runs.weights import batcher_of, choose_device, load_weights, new_model
from agmodel.tasks.base import Task
from agmodel.training.preparation import new_record, open_folder, prepare_task
from agmodel.training.recorder import Recorder, final_scores
from agmodel.training.resuming import load_state, save_state
from agmodel.training.update import make_optimizer, update

Watcher = Callable[[Record, int], None]
"""Called with the run's record and the step, before training and after each update."""

_ONE_AT_A_TIME = threading.Lock()  # threads, as on a Dask worker, would share torch's seed


def train(
    settings: Settings,
    folder: Path,
    data: Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
    watch: Watcher = lambda record, step: None,
) -> Run:
    chosen = choose_device(device)
    task = prepare_task(settings, data)
    record = open_folder(folder, new_record(settings, task), task, resume, overwrite)
    if not record.finished:
        with _ONE_AT_A_TIME, _own_torch_state(settings):
            _fit(Run(folder, record), task, chosen, watch)
    (folder / files.RESUME).unlink(missing_ok=True)
    if settings.weights == "none":
        (folder / files.WEIGHTS).unlink(missing_ok=True)
    return Run.open(folder, chosen.type)


def _fit(run: Run, task: Task, device: torch.device, watch: Watcher) -> None:
    record, settings, total = run.record, run.settings, run.record.total_steps
    model, batcher = new_model(record).to(device), batcher_of(record)
    optimizer = make_optimizer(model)
    resumed = load_state(run.path, model, optimizer)
    predictor = Predictor(model, batcher, task, record.data.length_ratio)
    recorder = Recorder(run, predictor, after_step=-1 if resumed is None else resumed)
    evaluated = {
        round(total * n / settings.evaluations) for n in range(1, settings.evaluations + 1)
    }
    started = time.monotonic() - record.seconds

    def write_record(**changes: object) -> None:
        nonlocal record
        changes |= {
            "best_step": recorder.best_step,
            "seconds": round(time.monotonic() - started, 1),
        }
        record = record.model_copy(update=changes)
        files.write_record(run.path, record)

    def save(step: int) -> None:
        model.eval()
        recorder.record(step)
        save_state(run.path, step, model, optimizer)
        write_record(step=step)
        model.train()

    done = resumed or 0
    watch(record, done)
    if resumed is None:
        save(0)
    batches = itertools.islice(_batches(task, settings), done, total)
    for step, examples in enumerate(batches, start=done + 1):
        _seed(settings.seed * 2**24 + step, device)
        for group in optimizer.param_groups:
            group["lr"] = _learning_rate(settings, (step - 1) / total)
        try:
            update(model, optimizer, batcher(examples, device))
            if step in evaluated:
                save(step)
        except FloatingPointError:
            raise InputError(
                f"The loss became NaN at step {step}, so training stopped. {run.path} keeps the "
                f"best checkpoint, from step {record.best_step}. Try a lower learning rate."
            ) from None
        watch(record, step)
    stored = replace(predictor, model=load_weights(run.path, record, device))
    write_record(scores=final_scores(run, stored), step=total, finished=True)


def _batches(task: Task, settings: Settings) -> Iterator[list[Example]]:
    rows = weakened([task.with_guidance(row) for row in task.split("train")], settings)
    rng = random.Random(f"{settings.seed} batches")
    while True:
        yield from epoch_batches(rows, settings.batch_size, settings.batch_by_length, rng)


def _learning_rate(settings: Settings, progress: float) -> float:
    left = 1 - progress
    return settings.learning_rate * (left / settings.cooldown if left < settings.cooldown else 1)


def _seed(seed: int, device: torch.device) -> None:
    """Seeding each step leaves no generator state to save, on any device."""
    seed = random.Random(seed).getrandbits(32)
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        torch.get_device_module(device).manual_seed(seed)


@contextmanager
def _own_torch_state(settings: Settings) -> Iterator[None]:
    """The seed and the thread count belong to the whole process, so they are put back after."""
    threads = torch.get_num_threads()
    try:
        with torch.random.fork_rng(devices=[]):
            torch.set_num_threads(settings.threads)
            torch.set_flush_denormal(True)  # Adam's averages decay into them, which is slow
            torch.manual_seed(settings.seed)
            yield
    finally:
        torch.set_num_threads(threads)
        torch.set_flush_denormal(False)
