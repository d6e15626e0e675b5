"""The aligner and the guidance loss, for a model that agmodel does not know."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agmodel.arguments import as_array, as_links, as_lists, as_tokens
from agmodel.data import pharaoh
from agmodel.data.batches import attention_rows
from agmodel.data.example import Example
from agmodel.data.tokenizer import within_limits
from agmodel.errors import InputError
from agmodel.guidance.learned import learn_links
from agmodel.models import losses


def align(pairs: Iterable[Any], seed: int = 1) -> list[list[tuple[int, int]]]:
    """Learn links from (source tokens, target tokens) pairs alone.

    Each pair gets a (source, target) link for each of its target tokens, counted from 0.
    """
    if not isinstance(pairs, Iterable):
        raise InputError("Give a list of (source tokens, target tokens) pairs.")
    if not isinstance(seed, int):
        raise InputError(f"The seed must be a whole number, not {seed!r:.60}.")
    rows = [_example(pair, f"pair {number}") for number, pair in enumerate(pairs)]
    whole = [row for row in rows if row.source and row.target]
    links = learn_links(whole, seed, lambda done, total: None)(whole) if whole else []
    found = dict(zip(whole, map(pharaoh.pairs, whole, links), strict=True))
    return [sorted(found.get(row, ()), key=lambda link: link[1]) for row in rows]


def guidance_loss(log_attention: Any, links: Any) -> Tensor:
    """The cross-entropy from links to attention: a mean over guided steps, layers and heads.

    `log_attention` is [batch, ..., step, source]. `links` has each row's (source, target) pairs,
    or is a tensor [batch, step, source] of weights. A step's links share its weight.
    """
    if not isinstance(log_attention, Tensor):
        log_attention = torch.tensor(as_array(log_attention, "log_attention"))
    if log_attention.dim() < 3:
        shape = list(log_attention.shape)
        raise InputError(f"log_attention has the shape {shape}, not [batch, ..., step, source].")
    rows, *_, steps, positions = log_attention.shape
    weights = _weights(links, rows, steps, positions).to(log_attention.device)
    total = weights.sum(-1, keepdim=True)
    loss = losses.guidance_loss(log_attention, weights / total.where(total > 0, 1))
    if loss.isposinf():
        raise InputError("A link points to a position that is masked with -inf, such as padding.")
    if loss < -1e-3:
        raise InputError("log_attention must hold logarithms, as log_softmax gives them.")
    return loss


def _example(pair: Any, name: str) -> Example:
    if not isinstance(pair, list | tuple | np.ndarray | Tensor) or len(pair) != 2:
        raise InputError(f"The {name} is not (source tokens, target tokens).")
    source, target = (within_limits(as_tokens(side, f"Each side of {name}")) for side in pair)
    return Example(source, target)


def _weights(links: Any, rows: int, steps: int, positions: int) -> Tensor:
    if _are_pairs(links, (rows, steps, positions)):
        if len(links) != rows:
            raise InputError(f"There are links for {len(links)} rows, and the batch has {rows}.")
        return attention_rows([as_links(row, positions, steps) for row in links], steps, positions)
    links = links.detach().float().cpu().numpy() if isinstance(links, Tensor) else links
    weights = as_array(links, "The tensor of links", batch=rows, step=steps, source=positions)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("A tensor of links must hold weights of 0 or more.")
    return torch.tensor(weights, dtype=torch.float32)


def _are_pairs(links: Any, shape: tuple[int, int, int]) -> bool:
    """Lists hold pairs, unless they have just the tensor's shape and could not be pairs."""
    if not isinstance(links, list | tuple):
        return False
    try:
        array = np.array(as_lists(links))
    except ValueError:
        return True
    return array.shape != shape or (shape[-1] == 2 and array.dtype.kind == "i")
