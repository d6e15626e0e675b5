"""GRU and LSTM cells that take their input already projected.

The projection is linear, so callers can do it outside the loop: for all source positions at once,
or once for the whole vocabulary.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from agmodel.models.layers import linear
from agmodel.models.reused import Reused

State = tuple[Tensor, ...]  # (hidden,) for a GRU, (hidden, memory) for an LSTM


class Cell(nn.Module):
    def __init__(self, kind: str, hidden: int) -> None:
        super().__init__()
        self.hidden = hidden
        self.update, gates = {"gru": (_gru, 3), "lstm": (_lstm, 4)}[kind]
        self.recurrent = linear(hidden, gates * hidden, fan_in=hidden)

    def projection(self, inputs: int, bias: bool = True) -> nn.Linear:
        """A layer that makes this cell's input."""
        return linear(inputs, self.recurrent.out_features, fan_in=self.hidden, bias=bias)

    def begin(self) -> Callable[[Tensor, State | None], State]:
        recurrent, bias = Reused(self.recurrent.weight), self.recurrent.bias

        def step(projected: Tensor, state: State | None) -> State:
            if state is None:  # a zero state needs no product
                zero = projected.new_zeros(len(projected), self.hidden)
                return self.update(projected, bias, (zero, zero))
            return self.update(projected, recurrent(state[0]) + bias, state)

        return step


def _gru(projected: Tensor, recurrent: Tensor, state: State) -> State:
    widths = [2 * state[0].size(-1), state[0].size(-1)]
    gates, candidate = projected.split(widths, -1)
    recurrent_gates, recurrent_candidate = recurrent.split(widths, -1)
    reset, keep = torch.sigmoid(gates + recurrent_gates).chunk(2, -1)
    candidate = torch.tanh(candidate + reset * recurrent_candidate)
    return (torch.lerp(candidate, state[0], keep),)


def _lstm(projected: Tensor, recurrent: Tensor, state: State) -> State:
    write, keep, candidate, read = (projected + recurrent).chunk(4, -1)
    memory = keep.sigmoid() * state[1] + write.sigmoid() * candidate.tanh()
    return read.sigmoid() * memory.tanh(), memory
