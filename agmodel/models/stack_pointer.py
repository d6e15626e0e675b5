"""A pointer that counts, by running again inside a span of the source.

Each kind of token has a rank and a small program. In a span, the token of highest rank runs its
program: a few moves, repeated a few times. A move visits the span's part to the left of the token,
the token itself, or the part to its right, and a part is visited in the same way.
"""

from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from agmodel.data.vocabulary import MARKER, PAD, RESERVED
from agmodel.models.attention import log_weights
from agmodel.models.layers import embedding_from

MOVES, REPEATS = 3, 4  # the most that a program has
KINDS = 4  # of move: none, left, here and right
# A scale multiplies a weight, so that it learns faster.
PROGRAM_SCALE = 4.0
RANK_SCALE = 12.0  # ranks must learn first, or programs would fit a wrong nesting
SHARED_SCALE = 2.0  # what all tokens have in common is learned first
RANK_PENALTY = 0.01
LONGEST_ROUTE = 4000
PLANNED_SCORE = 10.0  # every other position scores 0
FLOOR = 1e-30  # rows less likely than this wait until shorter ones have explained their parts


class Route(NamedTuple):
    """The source, and every position that the pointer will visit."""

    tokens: Tensor  # [batch, source]
    positions: Tensor  # [batch, step], ending on the end marker

    def attention(self, steps: Tensor) -> Tensor:
        """Return one-hot attention [batch, step, source] for step numbers [batch, step]."""
        positions = self.positions.gather(1, steps.clamp(max=self.positions.size(1) - 1))
        return nn.functional.one_hot(positions, self.tokens.size(1)).float()


class Programs(NamedTuple):
    """The rank and the program of each source token."""

    rank: Tensor  # [batch, source]
    moves: Tensor  # [batch, source, move, kind]: probabilities
    repeats: Tensor  # [batch, source, count - 1]: probabilities


class StackPointer(nn.Module):
    """Learns a rank and a program for each kind of token, and follows the likeliest of them."""

    def __init__(self, sources: int) -> None:
        super().__init__()
        width = 1 + MOVES * KINDS + REPEATS
        # A token learns only how it differs from the rest, so a rare one does as most do.
        self.shared = nn.Parameter(torch.zeros(width))
        self.embedding = embedding_from(0.01 * torch.randn(sources, width))

    def read(self, source: Tensor) -> Route:
        """Return the route that the likeliest programs take through tokens [batch, source]."""
        programs = self._programs(source)
        ends = (source > MARKER).sum(1)
        ranks = programs.rank.tolist()
        moves = programs.moves.argmax(-1).tolist()
        repeats = (programs.repeats.argmax(-1) + 1).tolist()
        rows = zip(ends.tolist(), ranks, moves, repeats, strict=True)
        routes = [torch.tensor(_visits(*row)) for row in rows]
        positions = pad_sequence(routes, batch_first=True, padding_value=-1).to(source.device)
        return Route(source, positions.where(positions >= 0, ends[:, None]))

    def forward(
        self, route: Route, state: Tensor, position: Tensor, move: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return log attention on the route's next position, and the state, which counts steps.

        The route is followed wherever attention has been, so `position` and `move` are unused.
        """
        scores = PLANNED_SCORE * route.attention(state[:, :1].long())
        return log_weights(scores, (route.tokens == PAD)[:, None]), state + 1

    def log_probability(self, source: Tensor, links: Tensor, lengths: Tensor) -> Tensor:
        """Return the log probability of each row's links [batch, step, source].

        It sums over all nestings and programs, as the inside algorithm does. A chart holds, for
        each span, the probability that visiting it leads from one step to another. Doing one thing
        after another is then a product of matrices.

        `source` [batch, source] holds the tokens, and `lengths` [batch] the number in each target.
        """
        source = source[:, :-1]  # without the end marker's position
        is_link = links[:, : int(lengths.max()), :-1] > 0
        rank, moves, repeats = self._programs(source)
        allowed = is_link | ~is_link.any(-1, keepdim=True)  # a step without links may look anywhere
        here = torch.diag_embed(allowed.mT.float(), offset=1)  # [batch, source, step, step]
        rows, size, steps, _ = here.shape
        no_move = torch.eye(steps, device=here.device)
        places = torch.arange(size, device=here.device)
        charts = [no_move.expand(rows, size + 1, -1, -1)]  # by width: [batch, start, step, step]
        for width in range(1, size + 1):
            starts = size - width + 1
            # Any token of a span may be its root, the one that runs its program.
            roots = places[:starts, None] + places[:width]
            left = torch.stack([charts[k][:, :starts] for k in range(width)], 2)
            right = torch.stack([charts[-k][:, k : k + starts] for k in range(1, width + 1)], 2)
            by_kind = torch.stack([no_move.expand_as(left), left, here[:, roots], right], 3)
            by_move = (moves[:, roots] @ by_kind.flatten(-2)).unflatten(-1, no_move.shape)
            once = reduce(torch.matmul, by_move.unbind(3))
            weights = rank[:, roots].softmax(-1)[..., None] * repeats[:, roots]
            charts.append(_weighted_powers(once, weights).sum(2))
        from_start = torch.stack([chart[:, 0, 0] for chart in charts], 1)  # [batch, width, step]
        widths = (source > MARKER).sum(1)
        return (from_start[range(rows), widths, lengths] + FLOOR).log()

    def penalty(self) -> Tensor:
        """Return a loss that keeps ranks close, so that a wrong nesting can still be undone."""
        ranks = RANK_SCALE * self.embedding.weight[RESERVED:, 0]
        return RANK_PENALTY * ranks.var(correction=0)

    def _programs(self, source: Tensor) -> Programs:
        """Return the rank and the program of each of the tokens [batch, source]."""
        weights = self.embedding(source) + SHARED_SCALE * self.shared
        rank, moves, repeats = weights.split([1, MOVES * KINDS, REPEATS], -1)
        fewer = -torch.arange(REPEATS, device=source.device)  # training starts from no repeats
        return Programs(
            RANK_SCALE * rank[..., 0],
            (PROGRAM_SCALE * moves).unflatten(-1, (MOVES, KINDS)).softmax(-1),
            (PROGRAM_SCALE * repeats + fewer).softmax(-1),
        )


def _weighted_powers(matrix: Tensor, weights: Tensor) -> Tensor:
    """Return w₁ M + w₂ M² + ..., for matrices [..., step, step] and weights [..., power]."""
    first_weight, *later_weights = weights[..., None, None].unbind(-3)
    power = matrix
    total = first_weight * matrix
    for weight in later_weights:
        power = power @ matrix
        total = total + weight * power
    return total


def _visits(end: int, ranks: list[float], moves: list[list[int]], repeats: list[int]) -> list[int]:
    """Return the positions that one row's programs visit, and then its end.

    Spans grow from the lowest rank up, so depth costs no recursion.

    The row has `end` tokens. Each has a rank, a list of the kinds of its moves, and a count of
    repeats. By its kind, a move visits nothing, the span to the left, the token or the span to the
    right.
    """
    by_stop: dict[int, tuple[int, list[int]]] = {}  # each span's start and visits
    by_start: dict[int, tuple[int, list[int]]] = {}  # each span's stop and visits
    visits: list[int] = []
    for place in sorted(range(end), key=ranks.__getitem__):
        start, left = by_stop.pop(place, (place, []))
        stop, right = by_start.pop(place + 1, (place + 1, []))
        by_kind: list[list[int]] = [[], left, [place], right]
        once = [position for kind in moves[place] for position in by_kind[kind]]
        visits = (once * repeats[place])[:LONGEST_ROUTE]
        by_stop[stop] = start, visits
        by_start[start] = stop, visits
    return [*visits, end]
