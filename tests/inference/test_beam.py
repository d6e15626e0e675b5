import itertools

import pytest
import torch

import agmodel
from agmodel.config import MODELS, Settings
from agmodel.data.batches import Batcher
from agmodel.data.example import Example
from agmodel.data.vocabulary import MARKER, RESERVED, Vocabulary
from agmodel.errors import InputError
from agmodel.inference.beam import beam_search
from agmodel.inference.metrics import outcomes
from agmodel.models import build_model
from agmodel.steering import Steering

ROWS = [Example(tuple(text), ("x",), ((0,), (1,))) for text in ("abca", "b", "ca")]
STEPS = 4


@pytest.fixture(params=[name for name, kind in MODELS.items() if not kind.large])
def untrained(request):
    """Each model with large random weights, so that greedy decoding misses the best output."""
    torch.manual_seed(3)
    settings = Settings().changed(model=request.param, hidden=8, embedding=8, init_range=1.0)
    copies = (lambda token: False) if settings.kind.copies else None
    batch = Batcher(Vocabulary("abc"), Vocabulary("xy"), True, copies)(ROWS, "cpu")
    with torch.no_grad():
        yield build_model(settings, 6, 5).eval(), batch.source


def outputs(decoding):
    ends = [[*row, True].index(True) for row in decoding.stops.tolist()]
    return [tokens[:end] for tokens, end in zip(decoding.tokens.tolist(), ends, strict=True)]


def test_a_beam_of_one_is_greedy(untrained):
    model, source = untrained
    found = beam_search(model, source, 1, torch.full((3,), STEPS), at_least=STEPS)
    greedy = model(source, STEPS)
    assert outputs(found) == outputs(greedy)
    torch.testing.assert_close(found[:4], greedy[:4])


def test_a_wide_beam_finds_the_likeliest_of_all_outputs(untrained):
    model, source = untrained

    def chances(output):
        teacher = torch.tensor([[*output, MARKER][:STEPS]] * 3)
        logits = model(source, teacher.size(1), teacher).logits
        logits[..., [n for n in range(RESERVED) if n != MARKER]] = -torch.inf
        return logits.log_softmax(-1).gather(-1, teacher[..., None]).sum((1, 2))

    every = [list(o) for n in range(STEPS + 1) for o in itertools.product([3, 4], repeat=n)]
    best = [every[place] for place in torch.stack(list(map(chances, every))).argmax(0)]
    assert outputs(beam_search(model, source, 32, torch.full((3,), STEPS))) == best


def test_the_trace_is_the_winners_and_scores_agree_with_it():
    baseline = agmodel.load("scan-length-baseline")
    rows = baseline.task.subset("test", 40)
    texts = [" ".join(row.source) for row in rows]
    traces = [baseline.predict(text, beam=5) for text in texts]
    pairs = zip(traces, map(baseline.predict, texts), strict=True)
    changed = [trace for trace, greedy in pairs if trace.output != greedy.output]
    assert changed
    for trace in changed:
        assert len(trace.attention) == len(trace.candidates) == len(trace.steps)
        assert trace.steps != [candidates[0][0] for candidates in trace.candidates]
    judged = outcomes(baseline.predictor, rows, Steering(), beam=5)
    for outcome, trace in zip(judged, traces, strict=True):
        assert outcome.output == trace.output[: len(trace.answer) + 1]


def test_a_beam_obeys_the_oracle_and_edits(guided, two_part):
    assert guided.predict("011 t1 t2", oracle=True, beam=4).attention == torch.eye(3, 4).tolist()
    edited = two_part.predict("011 t1 t2", attend={1: 2}, beam=4)
    assert edited.output == ["011", two_part.task.tables["t2"]["011"]]


@pytest.mark.parametrize("beam", [0, 101, 2.5, "wide"])
def test_an_impossible_beam_is_refused(guided, beam):
    with pytest.raises(InputError, match="from 1 to 100"):
        guided.predict("011 t1", beam=beam)
