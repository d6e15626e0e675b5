"""The rows of each training step: shuffled, with any weakened guidance and any augmentation."""

import itertools
import random
from collections.abc import Iterator, Sequence

from agmodel.config import Settings
from agmodel.data.batches import epoch_batches
from agmodel.data.example import Example
from agmodel.tasks.base import Task
from agmodel.training.augmentation import Augmenter, WordDropout, augmented_row_count
from agmodel.training.preparation import epoch_rows


def training_batches(task: Task, settings: Settings, done: int) -> Iterator[list[Example]]:
    """Return the rows of each step after the first `done`, without end."""
    rows = [task.with_guidance(row) for row in epoch_rows(settings, task)]
    augmented_rows = augmented_row_count(settings.made_up_rows, rows)
    rows = weakened(rows, settings.guidance_share, settings.guidance_noise, settings.seed)
    rng = random.Random(f"{settings.seed} batches")
    epochs = (
        epoch_batches(rows, settings.batch_size, settings.batch_by_length, rng)
        for _ in itertools.count()
    )
    all_batches = itertools.chain.from_iterable(epochs)
    batches: Iterator[list[Example]] = itertools.islice(all_batches, done, None)
    if settings.made_up_rows:
        augmenter = Augmenter(rows, augmented_rows, masks=settings.kind.copies)
        batches = map(augmenter.augment, batches, _step_rngs(f"{settings.seed} made up", done))
    if settings.word_dropout:
        dropout = WordDropout(rows, settings.word_dropout, settings.kind.copies, task.tokenizer)
        batches = map(dropout.augment, batches, _step_rngs(f"{settings.seed} dropout", done))
    return batches


def weakened(examples: Sequence[Example], share: float, noise: float, seed: int) -> list[Example]:
    """Return the rows with guidance on only a share, and with some steps pointing anywhere."""
    rng = random.Random(f"{seed} guidance")
    rows = list(examples)
    for index in rng.sample(range(len(rows)), round(len(rows) * (1 - share))):
        rows[index] = rows[index]._replace(guidance=None)
    if not noise:
        return rows

    def noisy(row: Example) -> Example:
        steps = tuple(
            (rng.randint(0, len(row.source)),) if links and rng.random() < noise else links
            for links in row.guidance or ()
        )
        return row._replace(guidance=steps or None)

    return [noisy(row) for row in rows]


def _step_rngs(seed: str, done: int) -> Iterator[random.Random]:
    """Return a generator for each step after the first `done`, so that a resumed run repeats."""
    return (random.Random(f"{seed} {step}") for step in itertools.count(done))
