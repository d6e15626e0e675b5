"""AdamW through torch's function. Its class loads the compiler, which takes seconds and 100 MB."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw

MOMENTS = "exp_avg", "exp_avg_sq"


class Adam:
    def __init__(
        self, weights: Iterable[Tensor], rate: float, beta2: float = 0.999, decay: float = 0.0
    ) -> None:
        self.weights = [weight for weight in weights if weight.requires_grad]
        self.rate, self.beta2, self.decay = rate, beta2, decay
        self.state = [
            {name: torch.zeros_like(weight) for name in MOMENTS} | {"step": weight.new_zeros(())}
            for weight in self.weights
        ]

    @torch.no_grad()
    def step(self) -> None:
        """Move the weights that have a gradient."""
        moved = [
            (weight, weight.grad, *(state[name] for name in MOMENTS), state["step"])
            for weight, state in zip(self.weights, self.state, strict=True)
            if weight.grad is not None
        ]
        weights, gradients, means, squares, steps = map(list, zip(*moved, strict=True))
        adamw(
            *(weights, gradients, means, squares, [], steps),
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=self.beta2,
            lr=self.rate,
            weight_decay=self.decay,
            eps=1e-8,
            maximize=False,
        )
