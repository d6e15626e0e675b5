"""AdamW through torch's function. Its class loads the compiler, which takes seconds and 100 MB."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class Adam:
    """Adam with decoupled weight decay. `state` has each weight's moments, under torch's names."""

    def __init__(
        self, weights: Iterable[Tensor], rate: float, beta2: float = 0.999, decay: float = 0.0
    ) -> None:
        self.weights = [weight for weight in weights if weight.requires_grad]
        self.rate = rate
        self.beta2 = beta2
        self.decay = decay
        self.state = [_initial_state(weight) for weight in self.weights]

    @torch.no_grad()
    def step(self) -> None:
        """Move the weights that have a gradient."""
        weights, gradients, states = [], [], []
        for weight, state in zip(self.weights, self.state, strict=True):
            if weight.grad is not None:
                weights.append(weight)
                gradients.append(weight.grad)
                states.append(state)
        adamw(
            params=weights,
            grads=gradients,
            exp_avgs=[state["exp_avg"] for state in states],
            exp_avg_sqs=[state["exp_avg_sq"] for state in states],
            max_exp_avg_sqs=[],
            state_steps=[state["step"] for state in states],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=self.beta2,
            lr=self.rate,
            weight_decay=self.decay,
            eps=1e-8,
            maximize=False,
        )


def _initial_state(weight: Tensor) -> dict[str, Tensor]:
    return {
        "exp_avg": torch.zeros_like(weight),
        "exp_avg_sq": torch.zeros_like(weight),
        "step": weight.new_zeros(()),
    }
