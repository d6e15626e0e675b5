"""Beam search, for any model."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from agmodel.data.batches import Source
from agmodel.data.vocabulary import MARKER
from agmodel.models.base import Decoding, Model, best_token
from agmodel.progress import Progress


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
    """Return the likeliest output of each row, within its number of steps in `caps` [batch]."""
    beam = search(model, source, width, caps, given, at_least)
    best_tokens = beam.tokens[::width]
    steps = best_tokens.size(1)
    if given is not None:
        given = given[:, :steps]
    # The search keeps no attention, so the winners are fed to the model once more.
    decoding = model(source, steps, best_tokens, given)
    return decoding._replace(stops=beam.stops[::width])


def search(
    model: Model,
    source: Source,
    width: int,
    caps: Tensor,
    given: Tensor | None,
    at_least: int = 1,
    wait_for: int = 1,
    progress: Progress | None = None,
) -> Beam:
    """Search until the best `wait_for` outputs have ended. Scores only fall, so those are final.

    An output that has ended stays in the beam at its score. As in greedy decoding, it goes on with
    its best tokens, so that all rows have `at_least` steps. `progress` counts steps, and may raise
    to end the search.

    `caps` [batch] has each row's most steps. `given` [batch, step, layer, head, source] replaces
    the model's attention where it is not all zero.
    """
    rows = torch.arange(len(caps), device=caps.device)
    owner = rows.repeat_interleave(width)  # the row of each hypothesis
    source = _select(source, owner)
    memory = model.encode(source)
    state = model.start(memory)
    previous = torch.full_like(owner, MARKER)
    scores = torch.full((len(owner),), -torch.inf, device=caps.device)
    scores[::width] = 0  # or the beam would fill with copies of one output
    ended = torch.zeros_like(owner, dtype=torch.bool)
    tokens = owner.new_empty(len(owner), 0)
    stops = ended.new_empty(len(owner), 0)
    most_steps = max(int(caps.max()), at_least)
    for index in range(most_steps):
        if progress:
            progress(index, most_steps)
        attention = None if given is None else given[owner, index]
        step, state = model.step(memory, state, previous, attention)
        log_probabilities = model.token_log_probabilities(source, step.logits)
        log_probabilities[ended] = -torch.inf
        log_probabilities[ended, MARKER] = 0

        # Each row keeps the best of all the continuations of its hypotheses.
        vocabulary = log_probabilities.size(1)
        continuations = (scores[:, None] + log_probabilities).view(len(rows), -1)
        best, place = continuations.topk(width)
        scores = best.flatten()
        parent = (place // vocabulary + rows[:, None] * width).flatten()
        choice = (place % vocabulary).flatten()

        ends = (choice == MARKER) | scores.isneginf()
        stops_here = ends & ~ended[parent]
        filler, _ = best_token(step.logits)
        previous = torch.where(ends, filler[parent], choice)
        tokens = torch.cat([tokens[parent], previous[:, None]], dim=1)
        stops = torch.cat([stops[parent], stops_here[:, None]], dim=1)
        state = _select(state, parent)
        ended = ends | (caps[owner] <= index + 1)
        if ended.view(-1, width)[:, :wait_for].all() and index + 1 >= at_least:
            break
    return Beam(tokens, stops, scores)


def _select(parts: Any, rows: Tensor) -> Any:
    """Return these rows of a NamedTuple of tensors or, for an ensemble, of each in a list."""
    if isinstance(parts, list):
        return [_select(member, rows) for member in parts]
    return type(parts)(*(part[rows] for part in parts))
