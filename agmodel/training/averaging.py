"""A running average of the weights, which scores better and more steadily than the last ones."""

import torch

from agmodel.models.base import Model

RECENCY = 8  # the average rests on about the last eighth of the updates so far, however many


@torch.no_grad()
def update_average(average: Model, model: Model, step: int) -> None:
    for mean, weight in zip(average.parameters(), model.parameters(), strict=True):
        if weight.requires_grad:
            mean.lerp_(weight, RECENCY / (RECENCY + step - 1))
