"""Heads on the Attention page."""

import re
import shutil

import numpy as np
import pytest

import agmodel
from tests.conftest import train_tiny
from tests.ui.test_pages import charts, stages, visit, widget, with_open, words

TEXT = "011 t1 t2"


@pytest.fixture(scope="module")
def two_heads(tmp_path_factory):
    network = {"model": "transformer", "layers": 1, "heads": 2, "guidance_weight": 0}
    return train_tiny(tmp_path_factory.mktemp("heads") / "two", evaluations=1, **network)


@pytest.fixture
def attention(many_heads, two_heads, runs_folder):
    for run in many_heads, two_heads:
        shutil.copytree(run.path, runs_folder / run.path.name)
    usual = {"input": TEXT, "all_heads": "1"}
    return lambda runs="my-many", **query: visit("attention", runs=runs, **usual | query)


def framed(app):
    return re.findall(r'class="head" title="Head ([^"]*)" aria-pressed="true"', stages(app))


def weights(app):
    return [float(weight) for weight in re.findall(r'fill-opacity="(.*?)"', stages(app))]


def test_models_with_one_head_get_nothing_new():
    app = visit("attention", ranking="1", words="1")
    assert "head" not in (words(app) + stages(app)).replace("header", "").lower()
    assert [box.label for box in app.expander] == ["This view in Python"]
    assert len(app.toggle) == 2 and not app.warning


def test_the_training_player_says_which_heads_it_shows(attention):
    said = words(visit("learning_curves", runs=["my-many", "my-two", "lookup-guided"]))
    assert re.findall("Mean of the (.*?) heads", said) == ["guided", "last layer's"]


def test_each_run_starts_on_its_guided_heads_or_says_that_it_has_none(attention):
    app = attention(["my-many", "my-two", "lookup-guided"])
    assert framed(app) == ["1.0, guided", "1.1, guided", "0.0", "0.1"]
    assert stages(app).count("<canvas") == 10 and stages(app).count(" ★<") == 2
    assert "Mean of 2 heads: 1.0 and 1.1 (guided)" in words(app)
    assert "Mean of all 2 heads (the default)" in words(app)
    assert charts(app) == 3 and not app.warning and "ranking" not in stages(app)


def test_the_map_edits_the_oracle_and_the_python_follow_the_chosen_heads(attention, many_heads):
    app = attention(heads="my-many:0.2,1.3", edits="1-3", oracle="1", python="1", ranking="1")
    trace = many_heads.predict(TEXT, oracle=True, attend={1: 3}, heads=[(0, 2), (1, 3)])
    assert framed(app)[:2] == ["0.2", "1.3"] and "Mean of 2 heads: 0.2 and 1.3" in words(app)
    assert weights(app) == pytest.approx(np.ravel(trace.attention), abs=1e-3)
    names = {}
    exec(app.code[0].value, names)
    assert names["trace"] == trace and f"rank_heads({TEXT!r})" in app.code[0].value


def test_a_head_that_a_run_lacks_gets_a_notice(attention):
    app = attention(["my-many", "my-two", "lookup-guided"], heads="1.3,0.1")
    (notice,) = (warning.value.replace("\\", "") for warning in app.warning)
    assert "two (mine) has no head 1.3" in notice and "0.0 to 0.1" in notice
    assert framed(app) == ["0.1", "1.3", "0.1"]
    app = attention(heads="my-many:9.9,<b>")
    assert "default" in app.warning[0].value and len(framed(app)) == 2
    assert "one each" in attention("lookup-guided", heads="0.1").warning[0].value


def test_the_ranking_says_what_its_rows_say(attention, many_heads):
    app = attention(["my-many", "lookup-guided"], ranking="1")
    for query, table in (
        ("", many_heads.rank_heads(TEXT)),
        ("validation", many_heads.rank_heads(split="validation")),
    ):
        app.selectbox(key="choice-rank_over").set_value(query).run()
        by_fall = stages(app).split("Fall in the probability")[-1]
        listed = re.findall(r'title="Head (\d)\.(\d)', by_fall)
        assert np.array(listed, int).tolist() == table[["layer", "head"]].to_numpy().tolist()
    rows = table.rows[0]
    assert f"Validation: means over {rows} of {rows} rows" in words(app)
    assert len(with_open(app, "head-ranking-files").get("download_button")) == 2


def test_hiding_the_answer_hides_it_in_the_ranking_too(attention, many_heads):
    answer = many_heads.predict(TEXT).answer
    app = attention(hide="1", ranking="1")
    assert not [token for token in answer[1:] if token != "011" and f">{token}<" in stages(app)]
    assert "Agreement with the guidance" in words(app)


def test_an_input_opens_on_attention_with_the_heads_that_were_steered(attention):
    app = visit(
        "longer_compositions", runs="my-many", heads="my-many:0.0", all_heads="1", reach="1"
    )
    widget(app.button, "Open on Attention").click().run()
    assert framed(app) == ["1.0, guided", "1.1, guided"]


@pytest.mark.parametrize(("run", "several"), [("my-many", True), ("lookup-guided", False)])
def test_the_oracle_says_that_other_heads_stay_free(attention, run, several):
    app = visit("longer_compositions", runs=run, oracle="1", reach="1")
    assert ("stay free" in widget(app.toggle, "Oracle").help) == several


def test_diagnose_says_which_heads_it_judges(attention):
    said = words(visit("diagnose", runs=["my-many", "my-two", "lookup-guided"], count="50"))
    assert re.findall("those of the (.*?) heads alone", said) == ["guided", "last layer's"]


def test_a_supplied_output_earns_the_model_no_verdict():
    run = agmodel.load("lookup-baseline")
    answer = " ".join(run.example("011 t1 t2").target)
    said = words(visit("attention", input="011 t1 t2", target=answer, stepping="1"))
    assert "You gave the answer" in said and "Right" not in said and "What will it" not in said
