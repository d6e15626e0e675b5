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

    def forward(self, state: State, chances: Tensor) -> State:
        """Each row's state, or by that row's chance [batch] one from the pool."""
        own = torch.cat(state, dim=-1)
        earlier = [] if self.states is None else [self.states.to(own.device)]
        self.states = torch.cat([*earlier, own.detach()])[-POOL_SIZE:]
        drawn = self.states[torch.randint(len(self.states), chances.shape, device=own.device)]
        swapped = (torch.rand_like(chances) < chances).unsqueeze(-1)
        widths = [part.size(-1) for part in state]
        return State(*torch.where(swapped, drawn, own).split(widths, dim=-1))
