"""The aligner and the guidance loss, for a model that agmodel does not know."""

from collections.abc import Iterable
from itertools import product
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
from agmodel.guidance.any_attention import linked_logarithms, stacked_heads
from agmodel.guidance.learned import learn_links
from agmodel.models import losses
from agmodel.progress import no_progress


def align(pairs: Iterable[Any], seed: int = 1) -> list[list[tuple[int, int]]]:
    """Learn links from (source tokens, target tokens) pairs alone.

    Each pair gets (source, target) links, counted from 0. A target token has one link, or none if
    no word explains it.
    """
    if not isinstance(pairs, Iterable):
        raise InputError("Give a list of (source tokens, target tokens) pairs.")
    if not isinstance(seed, int):
        raise InputError(f"The seed must be a whole number, not {seed!r:.60}.")
    rows = [_example(pair, f"pair {number}") for number, pair in enumerate(pairs)]
    whole = [row for row in rows if row.source and row.target]
    links = learn_links(whole, seed, no_progress)(whole) if whole else []
    found = dict(zip(whole, map(pharaoh.pairs, whole, links), strict=True))
    return [sorted(found.get(row, ()), key=lambda link: link[1]) for row in rows]


def subword_links(links: Any, source_word_ids: Any, target_word_ids: Any) -> list[tuple[int, int]]:
    """Turn one row's links between words into links between all the subwords of those words.

    The word ids are as a tokenizer's `word_ids()` gives them: None for a piece of no word.
    """
    source_pieces = _pieces_by_word(source_word_ids, "source_word_ids")
    target_pieces = _pieces_by_word(target_word_ids, "target_word_ids")
    by_target_word = as_links(links, len(source_pieces), len(target_pieces))
    pairs: list[tuple[int, int]] = []
    for target_word, source_words in enumerate(by_target_word):
        for source_word in source_words:
            pairs += product(source_pieces[source_word], target_pieces[target_word])
    return sorted(pairs, key=lambda link: (link[1], link[0]))


def guidance_loss(weights: Any, links: Any) -> Tensor:
    """Return the cross-entropy from links to attention: a mean over guided steps, layers and heads.

    `weights` are probabilities or their logarithms, as [batch, ..., step, source] or as a tuple of
    such layers. `links` has each row's (source, target) pairs, or is a tensor [batch, step, source]
    of weights. A step's links share its weight.
    """
    attention = stacked_heads(weights)
    rows, _, steps, positions = attention.shape
    guidance = _link_weights(links, rows, steps, positions).to(attention.device)
    total = guidance.sum(-1, keepdim=True)
    guidance = guidance / total.where(total > 0, 1)
    log_attention = linked_logarithms(attention, guidance > 0)
    # Each head counts as a row of its own, since dropout takes other links from each.
    kept_guidance = guidance[:, None] * log_attention.isfinite()
    return losses.guidance_loss(log_attention.flatten(0, 1), kept_guidance.flatten(0, 1))


def _pieces_by_word(word_ids: Any, name: str) -> list[list[int]]:
    """Return the positions of each word's pieces."""
    word_ids = as_lists(word_ids)
    if not isinstance(word_ids, list | tuple) or not all(map(_is_word_id, word_ids)):
        raise InputError(f"{name} must be one row's word numbers or None, as from word_ids(row).")
    last_word = max((word for word in word_ids if word is not None), default=-1)
    pieces: list[list[int]] = [[] for _ in range(last_word + 1)]
    for position, word in enumerate(word_ids):
        if word is not None:
            pieces[word].append(position)
    return pieces


def _is_word_id(word: object) -> bool:
    return word is None or (isinstance(word, int) and word >= 0)


def _example(pair: Any, name: str) -> Example:
    if not isinstance(pair, list | tuple | np.ndarray | Tensor) or len(pair) != 2:
        raise InputError(f"The {name} is not (source tokens, target tokens).")
    source = within_limits(as_tokens(pair[0], f"Each side of {name}"))
    target = within_limits(as_tokens(pair[1], f"Each side of {name}"))
    return Example(source, target)


def _link_weights(links: Any, rows: int, steps: int, positions: int) -> Tensor:
    """Return the links as weights [batch, step, source]."""
    if _are_pairs(links, (rows, steps, positions)):
        if len(links) != rows:
            raise InputError(f"There are links for {len(links)} rows, and the batch has {rows}.")
        return attention_rows([as_links(row, positions, steps) for row in links], steps, positions)
    if isinstance(links, Tensor):
        links = links.detach().float().cpu().numpy()
    weights = as_array(links, "The tensor of links", batch=rows, step=steps, source=positions)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("A tensor of links must hold weights of 0 or more.")
    return torch.tensor(weights, dtype=torch.float32)


def _are_pairs(links: Any, shape: tuple[int, int, int]) -> bool:
    """Return whether the links are lists of (source, target) pairs, and not weights.

    Lists count as weights only if they have the `shape` [batch, step, source]. With two source
    positions, whole numbers could be either, and count as pairs.
    """
    if not isinstance(links, list | tuple):
        return False
    try:
        array = np.array(as_lists(links))
    except ValueError:
        return True
    return array.shape != shape or (shape[-1] == 2 and array.dtype.kind == "i")
