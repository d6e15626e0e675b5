import math

import pytest
import torch

from agmodel.config import Settings
from agmodel.data.batches import Batcher
from agmodel.data.example import Example
from agmodel.data.vocabulary import PAD, Vocabulary
from agmodel.models import build_model
from agmodel.models.losses import guidance_loss, task_loss
from agmodel.models.reused_matrix import ReusedMatrix
from benchmarks.textbook import Textbook

ROWS = [
    Example(("a", "b", "c", "a"), ("x", "y", "y"), ((3,), (1,), (1,), (4,))),
    Example(("b",), ("y", "x", "z", "x"), ((0,), (0,), (0,), (1,), (1,))),
    Example(("c", "a"), ("z",), ((1,), (2,))),
]
BATCHER = Batcher(Vocabulary("abc"), Vocabulary("xyz"), stop_token=True)
BATCH = BATCHER(ROWS, "cpu")
KINDS = [{"alignment": a, "placement": p} for a in ("dot", "mlp") for p in ("pre-rnn", "post-rnn")]
KINDS += [{"alignment": "full-focus"}]


def make(**settings):
    torch.manual_seed(0)
    return build_model(Settings().changed(hidden=6, embedding=5, **settings), 6, 6)


def as_textbook(model, part):
    """The model's weights or gradients, joined into the textbook's matrices."""
    ours = {name: part(weight) for name, weight in model.named_parameters()}
    first = ours["from_token.weight"]
    if "from_context.weight" in ours:
        first = torch.cat([ours["from_context.weight"], first], dim=1)
    into = "focus.{}" if model.full_focus else "cell.{}_ih"
    joined = {into.format("weight"): first, into.format("bias"): ours["from_token.bias"]}
    joined["source_embedding.weight"] = ours["encoder.embedding.weight"]
    joined["target_embedding.weight"] = ours["embedding.weight"]
    for kind in ("weight", "bias"):
        joined[f"encoder.{kind}_ih_l0"] = ours[f"encoder.input.{kind}"]
        joined[f"encoder.{kind}_hh_l0"] = ours[f"encoder.cell.recurrent.{kind}"]
        joined[f"cell.{kind}_hh"] = ours[f"cell.recurrent.{kind}"]
        joined[f"output.{kind}"] = ours[f"output.{kind}"]
        if model.full_focus:
            joined[f"cell.{kind}_ih"] = ours[f"from_focus.{kind}"]
    if "score.key.weight" in ours:
        joined["mlp.weight"] = torch.cat([ours["score.key.weight"], ours["score.query.weight"]], 1)
        joined["mlp.bias"], joined["energy.weight"] = (
            ours["score.key.bias"],
            ours["score.energy.weight"],
        )
    return joined


@pytest.mark.parametrize("teacher", [True, False])
@pytest.mark.parametrize("attention", ["soft", "gumbel", "oracle"])
@pytest.mark.parametrize("cell", ["gru", "lstm"])
@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: "-".join(kind.values()))
def test_outputs_and_gradients_equal_the_textbook(kind, cell, attention, teacher):
    model = make(**kind, cell=cell, attention=attention).double()
    textbook = Textbook(model.settings, 6, 6).double()
    textbook.load_state_dict(as_textbook(model, torch.Tensor.detach))
    batch, real = BATCH._replace(guidance=BATCH.guidance.double()), BATCH.target != PAD

    torch.manual_seed(1)
    given = model.to_heads(batch.guidance) if model.settings.follows_guidance else None
    ours = model(batch.source, 5, batch.target if teacher else None, given)
    looked = model.over_heads(ours.log_attention)
    (task_loss(ours.logits, batch.target) + guidance_loss(looked, batch.guidance)).backward()
    torch.manual_seed(1)
    logits, log_attention = textbook(batch, teacher)
    torch.manual_seed(1)
    textbook.loss(batch, teacher).backward()

    torch.testing.assert_close(ours.logits[real], logits[real])
    torch.testing.assert_close(looked[real], log_attention[real])
    gradients = {name: weight.grad for name, weight in textbook.named_parameters()}
    torch.testing.assert_close(as_textbook(model, lambda weight: weight.grad), gradients)


def test_guidance_loss_by_hand():
    attention = torch.tensor([[[0.5, 0.25, 0.25], [0.1, 0.8, 0.1], [0.2, 0.4, 0.4]]])
    guidance = torch.tensor([[[1.0, 0, 0], [0, 0, 0], [0.5, 0.5, 0]]])
    # The unguided step is left out: (ln 2 + (ln 5 + ln 2.5) / 2) / 2
    assert guidance_loss(attention.log(), guidance).item() == pytest.approx(0.978006, abs=1e-5)
    assert guidance_loss(attention.log(), 0 * guidance).item() == 0


def test_task_loss_leaves_out_padding():
    logits = torch.zeros(1, 2, 4)
    logits[0, 1, PAD] = 9
    assert task_loss(logits, torch.tensor([[3, PAD]])).item() == pytest.approx(math.log(4))


@pytest.mark.parametrize("kind", [*KINDS, {"attention": "gumbel"}, {"model": "two-part"}], ids=str)
def test_padding_gets_no_attention_and_changes_nothing(kind):
    model = make(**kind, init_range=0.7).eval()
    together = model(BATCH.source, 4)
    assert model.over_heads(together.attention).mT[BATCH.source.tokens == PAD].abs().sum() == 0
    for index, row in enumerate(ROWS):
        alone = model(BATCHER([row], "cpu").source, 4)
        torch.testing.assert_close(alone.logits[0], together.logits[index])


def test_gumbel_attention_is_one_position():
    for training in (True, False):
        attention = make(attention="gumbel").train(training)(BATCH.source, 3).attention
        torch.testing.assert_close(attention.amax(-1), torch.ones(3, 3, 1, 1))


def test_init_range_bounds_every_weight():
    assert max(weight.abs().max() for weight in make(init_range=0.08).parameters()) <= 0.08


def test_two_part_in_one_go_equals_step_by_step():
    model = make(model="two-part", pointer_noise=0, stutter_share=0, init_range=0.7)
    arguments = BATCH.source, 5, BATCH.target, model.to_heads(BATCH.guidance)
    real, at_once = BATCH.target != PAD, model(*arguments)
    model.all_steps = lambda *_: None
    for fast, slow in zip(at_once, model(*arguments), strict=True):
        if torch.is_tensor(fast):
            torch.testing.assert_close(fast[real], slow[real])


def test_the_pointer_learns_from_the_guidance_loss_alone():
    model = make(model="two-part")
    decoding = model(BATCH.source, 5, BATCH.target, model.to_heads(BATCH.guidance))
    task_loss(decoding.logits, BATCH.target).backward()
    assert all(weight.grad is None for weight in model.pointer.parameters())
    assert all(weight.grad is not None for weight in model.writer.parameters())


@pytest.mark.parametrize("reset", [True, False])
def test_the_writer_forgets_when_attention_moves(reset):
    model = make(model="two-part", state_reset=reset).eval()
    rows = [Example((first, "b"), ("x", "y"), ((0,), (1,), (2,))) for first in "ac"]
    batch = BATCHER(rows, "cpu")
    logits = model(batch.source, 3, batch.target, model.to_heads(batch.guidance)).logits
    assert torch.allclose(logits[0, 1], logits[1, 1]) == reset


def test_a_pass_that_does_not_reach_a_reused_matrix_leaves_nothing_behind():
    matrix, x = torch.randn(3, 3, requires_grad=True), torch.randn(2, 3, requires_grad=True)
    reused = ReusedMatrix(matrix)
    first = reused(x)
    second = reused(first)
    torch.autograd.grad(second.sum(), x, retain_graph=True)
    for ours, plain in ((first, x @ matrix.T), (second, x @ matrix.T @ matrix.T)):
        torch.testing.assert_close(
            torch.autograd.grad(ours.sum(), matrix, retain_graph=True),
            torch.autograd.grad(plain.sum(), matrix),
        )
