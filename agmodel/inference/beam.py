"""Beam search, for any model."""

import torch
from torch import Tensor

from agmodel.data.batches import Source
from agmodel.data.vocabulary import MARKER, RESERVED
from agmodel.models.base import Decoding, Model, best_token


def beam_search(
    model: Model,
    source: Source,
    width: int,
    caps: Tensor,
    given: Tensor | None = None,
    at_least: int = 1,
) -> Decoding:
    """The likeliest output of each row, within its number of steps in `caps` [batch]."""
    tokens, stops = (part[::width] for part in _search(model, source, width, caps, given, at_least))
    steps = tokens.size(1)
    winners = model(source, steps, tokens, None if given is None else given[:, :steps])
    return winners._replace(stops=stops)


def whole_beam(
    model: Model, source: Source, width: int, caps: Tensor, given: Tensor | None
) -> tuple[Tensor, Tensor]:
    """The tokens and stops [batch * width, step] of all that the beam holds at its end."""
    return _search(model, source, width, caps, given, at_least=1, wait_for=width)


def _search(
    model: Model,
    source: Source,
    width: int,
    caps: Tensor,
    given: Tensor | None,
    at_least: int,
    wait_for: int = 1,
) -> tuple[Tensor, Tensor]:
    """Goes on until the best `wait_for` outputs have ended. Scores only fall, so those are final.

    An output that has ended stays in the beam at its score. As in greedy decoding, it goes on with
    its best tokens, so that all rows have `at_least` steps.
    """
    rows = torch.arange(len(caps), device=caps.device)
    owner = rows.repeat_interleave(width)
    memory = model.encode(Source(*(part[owner] for part in source)))
    state, previous = model.start(memory), torch.full_like(owner, MARKER)
    scores = torch.full((len(owner), 1), -torch.inf, device=caps.device)
    scores[::width] = 0  # or the beam would fill with copies of one output
    ended = torch.zeros_like(owner, dtype=torch.bool)
    tokens, stops = owner[:, None][:, :0], ended[:, None][:, :0]
    for index in range(max(int(caps.max()), at_least)):
        step, state = model.step(
            memory, state, previous, None if given is None else given[owner, index]
        )
        # The choices are each token, and last of all, to end.
        may_stop = step.logits[:, MARKER, None] - (0 if model.settings.stop_token else torch.inf)
        chances = torch.cat([step.logits[:, RESERVED:], may_stop], dim=1).log_softmax(-1)
        chances[ended, :-1], chances[ended, -1] = -torch.inf, 0
        best, place = (scores + chances).view(len(rows), -1).topk(width)
        parent = (place // chances.size(1) + rows[:, None] * width).flatten()
        choice = (place % chances.size(1)).flatten()
        ends = choice == chances.size(1) - 1
        previous = torch.where(ends, best_token(step.logits)[0][parent], choice + RESERVED)
        tokens = torch.cat([tokens[parent], previous[:, None]], dim=1)
        stops = torch.cat([stops[parent], (ends & ~ended[parent])[:, None]], dim=1)
        scores, ended = best.view(-1, 1), ends | (caps[owner] <= index + 1)
        state = type(state)(*(part[parent] for part in state))
        if ended.view(-1, width)[:, :wait_for].all() and index + 1 >= at_least:
            break
    return tokens, stops
