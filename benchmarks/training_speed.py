"""Time a training step against the textbook model: `python -m benchmarks.training_speed`.

Both train on one thread in this process, taking turns, on the same rows. Run it on an idle machine.
"""

import random
import statistics
import time
from collections.abc import Callable
from functools import partial

import torch

from agmodel.config import Settings, preset
from agmodel.config.models import Seq2SeqSettings
from agmodel.data.batches import Batch, Batcher, epoch_batches
from agmodel.data.example import Example
from agmodel.data.vocabulary import Vocabulary
from agmodel.models import build_model
from agmodel.tasks import make_task
from agmodel.training.update import make_optimizer, update
from benchmarks.measured import TINY, publish
from benchmarks.textbook import Textbook, textbook_update

# preset, batch size, steps a round
CASES = [("lookup-guided", 1, 24), ("lookup-guided", 32, 7), ("rewriting-guided", 128, 8)]
ROUNDS = 1 if TINY else 3


def compare(settings: Settings, steps: int) -> tuple[float, float]:
    """Median milliseconds a step, for the textbook and for agmodel."""
    assert isinstance(settings, Seq2SeqSettings)
    size = settings.batch_size
    rows = make_task(settings).subset("train", steps * size)
    sources = Vocabulary(sorted({token for row in rows for token in row.source}))
    targets = Vocabulary(sorted({token for row in rows for token in row.target}))
    batcher = Batcher(sources, targets, settings.stop_token)
    textbook = Textbook(settings, len(sources), len(targets))
    model = build_model(settings, len(sources), len(targets))
    slow = partial(textbook_update, textbook, torch.optim.Adam(textbook.parameters()))
    fast = partial(update, model, make_optimizer(model))

    def timed(step: Callable[[Batch], object], batches: list[list[Example]]) -> float:
        start = time.perf_counter()
        for examples in batches:
            step(batcher(examples, torch.device("cpu")))
        return 1000 * (time.perf_counter() - start) / len(batches)

    plain = epoch_batches(rows, size, False, random.Random(0))
    ours = epoch_batches(rows, size, settings.batch_by_length, random.Random(0))
    timed(slow, plain[:1]), timed(fast, ours[:1])  # the first step makes Adam's state
    rounds = [(timed(slow, plain), timed(fast, ours)) for _ in range(ROUNDS)]
    return statistics.median(r[0] for r in rounds), statistics.median(r[1] for r in rounds)


def main() -> None:
    torch.set_num_threads(1)
    rows = []
    for name, size, steps in CASES:
        slow, fast = compare(preset(name).changed(batch_size=size), 1 if TINY else steps)
        rows.append([f"`{name}`, batch {size}", round(slow), round(fast), f"{slow / fast:.1f}×"])
    publish("training speed", ["Setting", "Textbook, ms", "agmodel, ms", "Ratio"], rows)


if __name__ == "__main__":
    main()
