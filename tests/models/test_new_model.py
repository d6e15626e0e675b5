"""A model from one file trains, reloads, decodes in every way and appears on the pages."""

import importlib
import shutil
from unittest.mock import patch

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

import agmodel
from agmodel.config import MODELS
from agmodel.errors import InputError
from agmodel.tasks import TASKS
from tests.conftest import ROOT, train_tiny
from tests.ui.test_pages import charts


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    importlib.reload(importlib.import_module("tests.toy_model"))
    folder = tmp_path_factory.mktemp("toy") / "toy"
    changes = {"toy_heads": 3, "steps": 120, "learning_rate": 0.02, "teacher_forcing": 1}
    yield agmodel.load(train_tiny(folder, model="toy", **changes).path)
    del MODELS["toy"]


def test_it_learns_where_to_look_and_keeps_its_settings(toy):
    assert (toy.settings.toy_heads, toy.settings.label) == (3, "Toy, guided")
    assert toy.evaluate().attention_accuracy.min() > 0.8
    assert toy.predict("011 t1 t2", beam=3).output[0] == "011"


def test_attention_is_the_mean_of_the_chosen_heads_and_edits_act_on_those(toy):
    plain = toy.predict("011 t1 t2")
    heads = np.array(plain.heads)
    assert heads.shape == (1, 3, len(plain.steps), 4)
    assert heads[0].mean(0) == pytest.approx(np.array(plain.attention), abs=1e-6)
    edited = toy.predict("011 t1 t2", attend={0: 3}, heads=[(0, 1)])
    assert edited.attention[0] == edited.heads[0][1][0] == [0, 0, 0, 1]
    assert edited.heads[0][0][0] == plain.heads[0][0][0]


@pytest.mark.parametrize("heads", [[(0, 3)], [(-1, 0)], [0], "all", [(0, 0.5)]])
def test_a_head_that_is_not_there_is_refused(toy, heads):
    with pytest.raises(InputError, match="head"):
        toy.predict("011 t1 t2", heads=heads)


@pytest.mark.parametrize(
    "page", ["learning_curves", "attention", "longer_compositions", "diagnose"]
)
def test_it_appears_on_the_pages(toy, page, runs_folder):
    shutil.copytree(toy.path, runs_folder / "toy")
    app = AppTest.from_string("import dashboard; dashboard.main()", default_timeout=180)
    app.query_params["runs"] = "my-toy"
    app.run().switch_page(str(ROOT / "pages" / f"{page}.py")).run()
    assert not app.exception and not app.error and not app.warning
    assert app.multiselect[0].value == ["my-toy"]
    assert charts(app)


@pytest.mark.parametrize(("kind", "defined"), [("model", MODELS), ("task", TASKS)])
def test_without_its_code_a_run_says_what_is_missing(toy, kind, defined, runs_folder):
    shutil.copytree(toy.path, runs_folder / "toy")
    name = getattr(toy.settings, kind)
    others = {key: value for key, value in defined.items() if key != name}
    with (
        patch.dict(defined, others, clear=True),
        pytest.raises(InputError, match=f"^The run toy needs the {kind} '{name}'"),
    ):
        agmodel.load(runs_folder / "toy")


def test_the_manual_shows_this_very_file():
    manual = (ROOT / "docs" / "contributing.md").read_text(encoding="utf-8")
    assert (ROOT / "tests" / "toy_model.py").read_text(encoding="utf-8") in manual
