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
        self.states: Tensor | None = None  # [POOL_SIZE, hidden + cell state]

    def swap(self, state: State, probabilities: Tensor | None) -> State:
        """Return the state, with each row replaced from the pool with its probability [batch]."""
        if probabilities is None or self.states is None:
            return state
        own = torch.cat(state, dim=-1)
        picks = torch.randint(len(self.states), probabilities.shape)
        drawn = self.states[picks].to(own.device)
        is_swapped = (torch.rand_like(probabilities) < probabilities).unsqueeze(-1)
        mixed = torch.where(is_swapped, drawn, own)
        hidden, cell = mixed.split([state.hidden.size(-1), state.cell.size(-1)], dim=-1)
        return State(hidden, cell)

    def add(self, state: State, probabilities: Tensor | None) -> None:
        """Add the states of the rows that swap. Other rows' states are never many steps deep."""
        if probabilities is not None and probabilities.any():
            new = torch.cat(state, dim=-1).detach()[probabilities > 0].cpu()
            states = new if self.states is None else torch.cat([self.states, new])
            self.states = states[-POOL_SIZE:]
