"""State swapping: our addition, and no part of the paper's method.

On a long input a recurrent state drifts to where training never took it. A row whose states are
swapped for earlier rows' learns to work from any state. Compare Buitrago Ruiz and Gu (2025).
"""

import torch
from torch import Tensor, nn

from agmodel.models.cells import State

POOL_SIZE = 512


class StatePool(nn.Module):
    """The latest states of the encoder or the decoder. They are training state, not weights.

    States that came of a swap enter it too, so it holds some that are many steps deep.
    """

    def __init__(self) -> None:
        super().__init__()
        self.states: Tensor | None = None  # [POOL_SIZE, hidden + store]

    def swap(self, state: State, chances: Tensor | None) -> State:
        """Each row's state, or by that row's chance [batch] one from the pool."""
        if chances is None or self.states is None:
            return state
        own = torch.cat(state, dim=-1)
        drawn = self.states[torch.randint(len(self.states), chances.shape)].to(own.device)
        swapped = (torch.rand_like(chances) < chances).unsqueeze(-1)
        widths = [part.size(-1) for part in state]
        return State(*torch.where(swapped, drawn, own).split(widths, dim=-1))

    def add(self, state: State, chances: Tensor | None) -> None:
        """Only of rows that swap. Those of the others are never more steps deep than a row."""
        if chances is not None and chances.any():
            new = torch.cat(state, dim=-1).detach()[chances > 0].cpu()
            states = new if self.states is None else torch.cat([self.states, new])
            self.states = states[-POOL_SIZE:]
