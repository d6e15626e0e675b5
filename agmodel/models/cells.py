"""GRU and LSTM cells that take their input already projected.

The projection is linear, so callers can do it outside the loop: for all source positions at once,
or once for the whole vocabulary.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from agmodel.models.layers import linear
from agmodel.models.reused_matrix import ReusedMatrix


class State(NamedTuple):
    """The state of a recurrent cell, for each row of a batch."""

    hidden: Tensor  # [batch, hidden]
    cell: Tensor  # an LSTM's cell state [batch, hidden]; in a GRU it has no width


Recurrence = Callable[[Tensor, State | None], State]  # from a projected input to the next state


class RecurrentCell(nn.Module):
    """A cell of the kind "gru" or "lstm". It holds the recurrent weights alone."""

    def __init__(self, kind: str, hidden: int) -> None:
        super().__init__()
        is_lstm = kind == "lstm"
        self.hidden = hidden
        self.cell_state_width = hidden if is_lstm else 0
        self.next_state = _lstm if is_lstm else _gru
        gates = 4 if is_lstm else 3
        self.recurrent = linear(hidden, gates * hidden, fan_in=hidden)

    def input_projection(self, inputs: int, bias: bool = True) -> nn.Linear:
        """Return a new layer that projects vectors of `inputs` numbers for this cell."""
        return linear(inputs, self.recurrent.out_features, fan_in=self.hidden, bias=bias)

    def zero_state(self, projected: Tensor) -> State:
        """Return a state of zeros for each row of a projected input."""
        zeros = projected.new_zeros(len(projected), self.hidden)
        return State(zeros, zeros[:, : self.cell_state_width])

    def recurrence(self) -> Recurrence:
        """Return the function that takes the steps of one batch. A state of None is all zeros."""
        recurrent = ReusedMatrix(self.recurrent.weight)
        bias = self.recurrent.bias

        def step(projected: Tensor, state: State | None) -> State:
            if state is None:  # a zero state needs no product
                return self.next_state(projected, bias, self.zero_state(projected))
            return self.next_state(projected, recurrent(state.hidden) + bias, state)

        return step


def _gru(projected: Tensor, recurrent: Tensor, state: State) -> State:
    """Return a GRU's next state, from the projections of its input and of its hidden state.

    Both projections are [batch, 3 * hidden]: the reset gate, the update gate and the candidate.
    """
    hidden = state.hidden.size(-1)
    input_gates, input_candidate = projected.split([2 * hidden, hidden], -1)
    recurrent_gates, recurrent_candidate = recurrent.split([2 * hidden, hidden], -1)
    reset_gate, update_gate = torch.sigmoid(input_gates + recurrent_gates).chunk(2, -1)
    candidate = torch.tanh(input_candidate + reset_gate * recurrent_candidate)
    return State(torch.lerp(candidate, state.hidden, update_gate), state.cell)


def _lstm(projected: Tensor, recurrent: Tensor, state: State) -> State:
    """Return an LSTM's next state, from the projections of its input and of its hidden state.

    Both projections are [batch, 4 * hidden]: the three gates and the candidate.
    """
    input_gate, forget_gate, candidate, output_gate = (projected + recurrent).chunk(4, -1)
    cell = forget_gate.sigmoid() * state.cell + input_gate.sigmoid() * candidate.tanh()
    return State(output_gate.sigmoid() * cell.tanh(), cell)
