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
    hidden: Tensor
    store: Tensor  # an LSTM's; in a GRU it has no width


Update = Callable[[Tensor, State | None], State]


class Cell(nn.Module):
    def __init__(self, kind: str, hidden: int) -> None:
        super().__init__()
        self.hidden = hidden
        self.update, gates, self.store = {"gru": (_gru, 3, 0), "lstm": (_lstm, 4, hidden)}[kind]
        self.recurrent = linear(hidden, gates * hidden, fan_in=hidden)

    def projection(self, inputs: int, bias: bool = True) -> nn.Linear:
        """A layer that makes this cell's input."""
        return linear(inputs, self.recurrent.out_features, fan_in=self.hidden, bias=bias)

    def zero(self, projected: Tensor) -> State:
        zero = projected.new_zeros(len(projected), self.hidden)
        return State(zero, zero[:, : self.store])

    def begin(self) -> Update:
        recurrent, bias = ReusedMatrix(self.recurrent.weight), self.recurrent.bias

        def step(projected: Tensor, state: State | None) -> State:
            if state is None:  # a zero state needs no product
                return self.update(projected, bias, self.zero(projected))
            return self.update(projected, recurrent(state.hidden) + bias, state)

        return step


def _gru(projected: Tensor, recurrent: Tensor, state: State) -> State:
    widths = [2 * state.hidden.size(-1), state.hidden.size(-1)]
    gates, candidate = projected.split(widths, -1)
    recurrent_gates, recurrent_candidate = recurrent.split(widths, -1)
    reset, keep = torch.sigmoid(gates + recurrent_gates).chunk(2, -1)
    candidate = torch.tanh(candidate + reset * recurrent_candidate)
    return State(torch.lerp(candidate, state.hidden, keep), state.store)


def _lstm(projected: Tensor, recurrent: Tensor, state: State) -> State:
    write, keep, candidate, read = (projected + recurrent).chunk(4, -1)
    store = keep.sigmoid() * state.store + write.sigmoid() * candidate.tanh()
    return State(read.sigmoid() * store.tanh(), store)
