"""The losses on a curve are those of feeding every row its target."""

import pytest
import torch

from agmodel.inference.metrics import score_with_losses
from agmodel.models.losses import guidance_loss, task_loss


def test_rows_that_are_right_and_rows_that_are_wrong_count_alike(two_part):
    predictor, rows = two_part.predictor, two_part.split("validation")
    rows = [*rows[::2], *(row._replace(target=row.target[::-1]) for row in rows[1::2])]
    measured = score_with_losses(predictor, rows)
    assert 0.2 < measured["sequence_accuracy"] < 0.8
    batch, model = predictor.batcher(rows, torch.device("cpu")), predictor.model
    with torch.no_grad():
        fed = model(batch.source, batch.target.size(1), batch.target)
    looks = guidance_loss(model.over_heads(fed.log_attention), batch.guidance)
    assert measured["task_loss"] == pytest.approx(
        task_loss(fed.logits, batch.target).item(), rel=1e-4
    )
    assert measured["guidance_loss"] == pytest.approx(looks.item(), rel=1e-3)
