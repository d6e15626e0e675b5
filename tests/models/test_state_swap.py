"""Forced rows and state swapping, our addition to the paper's method."""

import pytest
import torch

import agmodel
from agmodel.config import preset
from agmodel.errors import InputError
from agmodel.models.cells import State
from agmodel.models.state_swap import POOL_SIZE, StatePool
from agmodel.runs import folder as files
from agmodel.training.update import _split_forced_rows
from tests.conftest import train_tiny, train_until_the_disk_is_full, write_data


def test_only_rows_with_a_chance_get_an_earlier_state_and_no_gradient_comes_with_it():
    pool, chances = StatePool(), torch.tensor([0.0, 1.0]).repeat(50)
    earlier = torch.tensor([[5.0, 5.0], [0.0, 0.0]]).repeat(POOL_SIZE + 1, 1)
    pool.add(State(earlier, earlier), chances[:2].repeat(POOL_SIZE + 1))
    own = torch.ones(100, 2, requires_grad=True)
    swapped = pool.swap(State(own, 2 * own), chances)
    swapped.hidden.sum().backward()
    assert swapped.hidden[::2].eq(1).all() and swapped.hidden[1::2].eq(0).all()
    assert torch.equal(swapped.cell, 2 * swapped.hidden)
    assert torch.equal(own.grad[:, 0], 1 - chances)
    assert len(pool.states) == POOL_SIZE


def test_a_row_is_either_forced_or_taught_its_guidance(guided):
    batch = guided.predictor.batcher(guided.split("train"), torch.device("cpu"))
    given, left = _split_forced_rows(preset("lookup-guided-swap").changed(forced_share=0.25), batch)
    forced, taught = given.flatten(1).any(1), left.guidance.flatten(1).any(1)
    assert torch.equal(given + left.guidance, batch.guidance) and torch.equal(forced, ~taught)
    assert 0.1 < forced.float().mean() < 0.4


@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_it_trains_on_files_and_resumes_exactly(tmp_path, cell):
    rows = "a b c\tc b a\t2 1 0\nb a\ta b\t1 0\nc a\ta c\t\n" * 4
    options = {"data": write_data(tmp_path / "data", train=rows), "cell": cell}
    options |= {"preset": "custom-guided", "forced_share": 0.5, "state_swap": 0.5}
    whole = train_tiny(tmp_path / "whole", **options)
    assert not train_until_the_disk_is_full(16, tmp_path / "broken", **options)
    assert 0 < agmodel.load(tmp_path / "broken").record.step < whole.record.total_steps
    resumed = train_tiny(tmp_path / "broken", resume=True, **options)
    for name in (files.WEIGHTS, files.HISTORY):
        assert resumed.file(name).read_bytes() == whole.file(name).read_bytes()
    assert whole.predict("a b c").attention == whole.predict("a b c").attention


def test_swapping_changes_what_training_learns(tmp_path):
    data = write_data(tmp_path / "data", train="a b c\tc b a\t2 1 0\nb a\ta b\t1 0\n" * 4)
    options = {"preset": "custom-guided", "data": data, "forced_share": 0.5}
    plain = train_tiny(tmp_path / "plain", **options)
    swapped = train_tiny(tmp_path / "swapped", state_swap=0.5, **options)
    assert swapped.file(files.WEIGHTS).read_bytes() != plain.file(files.WEIGHTS).read_bytes()


def test_forced_rows_need_guidance_even_without_its_loss(tmp_path):
    data = write_data(tmp_path / "data", train="a\tx\n")
    with pytest.raises(InputError, match="needs guidance"):
        train_tiny(tmp_path / "run", "custom-baseline", data=data, forced_share=0.5)


def test_it_is_named_as_our_addition():
    assert preset("lookup-guided-swap").label == "Guided + state swap (our addition)"
    assert preset("lookup-baseline-swap").label == "Baseline + state swap (our addition)"
