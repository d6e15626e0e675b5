import math

import pytest
import torch

from agmodel.models.losses import guidance_loss

GUIDANCE = torch.tensor([[[1.0, 0, 0], [0, 0, 0]], [[0, 1, 0], [0.5, 0.5, 0]]])


def test_a_mask_of_minus_infinity_leaves_the_loss_and_its_gradient_finite():
    scores = torch.zeros(2, 2, 3, requires_grad=True)
    loss = guidance_loss((scores + torch.tensor([0, 0, -math.inf])).log_softmax(-1), GUIDANCE)
    loss.backward()
    assert loss.item() == pytest.approx(math.log(2)) and scores.grad.isfinite().all()


@pytest.mark.parametrize("between", [(2,), (4,), (3, 2)])
def test_it_is_the_mean_over_layers_and_heads(between):
    log_attention = torch.randn(2, *between, 2, 3).log_softmax(-1)
    each = [guidance_loss(head, GUIDANCE) for head in log_attention.flatten(1, -3).unbind(1)]
    for guidance in GUIDANCE, GUIDANCE[:, None]:
        torch.testing.assert_close(guidance_loss(log_attention, guidance), sum(each) / len(each))
