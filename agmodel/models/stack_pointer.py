"""A pointer that counts, by running again inside a span of the source.

Each kind of token has a rank and a small program. In a span, the token of highest rank runs its
program: a few moves, repeated a few times. A move visits the span's part to the left of the token,
the token itself, or the part to its right, and a part is visited in the same way.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from agmodel.data.vocabulary import MARKER, PAD, RESERVED
from agmodel.models.attention import log_weights
from agmodel.models.layers import embedding_from

MOVES, REPEATS = 3, 4  # the most that a program has
KINDS = 4  # of move: none, left, here and right
# A pace multiplies a weight, so that it learns faster.
PACE, RANK_PACE = 4.0, 12.0  # ranks must learn first, or programs would fit a wrong nesting
SHARED_PACE = 2.0  # what all tokens have in common is learned first
RANK_PENALTY = 0.01
LONGEST_PLAN = 4000
SURE = 10.0  # the score of the planned position
FLOOR = 1e-30  # rows less likely than this wait until shorter ones have explained their parts


class Plan(NamedTuple):
    """The source, and every position that the pointer will visit."""

    tokens: Tensor  # [batch, source]
    positions: Tensor  # [batch, step], ending on the end marker

    def attention(self, steps: Tensor) -> Tensor:
        """[batch, step, source], at the given steps [batch, step]."""
        positions = self.positions.gather(1, steps.clamp(max=self.positions.size(1) - 1))
        return nn.functional.one_hot(positions, self.tokens.size(1)).float()


class Programs(NamedTuple):
    rank: Tensor  # [batch, source]
    moves: Tensor  # [batch, source, move, kind]: chances
    repeats: Tensor  # [batch, source, count - 1]: chances


class StackPointer(nn.Module):
    def __init__(self, sources: int) -> None:
        super().__init__()
        width = 1 + MOVES * KINDS + REPEATS
        # A token learns only how it differs from the rest, so a rare one does as most do.
        self.shared = nn.Parameter(torch.zeros(width))
        self.embedding = embedding_from(0.01 * torch.randn(sources, width))

    def read(self, source: Tensor) -> Plan:
        rank, moves, repeats = self._programs(source)
        chosen = rank.tolist(), moves.argmax(-1).tolist(), (repeats.argmax(-1) + 1).tolist()
        ends = (source > MARKER).sum(1)
        plans = [torch.tensor(_run(*row)) for row in zip(ends.tolist(), *chosen, strict=True)]
        positions = pad_sequence(plans, batch_first=True, padding_value=-1).to(source.device)
        return Plan(source, positions.where(positions >= 0, ends[:, None]))

    def forward(
        self, plan: Plan, state: Tensor, position: Tensor, move: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The next step of the plan, wherever attention has been. The state counts the steps."""
        scores = SURE * plan.attention(state[:, :1].long())
        return log_weights(scores, (plan.tokens == PAD)[:, None]), state + 1

    def log_chance(self, source: Tensor, links: Tensor, lengths: Tensor) -> Tensor:
        """Of each row's links [batch, step, source], summed over all nestings and programs.

        A chart holds, for each span, the chance that visiting it leads from one step to another.
        Doing one thing after another is then a product of matrices.
        """
        source, links = source[:, :-1], links[:, : int(lengths.max()), :-1] > 0
        rank, moves, repeats = self._programs(source)
        allowed = links | ~links.any(-1, keepdim=True)
        here = torch.diag_embed(allowed.mT.float(), offset=1)  # [batch, source, step, step]
        rows, size, steps, _ = here.shape
        nothing = torch.eye(steps, device=here.device)
        places = torch.arange(size, device=here.device)
        charts = [nothing.expand(rows, size + 1, -1, -1)]  # by width: [batch, start, step, step]
        for width in range(1, size + 1):
            starts = size - width + 1
            runner = places[:starts, None] + places[:width]
            left = torch.stack([charts[k][:, :starts] for k in range(width)], 2)
            right = torch.stack([charts[-k][:, k : k + starts] for k in range(1, width + 1)], 2)
            kinds = torch.stack([nothing.expand_as(left), left, here[:, runner], right], 3)
            once, *later = (
                (moves[:, runner] @ kinds.flatten(-2)).unflatten(-1, nothing.shape).unbind(3)
            )
            for move in later:
                once = once @ move
            shares = rank[:, runner].softmax(-1)[..., None] * repeats[:, runner]
            first, *more = shares[..., None, None].unbind(3)
            repeated, total = once, first * once
            for share in more:
                repeated = repeated @ once
                total = total + share * repeated
            charts.append(total.sum(2))
        whole = torch.stack([chart[:, 0, 0] for chart in charts], 1)
        return (whole[range(rows), (source > MARKER).sum(1), lengths] + FLOOR).log()

    def penalty(self) -> Tensor:
        """Keeps ranks close, so that a wrong nesting can still be undone."""
        return RANK_PENALTY * (RANK_PACE * self.embedding.weight[RESERVED:, 0]).var(correction=0)

    def _programs(self, source: Tensor) -> Programs:
        weights = self.embedding(source) + SHARED_PACE * self.shared
        rank, moves, repeats = weights.split([1, MOVES * KINDS, REPEATS], -1)
        fewer = -torch.arange(REPEATS, device=source.device)  # training starts from no repeats
        return Programs(
            RANK_PACE * rank[..., 0],
            (PACE * moves).unflatten(-1, (MOVES, KINDS)).softmax(-1),
            (PACE * repeats + fewer).softmax(-1),
        )


def _run(end: int, ranks: list[float], moves: list[list[int]], repeats: list[int]) -> list[int]:
    """The positions visited. Spans grow from the lowest rank up, so depth costs no recursion."""
    ending: dict[int, tuple[int, list[int]]] = {}  # a span's end: its start and its visits
    starting: dict[int, tuple[int, list[int]]] = {}
    visits: list[int] = []
    for place in sorted(range(end), key=ranks.__getitem__):
        start, left = ending.pop(place, (place, []))
        stop, right = starting.pop(place + 1, (place + 1, []))
        kinds: list[list[int]] = [[], left, [place], right]
        visits = ([p for kind in moves[place] for p in kinds[kind]] * repeats[place])[:LONGEST_PLAN]
        ending[stop], starting[start] = (start, visits), (stop, visits)
    return [*visits, end]
