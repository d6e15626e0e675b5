"""Ranking heads, and what is said and drawn of them."""

import base64
import itertools
import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from agmodel.analysis import inspection, run_heads
from agmodel.charts.export import convert
from agmodel.charts.head_grid import MOST_CELLS, beside_heads
from agmodel.charts.heatmap import AllHeads, Heatmap
from agmodel.charts.markup import Html
from agmodel.data.example import Example
from agmodel.errors import InputError
from agmodel.heads import ablation, findings, ranking
from agmodel.heads.bars import ranking_chart, ranking_html
from agmodel.inference import tracing
from agmodel.inference.predictor import Predictor
from agmodel.models.attention import override
from agmodel.models.base import Model, Step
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
    table = ranking.of_rows(many_heads.predictor, examples, 3).set_index(["layer", "head"])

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


class Copier(Model):
    """Head 0 rests, head 1 copies, head 2 looks right but is not read, and head 3 misleads."""

    heads = 4

    def __init__(self, settings, tokens):
        super().__init__(settings)
        self.read = torch.nn.Parameter(torch.tensor([0.0, 8, 0, 6]))
        self.tokens = tokens

    def encode(self, source):
        return source.tokens

    def all_steps(self, memory, teacher, given):
        steps = torch.arange(teacher.size(1))
        places = torch.stack([0 * steps, steps, steps, (steps + 1) % len(steps)], dim=1)
        own = torch.eye(memory.size(1))[places][None, :, None].expand_as(given)
        used = override(own, given)
        read = (used[:, :, 0] * self.read[:, None]).sum(2) @ torch.eye(self.tokens)[memory]
        return Step(read, own.log(), used)


@pytest.fixture
def copied(guided):
    batcher = guided.predictor.batcher
    batcher = batcher._replace(targets=batcher.sources, stop_token=True)
    predictor = Predictor(Copier(guided.settings, len(batcher.sources)), batcher, guided.task, 1)
    source = ("011", "t1", "t2", "t3")

    def ranked(guidance):
        return findings.judged(ranking.of_rows(predictor, [Example(source, source, guidance)], 1))

    return ranked


def test_it_finds_the_head_that_is_known_to_matter(copied, guided):
    others = len(guided.predictor.batcher.sources) - 2
    table = copied(tuple((step,) for step in range(5)))
    assert dict(zip(table["head"], findings.verdicts(table), strict=True)) == {
        1: "Matters",
        0: "Changes nothing",
        2: "Looks right, changes nothing",
        3: "Hinders",
    }
    assert table.sort_values("head").agreement.tolist() == pytest.approx([0.2, 1, 1, 0])
    intact = (math.exp(8) / (math.exp(8) + math.exp(6) + others)) ** 5
    said = findings.finding(table)
    assert said.startswith("Head 0.1 matters most") and f"from {intact:.1%} to" in said
    assert "Head 0.3 hinders" in said
    picture = convert(ranking_chart(table, ["Copier", "011 t1"]), "svg").decode()
    for drawn in ranking_html(table, []), picture:
        assert drawn.count("Looks right, changes nothing<") == 2
    assert "Agreement with inferred links" in ranking_html(table.assign(inferred=True), [])


def test_without_guidance_it_tells_heads_that_track_from_those_that_rest(copied):
    table = copied(None)
    assert table.sort_values("head").tracking.tolist() == pytest.approx([0, 1, 1, 1])
    assert table.agreement.isna().all() and "no guidance" in findings.method_note(table)
    assert findings.verdicts(table)[table["head"] == 2].item() == "Tracks, changes nothing"


def test_a_layer_can_matter_when_none_of_its_heads_does():
    table = pd.DataFrame({"layer": 0, "head": [0, 1], "fall": [0.01, 0.0], "layer_fall": 0.75})
    table = table.assign(agreement=0.9, probability=0.8, own_output=False, copied=False)
    assert findings.finding(findings.judged(table)) == (
        "No head alone holds up the probability of the answer, which is 80.0%. Making all of "
        "layer 0 uniform takes it from 80.0% to 20.0%."
    )


def test_a_ranking_tells_its_progress_and_is_not_made_twice(many_heads, monkeypatch):
    monkeypatch.setattr(ablation, "CHUNK_CELLS", 1)
    told = []
    for _ in range(2):
        run_heads.ranked_on(
            many_heads, many_heads.example("111 t3"), lambda *done: told.append(done)
        )
    assert told == [(trial, 1 + 8 + 2) for trial in range(11)]


def test_an_unknown_answer_is_the_models_own_output(many_heads):
    source = many_heads.example("011 t1 t2").source
    trace = tracing.trace(many_heads.predictor, Example(source, ()), Steering())
    table = run_heads.ranked_on(many_heads, Example(source, ()))
    written, _ = plain_chance(many_heads, Example(source, tuple(trace.output)), [])
    assert trace.ending == "stopped" and table.probability[0] == pytest.approx(written, rel=1e-4)
    assert f"of “{trace.text}”" in findings.finding(table) and "own output" in findings.method_note(
        table
    )


def test_a_split_is_sampled_by_cost_and_the_page_gets_the_same_table(many_heads, monkeypatch):
    monkeypatch.setattr(ranking, "BUDGET", 3e7)
    table, told = many_heads.rank_heads(split="train"), []
    assert 2 < table.rows[0] < 50
    shown = run_heads.ranked_over(many_heads, "train", lambda *progress: told.append(progress))
    pd.testing.assert_frame_equal(shown[table.columns], table, atol=1e-4)
    assert told[0] == (0, table.rows[0]) and len(told) > 2
    assert many_heads.rank_heads(split="train", rows=60).rows[0] == 60


@pytest.mark.parametrize(
    "wrong",
    [{}, {"text": "000 t1", "split": "train"}, {"split": "x"}, {"split": "train", "rows": 0}],
)
def test_a_bad_request_for_a_ranking_is_refused(many_heads, wrong):
    with pytest.raises(InputError):
        many_heads.rank_heads(**wrong)


@pytest.mark.parametrize("control", ["own", "oracle"])
def test_the_map_of_chosen_heads_is_what_predict_gives(many_heads, control):
    chosen, example = ((0, 1), (1, 3)), many_heads.example("011 t1 t2")
    shown = inspection.trace_of(many_heads, example, Steering(control, heads=chosen))
    trace = many_heads.predict("011 t1 t2", attend=control, heads=chosen)
    assert np.allclose(shown.attention, trace.attention) and shown.heads == trace.heads


def test_small_maps_of_a_long_input_are_bounded_and_keep_their_shape():
    attention = np.broadcast_to(np.eye(300), (6, 8, 300, 300))
    heatmap = Heatmap.of_guidance(["a"] * 299, ["b"] * 299, None, inferred=False)
    grid = beside_heads(Html(), replace(heatmap, heads=AllHeads(attention)))
    maps = [base64.b64decode(each) for each in re.findall(r'data-weights="(.*?)"', grid)]
    assert len(maps) == 48 and sum(map(len, maps)) <= MOST_CELLS
    assert list(maps[0]) == (255 * np.eye(32)).ravel().tolist()
