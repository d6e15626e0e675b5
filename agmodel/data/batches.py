"""Examples as padded tensors."""

import random
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from agmodel.data.example import Example
from agmodel.data.vocabulary import PAD, RESERVED, UNKNOWN, Vocabulary
from agmodel.links import Links

POOL = 16  # batches sorted together: enough to cut padding, few enough to stay shuffled


class Source(NamedTuple):
    """A batch's sources, as a model reads them."""

    tokens: Tensor  # [batch, source], with the end marker
    copies: Tensor  # [batch, source]: the output that a copy of each is; PAD if there is none


class Batch(NamedTuple):
    """Several examples as padded tensors."""

    source: Source
    target: Tensor  # [batch, step]
    guidance: Tensor  # [batch, step, source]; a row of zeros where there is none


class Batcher(NamedTuple):
    """Turns examples into a batch of numbers, and a model's numbers back into tokens."""

    sources: Vocabulary
    targets: Vocabulary
    stop_token: bool
    can_copy: Callable[[str], bool] | None = None  # None for a model that does not copy

    def __call__(self, examples: Sequence[Example], device: torch.device) -> Batch:
        source = padded([self.sources.encode(example.source) for example in examples]).to(device)
        lengths = [len(example.target) + self.stop_token for example in examples]
        rows = list(zip(examples, lengths, strict=True))
        target = padded([self._target(example)[:length] for example, length in rows])
        links = [(example.guidance or ())[:length] for example, length in rows]
        guidance = attention_rows(links, target.size(1), source.size(1))
        copies = torch.full_like(source, PAD)
        if self.can_copy:
            copies = padded([[*self._copies(example), PAD] for example in examples]).to(device)
        return Batch(Source(source, copies), target.to(device), guidance.to(device))

    def written(self, example: Example, numbers: Iterable[int]) -> list[str]:
        """Return outputs as tokens. Those past the vocabulary are copies from the source."""
        known = self.targets.tokens
        size = len(self.targets)
        return [known[n - RESERVED] if n < size else example.source[n - size] for n in numbers]

    def _copies(self, example: Example) -> list[int]:
        """Return the output that a copy of each source token is, or PAD if it cannot be copied."""
        source = example.source
        copies = []
        for token, number in zip(source, self.targets.encode(source), strict=False):
            if not (self.can_copy and self.can_copy(token)):
                copies.append(PAD)
            elif number == UNKNOWN:  # it is numbered past the vocabulary, by its first position
                copies.append(len(self.targets) + source.index(token))
            else:
                copies.append(number)
        return copies

    def _target(self, example: Example) -> list[int]:
        """Return a target's numbers. A token that can only be copied gets that of its copy."""
        numbers = self.targets.encode(example.target)
        if self.can_copy and UNKNOWN in numbers:
            copies = dict(zip(example.source, self._copies(example), strict=True))
            for step, token in enumerate(example.target):
                numbers[step] = copies.get(token) or numbers[step]
        return numbers


def attention_rows(links: Sequence[Links], steps: int, positions: int) -> Tensor:
    """Return links as [batch, step, source], in which a step with k links gives each 1/k."""
    rows = np.zeros((len(links), steps, positions), dtype=np.float32)
    for row, example in zip(rows, links, strict=True):
        for step, linked in enumerate(example[:steps]):
            for position in linked:
                row[step, position] = 1 / len(linked)
    return torch.from_numpy(rows)


def epoch_batches(
    examples: Sequence[Example], size: int, by_length: bool, rng: random.Random
) -> list[list[Example]]:
    """Return the examples in shuffled batches, of rows of like length if `by_length`."""
    rows = rng.sample(examples, len(examples))
    if by_length:
        for start in range(0, len(rows), size * POOL):
            pool = slice(start, start + size * POOL)
            rows[pool] = sorted(rows[pool], key=lambda e: (len(e.target), len(e.source)))
    batches = [rows[start : start + size] for start in range(0, len(rows), size)]
    rng.shuffle(batches)
    return batches


def padded(rows: list[list[int]]) -> Tensor:
    """Return the rows as one tensor, with PAD after the shorter ones."""
    width = max(map(len, rows))
    return torch.from_numpy(np.array([row + [PAD] * (width - len(row)) for row in rows], np.int64))
