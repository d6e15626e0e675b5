"""Examples as padded tensors."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from agmodel.data.example import Example
from agmodel.data.vocabulary import PAD, Vocabulary
from agmodel.links import Links

POOL = 16  # batches sorted together: enough to cut padding, few enough to stay shuffled


class Batch(NamedTuple):
    source: Tensor  # [batch, source]
    target: Tensor  # [batch, step]
    guidance: Tensor  # [batch, step, source]; a row of zeros where there is none


class Batcher(NamedTuple):
    sources: Vocabulary
    targets: Vocabulary
    stop_token: bool

    def __call__(self, examples: Sequence[Example], device: torch.device) -> Batch:
        source = _pad([self.sources.encode(example.source) for example in examples])
        lengths = [len(example.target) + self.stop_token for example in examples]
        rows = list(zip(examples, lengths, strict=True))
        target = _pad([self.targets.encode(example.target)[:length] for example, length in rows])
        links = [(example.guidance or ())[:length] for example, length in rows]
        guidance = attention_rows(links, target.size(1), source.size(1))
        return Batch(source.to(device), target.to(device), guidance.to(device))


def attention_rows(links: Sequence[Links], steps: int, positions: int) -> Tensor:
    """[batch, step, source], in which a step with k links gives each 1/k."""
    rows = np.zeros((len(links), steps, positions), dtype=np.float32)
    for row, example in zip(rows, links, strict=True):
        for step, linked in enumerate(example[:steps]):
            for position in linked:
                row[step, position] = 1 / len(linked)
    return torch.from_numpy(rows)


def epoch_batches(
    examples: Sequence[Example], size: int, by_length: bool, rng: random.Random
) -> list[list[Example]]:
    rows = rng.sample(examples, len(examples))
    if by_length:
        for start in range(0, len(rows), size * POOL):
            pool = slice(start, start + size * POOL)
            rows[pool] = sorted(rows[pool], key=lambda e: (len(e.target), len(e.source)))
    batches = [rows[start : start + size] for start in range(0, len(rows), size)]
    rng.shuffle(batches)
    return batches


def _pad(rows: list[list[int]]) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([row + [PAD] * (width - len(row)) for row in rows], dtype=torch.long)
