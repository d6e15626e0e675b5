"""bfloat16 is used where torch has it, and a resumed run keeps the precision that it began with."""

import pytest
import torch

import agmodel
from agmodel.config import Settings
from agmodel.models import build_model
from agmodel.models.layers import allow_bfloat16, has_bfloat16
from agmodel.models.losses import task_loss
from tests.conftest import TINY, train_tiny, train_until_the_disk_is_full, write_data
from tests.models.test_models import BATCH, KINDS

CPU = torch.device("cpu")
pytestmark = pytest.mark.skipif(not has_bfloat16(CPU), reason="torch has no bfloat16 here")


@pytest.fixture
def options(tmp_path):
    data = write_data(tmp_path / "data", train="a b\tb a\t1 0\nb a\ta b\t1 0\n")
    return {"preset": "custom-bilstm-guided", "data": data, "steps": 4, "evaluations": 2}


def take_bfloat16_from_onednn(patch):
    patch.setattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", lambda: False)


def weights(run):
    return run.file("model.safetensors").read_bytes()


def test_a_run_that_began_in_float32_goes_on_in_it(tmp_path, options):
    with pytest.MonkeyPatch.context() as patch:
        take_bfloat16_from_onednn(patch)
        unbroken = train_tiny(tmp_path / "unbroken", **options)
        assert not train_until_the_disk_is_full(9, tmp_path / "run", **options)
    resumed = train_tiny(tmp_path / "run", resume=True, **options)
    mixed = train_tiny(tmp_path / "mixed", **options)
    assert (resumed.record.bfloat16, mixed.record.bfloat16) == (False, True)
    assert weights(resumed) == weights(unbroken) != weights(mixed)


def test_a_resume_says_when_it_cannot_keep_bfloat16(tmp_path, options, monkeypatch, capsys):
    assert not train_until_the_disk_is_full(9, tmp_path / "run", **options)
    take_bfloat16_from_onednn(monkeypatch)
    run = agmodel.train(out=tmp_path / "run", resume=True, **TINY | options)
    assert "began with bfloat16" in capsys.readouterr().err
    assert run.record.finished and run.record.bfloat16 is False


def gradients(model, bfloat16):
    with allow_bfloat16(bfloat16):
        logits = model(BATCH.source, 5, BATCH.target).logits
    assert logits.dtype == torch.float32
    parts = torch.autograd.grad(task_loss(logits, BATCH.target), list(model.parameters()))
    return torch.cat([part.flatten() for part in parts])


@pytest.mark.parametrize("cell", ["gru", "lstm"])
@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: "-".join(kind.values()))
def test_a_large_recurrent_network_has_nearly_the_same_gradients_in_bfloat16(kind, cell):
    torch.manual_seed(0)
    settings = Settings().changed(hidden=32, batch_size=1024, cell=cell, **kind)
    model = build_model(settings, 6, 6)
    exact = gradients(model, bfloat16=False)
    rounded = gradients(model, bfloat16=True)
    assert 0 < (rounded - exact).norm() < 0.05 * exact.norm()


@pytest.mark.parametrize(("batch_size", "training"), [(1023, True), (1024, False)])
def test_a_smaller_recurrent_network_and_any_decoding_keep_float32(batch_size, training):
    model = build_model(Settings().changed(hidden=32, batch_size=batch_size), 6, 6).train(training)
    assert torch.equal(gradients(model, bfloat16=True), gradients(model, bfloat16=False))


def test_a_large_recurrent_network_is_trained_in_bfloat16(tmp_path, options):
    options |= {"preset": "custom-guided", "hidden": 32, "batch_size": 1024}
    with pytest.MonkeyPatch.context() as patch:
        take_bfloat16_from_onednn(patch)
        exact = train_tiny(tmp_path / "exact", **options)
    assert weights(train_tiny(tmp_path / "rounded", **options)) != weights(exact)
