"""Picking from a batch of sequences, for the models that move a pointer along the source."""

import torch
from torch import Tensor


def at(vectors: Tensor, positions: Tensor) -> Tensor:
    """From vectors [batch, source, width], pick those at the positions [batch, step]."""
    starts = vectors.size(1) * torch.arange(len(vectors), device=vectors.device).unsqueeze(1)
    # Whole rows are picked several times faster than `gather` picks their cells.
    picked = vectors.flatten(0, 1).index_select(0, (starts + positions).flatten())
    return picked.unflatten(0, positions.shape)


def latest(values: Tensor, is_marked: Tensor, initial: Tensor) -> Tensor:
    """Return at each step the last of the `values` so far that is marked, or else `initial`.

    `values`, `is_marked` and the result are [batch, step]. `initial` is [batch, 1].
    """
    steps = torch.arange(1, values.size(1) + 1, device=values.device)
    last_marked = (steps * is_marked).cummax(1).values
    return torch.cat([initial, values], dim=1).gather(1, last_marked)
