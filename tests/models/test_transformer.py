"""The Transformer: its cache, its masks, and which of its heads guidance reaches."""

import numpy as np
import pytest
import torch

from agmodel.config import preset
from agmodel.data.batches import Batcher
from agmodel.data.example import Example
from agmodel.data.vocabulary import PAD, Vocabulary
from agmodel.errors import InputError
from agmodel.inference.predictor import MOST_STEPS
from agmodel.models import build_model
from agmodel.training.update import make_optimizer, update
from tests.conftest import train_tiny

ROWS = [
    Example(tuple("abca"), tuple("xyxy"), ((1,), (0, 2), (), (3,), (4,))),
    Example(tuple("b"), tuple("yyx"), ((0,), (1,), (0,), (1,))),
    Example(tuple("ca"), tuple("x"), ((1,), (2,))),
]
BATCHER = Batcher(Vocabulary("abc"), Vocabulary("xy"), True)
BATCH = BATCHER(ROWS, "cpu")
SMALL = {"hidden": 9, "embedding": 5, "layers": 2, "heads": 3, "dropout": 0}


def untrained(**changes):
    torch.manual_seed(0)
    return build_model(preset("custom-transformer-guided").changed(**SMALL | changes), 6, 5)


@pytest.mark.parametrize("heads", [None, [(0, 1)], [(0, 0), (1, 2)]])
def test_stepping_with_the_cache_equals_all_steps_at_once(heads):
    model = untrained(init_range=0.7)
    arguments = BATCH.source, 5, BATCH.target, heads and model.to_heads(BATCH.guidance, heads)
    at_once = model(*arguments)
    model.all_steps = lambda *_: None
    torch.testing.assert_close(at_once, model(*arguments))


def test_padding_gets_no_attention_and_changes_nothing():
    model = untrained(init_range=0.7).eval()
    together = model(BATCH.source, 4)
    assert together.attention.movedim(-1, 1)[BATCH.source.tokens == PAD].abs().sum() == 0
    for index, row in enumerate(ROWS):
        alone = model(BATCHER([row], "cpu").source, 4)
        torch.testing.assert_close(alone.logits[0], together.logits[index])


def test_positions_do_not_run_out():
    model, long = untrained().eval(), Example(tuple("abc" * 700), tuple("x" * MOST_STEPS))
    for row in long._replace(source=("a",)), long._replace(target=("x",)):
        batch = BATCHER([row], "cpu")
        with torch.no_grad():
            logits = model(batch.source, batch.target.size(1), batch.target).logits
        assert logits.isfinite().all() and not logits[0, -1].equal(logits[0, -2])


@pytest.mark.parametrize("smoothing", [0, 0.1])
@pytest.mark.parametrize("heads", ["1", "0,2"])
def test_guidance_pulls_on_each_guided_head_and_on_no_other(heads, smoothing):
    guided = {"guided_layers": "last", "guided_heads": heads, "label_smoothing": smoothing}
    model = untrained(task_weight=0, **guided)
    update(model, make_optimizer(model), BATCH)
    pulled = model.decoder[-1].query[-1].weight.grad.view(3, -1).any(-1)
    assert pulled.nonzero().flatten().tolist() == [int(head) for head in heads.split(",")]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"heads": 2}, "2 heads do not divide a hidden size of 9"),
        ({"guided_heads": "0,3"}, "no head 3 to guide"),
        ({"guided_layers": 2}, "no layer 2 to guide"),
        ({"guided_layers": "first"}, "all, last, or numbers"),
    ],
)
def test_heads_that_do_not_fit_are_refused_with_the_settings(changes, message):
    with pytest.raises(InputError, match=message):
        preset("custom-transformer-guided").changed(**SMALL | changes)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    changes = SMALL | {"hidden": 24, "guided_layers": 0, "guided_heads": 1, "learning_rate": 0.01}
    folder = tmp_path_factory.mktemp("transformer") / "run"
    return train_tiny(folder, model="transformer", steps=100, teacher_forcing=1, **changes)


def test_only_the_guided_head_learns_the_guidance(run):
    heads = np.array(run.predict("011 t1 t2").heads)
    on_the_link = heads.diagonal(axis1=-2, axis2=-1).mean(-1)
    assert np.argwhere(on_the_link > 0.9).tolist() == [[0, 1]]


@pytest.mark.parametrize("beam", [1, 3])
def test_the_oracle_and_edits_replace_the_chosen_heads_alone(run, beam):
    plain = run.predict("011 t1 t2", beam=beam)
    told = run.predict("011 t1 t2", oracle=True, beam=beam)
    assert told.attention == told.heads[0][1] == np.eye(3, 4).tolist()
    edited = run.predict("011 t1 t2", attend={0: 2}, heads=[(1, 2)], beam=beam)
    first, before = (
        np.array([[h[0] for h in layer] for layer in t.heads]) for t in (edited, plain)
    )
    assert first[1, 2].tolist() == [0, 0, 1, 0]
    assert np.argwhere(abs(first - before).max(-1) > 1e-5).tolist() == [[1, 2]]
    assert edited.candidates[0] != plain.candidates[0]
