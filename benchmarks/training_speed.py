"""Time a training step: `python -m benchmarks.training_speed`.

The step is set against the textbook model's, and against its limit: the time that its matrix
products would take at the best rate that torch reaches on large matrices, in the step's precision.
All are measured in turns, in CPU time on one thread. A busy machine still slows them unequally.
"""

import random
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch.utils.flop_counter import FlopCounterMode

from agmodel.config import Settings, preset
from agmodel.config.models import Seq2SeqSettings
from agmodel.data.batches import Batch, Batcher, epoch_batches
from agmodel.data.example import Example
from agmodel.data.vocabulary import Vocabulary
from agmodel.models.layers import allow_bfloat16, has_bfloat16
from agmodel.models.seq2seq import Seq2Seq
from agmodel.tasks import make_task
from agmodel.training.update import make_optimizer, update
from benchmarks.measured import TINY, publish
from benchmarks.textbook import Textbook, textbook_update

CASES = [  # preset, batch size, steps a round, and whether it trains in bfloat16
    ("lookup-guided", 1, 24, False),
    ("lookup-guided", 32, 7, False),
    ("rewriting-guided", 128, 8, False),
    ("rewriting-guided", 128, 8, True),
]
ROUNDS = 1 if TINY else 3
MATRIX_SIZES = [256] if TINY else [512, 1024, 2048]  # of the products that give the best rate
CPU = torch.device("cpu")


class Timing(NamedTuple):
    textbook_ms: float
    agmodel_ms: float
    operations: float  # floating-point operations in the products of a step
    precision: torch.dtype
    best_rate: float  # operations a second, in large products of that precision


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def best_rate(precision: torch.dtype) -> float:
    """Return the most floating-point operations a second that a large product reaches."""
    rates = []
    for size in MATRIX_SIZES:
        matrix = torch.randn(size, size).to(precision)
        for other in matrix, matrix.T:
            seconds = cpu_seconds(partial(torch.mm, matrix, other))
            rates.append(2 * size**3 / seconds)
    return max(rates)


def measure(settings: Settings, steps: int, precision: torch.dtype) -> Timing:
    """Return the median times of a step, with what its limit follows from."""
    assert isinstance(settings, Seq2SeqSettings)
    size = settings.batch_size
    rows = make_task(settings).subset("train", steps * size)
    sources = Vocabulary(sorted({token for row in rows for token in row.source}))
    targets = Vocabulary(sorted({token for row in rows for token in row.target}))
    batcher = Batcher(sources, targets, settings.stop_token)
    textbook = Textbook(settings, len(sources), len(targets))
    model = Seq2Seq(settings, len(sources), len(targets))
    textbook_step = partial(textbook_update, textbook, torch.optim.Adam(textbook.parameters()))
    agmodel_step = partial(update, model, make_optimizer(model))
    textbook_batches = epoch_batches(rows, size, False, random.Random(0))
    agmodel_batches = epoch_batches(rows, size, settings.batch_by_length, random.Random(0))

    def train(step: Callable[[Batch], object], batches: list[list[Example]]) -> None:
        for examples in batches:
            step(batcher(examples, CPU))

    def milliseconds(step: Callable[[Batch], object], batches: list[list[Example]]) -> float:
        return 1000 * cpu_seconds(partial(train, step, batches)) / len(batches)

    # These first steps also make Adam's state and the kernels, which are not to be timed.
    train(textbook_step, textbook_batches[:1])
    with FlopCounterMode(display=False) as counter:
        train(agmodel_step, agmodel_batches)
    textbook_times, agmodel_times, rates = [], [], []
    for _ in range(ROUNDS):
        textbook_times.append(milliseconds(textbook_step, textbook_batches))
        agmodel_times.append(milliseconds(agmodel_step, agmodel_batches))
        rates.append(best_rate(precision))
    return Timing(
        textbook_ms=statistics.median(textbook_times),
        agmodel_ms=statistics.median(agmodel_times),
        operations=counter.get_total_flops() / len(agmodel_batches),
        precision=precision,
        best_rate=max(rates),
    )


def cells(timing: Timing) -> dict[str, str]:
    """Return a row of the table, by column."""
    limit_ms = 1000 * timing.operations / timing.best_rate
    precision = str(timing.precision).removeprefix("torch.")
    return {
        "Textbook, ms": f"{timing.textbook_ms:.0f}",
        "agmodel, ms": f"{timing.agmodel_ms:.0f}",
        "Best GFLOP/s": f"{timing.best_rate / 1e9:.0f}, {precision}",
        "Limit, ms": f"{limit_ms:.1f}",
        "Step ÷ limit": f"{timing.agmodel_ms / limit_ms:.1f}",
    }


def main() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # as in training
    rows = []
    for name, size, steps, bfloat16 in CASES:
        if bfloat16 and not has_bfloat16(CPU):
            continue
        settings = preset(name).changed(batch_size=size)
        precision = torch.bfloat16 if bfloat16 else torch.float32
        with allow_bfloat16(bfloat16):
            timing = measure(settings, 1 if TINY else steps, precision)
        rows.append({"Setting": f"`{name}`, batch {size}"} | cells(timing))
    publish("training speed", list(rows[0]), [list(row.values()) for row in rows])


if __name__ == "__main__":
    main()
