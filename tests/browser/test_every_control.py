"""No menu, fold, tab or control of any page ends in a traceback."""

import shutil

import pytest

from agmodel.runs.archives import as_zip
from benchmarks import browser as real
from tests.browser.controls import Visitor, file, to_give, use_pages_of_runs

ON_LOOKUP = to_give("011 t2 t1", "011 000 001")
DATA = {
    "lookup": ("runs=lookup-baseline&runs=lookup-guided&reach=4", ON_LOOKUP),
    "transformer": ("runs=my-many&reach=2", ON_LOOKUP),
    "uploaded": ("runs=my-__odd__", to_give("<i> 猫", "猫 <i>")),
}


@pytest.mark.parametrize("data", DATA)
def test_every_control_of_the_pages_that_show_runs(page, url, data):
    query, given = DATA[data]
    visitor = Visitor(page, given)
    visitor.open(f"{url}/?{query}")
    used = use_pages_of_runs(visitor)
    assert {"select: Likeliest outputs", "button: cell of a map", "slider: Training step"} <= used


def test_every_control_of_paper(page, url):
    visitor = Visitor(page, given={})
    visitor.open(f"{url}/paper")
    assert "button: See its chart" in visitor.use_everything()


def test_every_control_of_train(page, tmp_path, awkward_run, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # a made-up name is typed as the model to fine-tune
    for name in "ab":
        shutil.copytree(awkward_run.path, tmp_path / name)
    given = to_give("a b", "B A") | {"text: New name": "renamed"}
    given["upload: A run's zip file"] = file("run.zip", as_zip(tmp_path / "a"))
    visitor = Visitor(page, given)
    with real.serve(tmp_path) as server:  # a server of its own, since runs get deleted
        visitor.open(f"{server.url}/train")
        used = visitor.use_everything()
    assert {"button: Delete it", "text: Source column", "number: Batch size"} <= used
