"""Refusing, before it starts, a run that would not fit in memory.

Nothing here knows a model. Its weights are counted without making them, and what a batch takes is
measured on one row and on two. The factors are from the peak memory of real runs.
"""

import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from agmodel.config import Settings
from agmodel.data.batches import Batch, Batcher
from agmodel.data.example import Example
from agmodel.errors import InputError
from agmodel.guidance.sources import diagonal
from agmodel.inference.predictor import MOST_STEPS
from agmodel.models.base import Model
from agmodel.runs.weights import batcher_of, empty_model, new_model
from agmodel.tasks.base import Task
from agmodel.training.loop import own_torch_state
from agmodel.training.preparation import describe_data, new_record

GB = 2**30
LIMIT = 8 * GB
PROCESS = 1 * GB  # Python, torch, and an evaluation's batch, which the predictor bounds
PER_WEIGHT = 24  # bytes: 16 with its gradient and Adam's state, and more while resuming
PER_KEPT = 1.5  # for each byte kept for the backward pass; the allocator leaves gaps between steps
PER_PASSING = 3  # for each byte alive at once: itself, its gradient, and one being summed


def check_memory(settings: Settings, task: Task) -> None:
    """A pretrained model's frozen weights come on top. Loading checks those against free memory."""
    rows, record = task.split("train"), new_record(settings, "", describe_data(task, "given"), 0)
    batcher = batcher_of(record)
    with own_torch_state(settings, torch.device("cpu")):
        shell, outputs = empty_model(record), len(batcher.targets)
    weights = sum(weight.numel() for weight in shell.parameters() if weight.requires_grad)
    room = LIMIT - PROCESS - PER_WEIGHT * weights - _longest_decoding(shell, task, outputs)
    over = f"training would take over {LIMIT // GB} GB of memory"
    if room < 0:
        raise InputError(
            f"With {weights:,} weights and {outputs:,} kinds of output, {over}. Use smaller "
            "hidden and embedding sizes, or smaller tokens, of which there are fewer kinds."
        )
    padded = Example(*(max(side, key=len) for side in zip(*(row[:2] for row in rows), strict=True)))
    with own_torch_state(settings, torch.device("cpu")):
        fitting = _fitting_rows(new_model(record), batcher, padded, room)
    if min(settings.batch_size, len(rows)) > fitting:
        advice = f"a batch size of {fitting} or less" if fitting else "a smaller hidden size"
        longest = max(len(padded.source), len(padded.target))
        raise InputError(f"With rows of up to {longest:,} tokens, {over}. Use {advice}.")


def _longest_decoding(model: Model, task: Task, outputs: int) -> int:
    """The bytes of one row that never stops: each step's results, then all of them stacked."""
    ratio = max(len(row.target) / len(row.source) for row in task.split("train"))
    splits = task.split_names if task.corpus else ["train"]  # generated rows are short
    rows = [row for name in splits for row in task.split(name)]
    positions = max(len(row.source) for row in rows)
    steps = max(min(round(2 * ratio * positions), MOST_STEPS), *(len(row.target) for row in rows))
    results = steps * (outputs + 2 * positions * model.layers * model.heads)
    return 4 * (2 * results + 3 * (positions + steps) * model.cache_width)


def _fitting_rows(model: Model, batcher: Batcher, row: Example, room: int) -> int:
    row = row._replace(guidance=diagonal(row))
    one = _batch_bytes(model, batcher([row], torch.device("cpu")), room)
    if one > room:
        return 0
    two = _batch_bytes(model, batcher([row, row], torch.device("cpu")), room)
    return 1 if two > room else 1 + (room - one) // max(two - one, 1)


def _batch_bytes(model: Model, batch: Batch, room: int) -> int:
    """Of the costlier way in which training may feed the decoder. Counting ends past `room`."""
    settings, costs = model.settings, []
    given = model.to_heads(batch.guidance) if settings.follows_guidance else None
    for fed in {settings.teacher_forcing > 0, settings.teacher_forcing == 1}:
        meter = _Meter(model, room)
        torch.default_generator.manual_seed(0)  # a model may choose its way by chance
        hooks = torch.autograd.graph.saved_tensors_hooks(meter.keep, lambda packed: packed)
        with suppress(MemoryError), torch.enable_grad(), hooks, meter:
            model(batch.source, batch.target.size(1), batch.target if fed else None, given)
        costs.append(meter.bytes)
    return max(costs)


class _Meter(TorchFunctionMode):
    """Counts what the backward pass would need and lets it go, so measuring takes little memory."""

    def __init__(self, model: Model, room: int) -> None:
        super().__init__()
        weights = [weight.untyped_storage() for weight in model.parameters()]
        self.counted, self.seen = weakref.WeakSet(weights), weakref.WeakSet(weights)
        self.room, self.kept, self.alive, self.most_alive = room, 0, 0, 0

    @property
    def bytes(self) -> int:
        return round(PER_KEPT * self.kept) + PER_PASSING * self.most_alive

    def keep(self, tensor: Tensor) -> None:
        if (storage := tensor.untyped_storage()) not in self.counted:
            self.counted.add(storage)
            self.kept += storage.nbytes()

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if self.bytes > self.room:
            raise MemoryError
        result = func(*args, **kwargs or {})
        if isinstance(result, Tensor) and (storage := result.untyped_storage()) not in self.seen:
            self.seen.add(storage)
            self._count(storage.nbytes())
            weakref.finalize(storage, self._count, -storage.nbytes())
        return result

    def _count(self, size: int) -> None:
        self.alive += size
        self.most_alive = max(self.most_alive, self.alive)
