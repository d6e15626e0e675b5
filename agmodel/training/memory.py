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

CPU = torch.device("cpu")
FLOAT_BYTES = 4
GB = 2**30
LIMIT = 8 * GB
PROCESS = 1 * GB  # Python, torch, and an evaluation's batch, which the predictor bounds
PER_WEIGHT = 24  # bytes: 16 with its gradient and Adam's state, and more while resuming
PER_KEPT = 1.5  # for each byte kept for the backward pass; the allocator leaves gaps between steps
PER_PASSING = 3  # for each byte alive at once: itself, its gradient, and one being summed


def check_memory(settings: Settings, task: Task) -> None:
    """Refuse a run whose weights, longest decoding and largest batch would pass the limit.

    Frozen weights come on top. Loading checks those against free memory.
    """
    rows = task.split("train")
    record = new_record(settings, "", describe_data(task, "given"), 0)
    batcher = batcher_of(record)
    outputs = len(batcher.targets)
    with own_torch_state(settings, CPU):
        shapes_only = empty_model(record)
    weights = sum(weight.numel() for weight in shapes_only.parameters() if weight.requires_grad)
    decoding_bytes = _longest_decoding_bytes(shapes_only, task, outputs)
    room = LIMIT - PROCESS - PER_WEIGHT * weights - decoding_bytes
    over = f"training would take over {LIMIT // GB} GB of memory"
    if room < 0:
        raise InputError(
            f"With {weights:,} weights and {outputs:,} kinds of output, {over}. Use smaller "
            "hidden and embedding sizes, or smaller tokens, of which there are fewer kinds."
        )
    longest_source = max((row.source for row in rows), key=len)
    longest_target = max((row.target for row in rows), key=len)
    largest_row = Example(longest_source, longest_target)
    with own_torch_state(settings, CPU):
        fitting = _fitting_rows(new_model(record), batcher, largest_row, room)
    if min(settings.batch_size, len(rows)) > fitting:
        advice = f"a batch size of {fitting} or less" if fitting else "a smaller hidden size"
        longest = max(len(longest_source), len(longest_target))
        raise InputError(f"With rows of up to {longest:,} tokens, {over}. Use {advice}.")


def _longest_decoding_bytes(model: Model, task: Task, outputs: int) -> int:
    """Return the bytes that decoding takes for one row that never stops."""
    length_ratio = max(len(row.target) / len(row.source) for row in task.split("train"))
    splits = task.split_names if task.corpus else ["train"]  # generated rows are short
    rows = [row for name in splits for row in task.split(name)]
    positions = max(len(row.source) for row in rows)
    step_limit = min(round(2 * length_ratio * positions), MOST_STEPS)
    longest_target = max(len(row.target) for row in rows)
    steps = max(step_limit, longest_target)
    results = steps * (outputs + 2 * positions * model.layers * model.heads)
    cache = (positions + steps) * model.cache_width
    # The results are held twice: step by step, and then stacked.
    return FLOAT_BYTES * (2 * results + 3 * cache)


def _fitting_rows(model: Model, batcher: Batcher, row: Example, room: int) -> int:
    """Return how many rows like this one fit in a batch of `room` bytes."""
    row = row._replace(guidance=diagonal(row))
    one_row = _batch_bytes(model, batcher([row], CPU), room)
    if one_row > room:
        return 0
    two_rows = _batch_bytes(model, batcher([row, row], CPU), room)
    if two_rows > room:
        return 1
    per_row = max(two_rows - one_row, 1)
    return 1 + (room - one_row) // per_row


def _batch_bytes(model: Model, batch: Batch, room: int) -> int:
    """Return the most bytes that a training step on this batch takes. Counting ends past `room`."""
    settings = model.settings
    forced_attention = model.to_heads(batch.guidance) if settings.follows_guidance else None
    teachers: list[Tensor | None] = []
    if settings.teacher_forcing > 0:
        teachers.append(batch.target)
    if settings.teacher_forcing < 1:
        teachers.append(None)
    costs = []
    for teacher in teachers:
        meter = _Meter(model, room)
        torch.default_generator.manual_seed(0)  # a model may choose its way at random
        hooks = torch.autograd.graph.saved_tensors_hooks(meter.keep, lambda packed: packed)
        with suppress(MemoryError), torch.enable_grad(), hooks, meter:
            model(batch.source, batch.target.size(1), teacher, forced_attention)
        costs.append(meter.bytes)
    return max(costs)


class _Meter(TorchFunctionMode):
    """Counts what the backward pass would need and lets it go, so measuring takes little memory."""

    def __init__(self, model: Model, room: int) -> None:
        super().__init__()
        weights = [weight.untyped_storage() for weight in model.parameters()]
        self.kept_storages = weakref.WeakSet(weights)  # the weights are counted elsewhere
        self.seen_storages = weakref.WeakSet(weights)
        self.room = room
        self.kept = 0
        self.alive = 0
        self.most_alive = 0

    @property
    def bytes(self) -> int:
        return round(PER_KEPT * self.kept) + PER_PASSING * self.most_alive

    def keep(self, tensor: Tensor) -> None:
        """Count a tensor that autograd would save for the backward pass."""
        storage = tensor.untyped_storage()
        if storage not in self.kept_storages:
            self.kept_storages.add(storage)
            self.kept += storage.nbytes()

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if self.bytes > self.room:
            raise MemoryError
        result = func(*args, **kwargs or {})
        if isinstance(result, Tensor):
            self._count_while_alive(result)
        return result

    def _count_while_alive(self, tensor: Tensor) -> None:
        storage = tensor.untyped_storage()
        if storage not in self.seen_storages:
            self.seen_storages.add(storage)
            self._add_alive(storage.nbytes())
            weakref.finalize(storage, self._add_alive, -storage.nbytes())

    def _add_alive(self, size: int) -> None:
        self.alive += size
        self.most_alive = max(self.most_alive, self.alive)
