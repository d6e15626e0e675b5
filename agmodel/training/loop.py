"""The training loop: from a run's last save, or from nothing, to its final scores."""

import copy
import itertools
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from agmodel.config import Settings
from agmodel.data.batches import epoch_batches
from agmodel.data.example import Example
from agmodel.errors import InputError
from agmodel.guidance.weakening import weakened
from agmodel.models.layers import allow_bfloat16
from agmodel.runs import folder as files
from agmodel.runs.record import Record
from agmodel.runs.row_results import write_row_results
from agmodel.runs.run import Run
from agmodel.runs.snapshots import write_snapshots
from agmodel.runs.stored import LENGTH_COLUMNS
from agmodel.runs.weights import load_weights, new_model, new_predictor
from agmodel.tasks.base import Task
from agmodel.training import final_scores
from agmodel.training.augmentation import Augmenter, rows_to_make_up
from agmodel.training.averaging import update_average
from agmodel.training.progress import TRAINING, Watcher
from agmodel.training.recorder import Recorder, write_table
from agmodel.training.resuming import load_state, save_state
from agmodel.training.update import make_optimizer, update

_ONE_AT_A_TIME = threading.Lock()  # threads, as on a Dask worker, would share torch's seed


def fit(run: Run, task: Task, device: torch.device, watch: Watcher) -> None:
    with own_torch_state(run.settings, device), allow_bfloat16(bool(run.record.bfloat16)):
        record = _take_steps(run, task, device, watch)
        record = _without_rows(run, record) if run.is_private else record
        _finish(run.path, record, task, device, watch)


def _take_steps(run: Run, task: Task, device: torch.device, watch: Watcher) -> Record:
    record, settings, total = run.record, run.settings, run.record.total_steps
    model = new_model(record).to(device)
    evaluated_model = copy.deepcopy(model) if settings.average_weights else model
    weights = model if evaluated_model is model else torch.nn.ModuleList([model, evaluated_model])
    optimizer, predictor = make_optimizer(model), new_predictor(evaluated_model, record, task)
    resumed = load_state(run.path, weights, optimizer)
    evaluated = {round(total * n / settings.evaluations) for n in range(settings.evaluations + 1)}
    recorder = Recorder(run, predictor, sorted(evaluated), -1 if resumed is None else resumed)
    started = time.monotonic() - record.seconds

    def saved(step: int) -> Record:
        seconds = round(time.monotonic() - started, 1)
        changes = {"step": step, "best_step": recorder.best_step, "seconds": seconds}
        return record.model_copy(update=changes)

    def save(step: int) -> None:
        evaluated_model.eval()
        recorder.record(step)
        save_state(run.path, step, weights, optimizer)
        files.write_record(run.path, saved(step))
        model.train()

    done = resumed or 0
    watch.progress(TRAINING, done, total)
    batches, step = _batches(task, settings, done), done
    try:
        if resumed is None:
            save(0)
        while step < total and not recorder.stalled:
            step += 1
            _seed(settings.seed * 2**24 + step, device)
            optimizer.rate = _learning_rate(settings, (step - 1) / total)
            update(model, optimizer, predictor.batcher(next(batches), device))
            if evaluated_model is not model:
                update_average(evaluated_model, model, step)
            if step in evaluated:
                save(step)
            watch.progress(TRAINING, step, total)
    except FloatingPointError:
        raise InputError(
            f"The loss became NaN at step {step}, so training stopped. {run.path} keeps the best "
            f"checkpoint, from step {files.read_record(run.path).best_step}. Try a lower "
            "learning rate."
        ) from None
    if step < total:
        watch.progress(TRAINING, step, step)
        watch.note(f"Validation has stopped improving, so training ends at step {step:,}.")
    return saved(step).model_copy(update={"total_steps": step})


def _finish(folder: Path, record: Record, task: Task, device: torch.device, watch: Watcher) -> None:
    started, settings = time.monotonic(), record.settings
    predictor = new_predictor(load_weights(folder, record, device), record, task)
    (scores, rows), lengths = final_scores.by_split(predictor), final_scores.by_length(predictor)
    lost = record.data.inferred if record.data.fingerprint and not settings.keep_data else []
    links = {name: [row.guidance for row in task.split(name)] for name in lost}
    write_row_results(folder / files.ROW_RESULTS, rows, links if settings.weights != "none" else {})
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


def _without_rows(run: Run, record: Record) -> Record:
    """Recorded attention holds whole rows, and a note on reading the files may quote one."""
    write_snapshots(run.path / files.SNAPSHOTS, [])
    return record.model_copy(update={"data": record.data.model_copy(update={"notes": []})})


def _batches(task: Task, settings: Settings, done: int) -> Iterator[list[Example]]:
    """The rows of each step after the first `done`."""
    rows = [task.with_guidance(row) for row in task.split("train")]
    made_up = rows_to_make_up(settings.made_up_rows, rows)
    rows = weakened(rows, settings.guidance_share, settings.guidance_noise, settings.seed)
    rng = random.Random(f"{settings.seed} batches")
    size, by_length = settings.batch_size, settings.batch_by_length
    epochs = (epoch_batches(rows, size, by_length, rng) for _ in itertools.count())
    batches = itertools.islice(itertools.chain.from_iterable(epochs), done, None)
    if not settings.made_up_rows:
        return batches
    augmenter = Augmenter(rows, made_up, masks=settings.kind.copies)
    rngs = (random.Random(f"{settings.seed} made up {step}") for step in itertools.count(done))
    return map(augmenter.varied, batches, rngs)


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
def own_torch_state(settings: Settings, device: torch.device) -> Iterator[None]:
    """The seed and the thread count belong to the whole process, so they are put back after."""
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
