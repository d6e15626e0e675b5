"""Ranking heads, and what is said and drawn of them."""

import itertools
import math

import numpy as np
import pytest
import torch

from agmodel.errors import InputError
from agmodel.inference import ablation, head_ranking
from agmodel.steering import Steering

EVERY_HEAD = list(itertools.product(range(2), range(4)))


def plain_chance(run, example, uniform):
    """The answer's probability from one unpadded row, steered as the page's Uniform steers."""
    batch = run.predictor.batcher([example], torch.device("cpu"))
    steering = Steering("uniform", heads=tuple(uniform)) if uniform else Steering()
    decoding = run.predictor.decode(batch, [(example, steering)], teacher=True)
    chances = decoding.logits[0].softmax(-1)
    steps = enumerate(batch.target[0].tolist())
    return math.prod(chances[step, token].item() for step, token in steps), decoding.attention[0]


@pytest.mark.parametrize("cells", [1, 20_000, ablation.CHUNK_CELLS])
def test_batched_figures_are_those_of_one_head_at_a_time(many_heads, cells, monkeypatch):
    monkeypatch.setattr(ablation, "CHUNK_CELLS", cells)
    examples = [many_heads.example(text) for text in ("011 t1 t2 t3 t4", "000 t5", "110 t2 t2")]
    table = head_ranking.of_rows(many_heads.predictor, examples, 3).set_index(["layer", "head"])

    def chance(uniform):
        return np.mean([plain_chance(many_heads, example, uniform)[0] for example in examples])

    intact = chance([])
    maps = [plain_chance(many_heads, example, [])[1].numpy() for example in examples]
    assert table.fall.abs().max() > 0.01 and table.fall.is_monotonic_decreasing
    for layer, head in EVERY_HEAD:
        row, own = table.loc[layer, head], [each[:, layer, head] for each in maps]
        moves = [[abs(a - b).sum() / 2 for a, b in itertools.combinations(m, 2)] for m in own]
        assert row.probability == pytest.approx(intact, rel=1e-4)
        assert row.fall == pytest.approx(1 - chance([(layer, head)]) / intact, abs=1e-4)
        whole = [(layer, each) for each in range(4)]
        assert row.layer_fall == pytest.approx(1 - chance(whole) / intact, abs=1e-4)
        assert row.agreement == pytest.approx(np.mean([m.diagonal().mean() for m in own]), abs=1e-5)
        assert row.tracking == pytest.approx(np.mean([np.mean(m) for m in moves]), abs=1e-5)
        assert row.guided == (layer == 1 and head < 2)


@pytest.mark.parametrize(
    "wrong",
    [{}, {"text": "000 t1", "split": "train"}, {"split": "x"}, {"split": "train", "rows": 0}],
)
def test_a_bad_request_for_a_ranking_is_refused(many_heads, wrong):
    with pytest.raises(InputError):
        many_heads.rank_heads(**wrong)
