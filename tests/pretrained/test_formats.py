"""Runs of pretrained models in every released format still open."""

import pytest

import agmodel
from agmodel.pretrained.download import fetch
from tests.conftest import ROOT


def opened(name):
    run = agmodel.load(ROOT / "tests" / name)
    origin = run.record.data.tokenizer.pretrained
    assert fetch(f"{origin.name}@{origin.revision}", lambda *_: None) == origin
    run.verify()
    return run


def test_an_imported_run_of_format_2():
    run = opened("format_2_imported")
    recorded = run.snapshots[0].trace
    again = run.predict(run.task.tokenizer.typed(recorded.source[:-1])[0])
    assert again.output == recorded.output and again.text.startswith("Die Katze")


def test_an_adapter_of_format_2():
    run = opened("format_2_adapter")
    assert run.predict("the horse sees a rabbit").text == "rabbit horse"
    assert run.evaluate().attention_accuracy.tolist() == pytest.approx([1, 1])
