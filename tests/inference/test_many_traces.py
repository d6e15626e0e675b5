"""`predict` on a list gives what it gives on each input."""

import numpy as np
import pandas as pd
import pytest

import agmodel
from agmodel.inference.predictor import Predictor

LOOKUP = ["011 t1 t2", "000 t3", "101 t1 t2 t3 t4", "011 t1 t2"]
WORDS = ["walk", "go", "wałkabout"]


@pytest.mark.parametrize(
    ("name", "texts", "options"),
    [
        ("lookup-guided", LOOKUP, {"attend": {1: 0}}),
        ("lookup-two-part", LOOKUP, {"oracle": True}),
        ("lookup-transformer-guided", LOOKUP, {}),
        ("inflection-english-bilstm", WORDS, {"features": "V;PST", "beam": 3}),
        ("inflection-english-transducer", WORDS, {"features": "V;PST"}),
    ],
)
def test_a_list_is_decoded_in_one_batch_as_each_is_alone(name, texts, options, monkeypatch):
    run = agmodel.load(name)
    singles = [run.predict(text, **options) for text in texts]
    decode, calls = Predictor.decode, []
    monkeypatch.setattr(Predictor, "decode", lambda *a, **k: calls.append(1) or decode(*a, **k))
    together = run.predict(texts, **options)
    assert len(calls) == 1
    for one, alone in zip(together, singles, strict=True):
        for field in "source", "output", "answer", "ending", "forced", "notes":
            assert getattr(one, field) == getattr(alone, field)
        assert np.allclose(one.heads, alone.heads, atol=1e-4)
        assert one.log_probability == pytest.approx(alone.log_probability, abs=1e-3)
        assert one.candidates[0][0][0] == alone.candidates[0][0][0]


def test_each_input_may_have_its_own_features():
    run = agmodel.load("inflection-english-transducer")
    traces = run.predict(pd.Series(["walk", "walk"]), features=pd.Series(["V;PST", "V;3;SG;PRS"]))
    assert [trace.text for trace in traces] == ["walked", "walks"]
    with pytest.raises(agmodel.InputError, match="2 inputs, but features for 1"):
        run.predict(["walk", "go"], features=["V;PST"])


def test_a_bad_input_is_named_by_its_index(guided):
    assert guided.predict([]) == []
    with pytest.raises(agmodel.InputError, match="index 1: 't9'"):
        guided.predict(["000 t1", "000 t9"])
