"""A large tensor made anew at each step leaves gaps in the heap: gigabytes, for a long input."""

import pytest
import torch
from torch.profiler import ProfilerActivity, profile

from agmodel.config import Settings
from agmodel.data.batches import Source
from agmodel.data.vocabulary import RESERVED
from agmodel.models import build_model

POSITIONS, HIDDEN = 1000, 64


@pytest.mark.parametrize(
    "changes", [{"alignment": "mlp"}, {"alignment": "full-focus"}, {"model": "bilstm"}]
)
@torch.no_grad()
def test_a_step_allocates_far_less_than_the_sources_states(changes):
    model = build_model(Settings().changed(hidden=HIDDEN, **changes), 8, 8).eval()
    tokens = torch.full((1, POSITIONS), RESERVED)
    memory = model.encode(Source(tokens, tokens))
    state = model.start(memory)
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as profiled:
        model.step(memory, state, tokens[:, 0], None)
    allocated = sum(max(event.self_cpu_memory_usage, 0) for event in profiled.events())
    assert 0 < allocated < 4 * POSITIONS * HIDDEN / 2
