"""Beam search, for any model."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from agmodel.data.batches import Source
from agmodel.data.vocabulary import MARKER
from agmodel.models.base import Decoding, Model, best_token


class Beam(NamedTuple):
    """Each row's outputs, the likeliest first."""

    tokens: Tensor  # [batch * width, step]
    stops: Tensor  # [batch * width, step]
    scores: Tensor  # [batch * width]; -inf where there are too few outputs to fill the beam


def beam_search(
    model: Model,
    source: Source,
    width: int,
    caps: Tensor,
    given: Tensor | None = None,
    at_least: int = 1,
) -> Decoding:
    """The likeliest output of each row, within its number of steps in `caps` [batch]."""
    tokens, stops, _ = (
        part[::width] for part in search(model, source, width, caps, given, at_least)
    )
    steps = tokens.size(1)
    winners = model(source, steps, tokens, None if given is None else given[:, :steps])
    return winners._replace(stops=stops)


def search(
    model: Model,
    source: Source,
    width: int,
    caps: Tensor,
    given: Tensor | None,
    at_least: int = 1,
    wait_for: int = 1,
) -> Beam:
    """Goes on until the best `wait_for` outputs have ended. Scores only fall, so those are final.

    An output that has ended stays in the beam at its score. As in greedy decoding, it goes on with
    its best tokens, so that all rows have `at_least` steps.
    """
    rows = torch.arange(len(caps), device=caps.device)
    owner = rows.repeat_interleave(width)
    source = _rows(source, owner)
    memory = model.encode(source)
    state, previous = model.start(memory), torch.full_like(owner, MARKER)
    scores = torch.full((len(owner),), -torch.inf, device=caps.device)
    scores[::width] = 0  # or the beam would fill with copies of one output
    ended = torch.zeros_like(owner, dtype=torch.bool)
    tokens, stops = owner[:, None][:, :0], ended[:, None][:, :0]
    for index in range(max(int(caps.max()), at_least)):
        attention = None if given is None else given[owner, index]
        step, state = model.step(memory, state, previous, attention)
        chances = model.log_chances(source, step.logits)
        chances[ended], chances[ended, MARKER] = -torch.inf, 0
        best, place = (scores[:, None] + chances).view(len(rows), -1).topk(width)
        parent = (place // chances.size(1) + rows[:, None] * width).flatten()
        scores, choice = best.flatten(), (place % chances.size(1)).flatten()
        ends = (choice == MARKER) | scores.isneginf()
        previous = torch.where(ends, best_token(step.logits)[0][parent], choice)
        tokens = torch.cat([tokens[parent], previous[:, None]], dim=1)
        stops = torch.cat([stops[parent], (ends & ~ended[parent])[:, None]], dim=1)
        state, ended = _rows(state, parent), ends | (caps[owner] <= index + 1)
        if ended.view(-1, width)[:, :wait_for].all() and index + 1 >= at_least:
            break
    return Beam(tokens, stops, scores)


def _rows(parts: Any, rows: Tensor) -> Any:
    """Of a NamedTuple of tensors or, for an ensemble, of each in a list."""
    if isinstance(parts, list):
        return [_rows(member, rows) for member in parts]
    return type(parts)(*(part[rows] for part in parts))
