"""The Attention page on imported and fine-tuned models."""

import re
import shutil

import pytest
from streamlit.runtime.scriptrunner import get_script_run_ctx

import agmodel
from agmodel.inference.predictor import Predictor
from agmodel.pretrained.encoder_decoder import EncoderDecoder
from agmodel.pretrained.pieces import pieces_of
from agmodel.ui import subwords
from tests.conftest import train_tiny
from tests.pretrained.conftest import fine_tune
from tests.ui.test_pages import charts, stages, visit, widget, words

SOFA = "translate English to German: The cat sleeps on the red sofa."


@pytest.fixture
def attention(runs_folder):
    def opened(run, **query):
        shutil.copytree(run.path, runs_folder / "it")
        return visit("attention", runs="my-it", **query)

    return opened


@pytest.fixture
def decodings(monkeypatch):
    """How many rows each call of the model had."""
    calls, decode = [], Predictor.decode

    def counted(self, batch, rows, *arguments, **options):
        calls.append(len(rows))
        return decode(self, batch, rows, *arguments, **options)

    monkeypatch.setattr(Predictor, "decode", counted)
    return calls


def output(app):
    return re.sub("<.*?>", "", re.search(r'class="output scroll">(.*?)</p>', stages(app))[1])


def test_on_t5_a_layer_changes_the_output_and_one_of_its_heads_does_not(attention, t5_small):
    app = attention(t5_small, all_heads="1")
    assert widget(app.text_input, "Input").value == SOFA and output(app).startswith("Die Katze")
    assert stages(app).count("<canvas") == 48
    edited = {"runs": "my-it", "edits": "1-12", "words": "1"}
    layer = visit("attention", **edited)
    assert output(layer).startswith("Die Sofas") and "» Sofas" in words(layer)
    head = visit("attention", heads="5.2", **edited)
    assert "The edit would act in:" in words(head) and "Layer 5" in words(head)
    assert output(head) == output(app) and ">sleeps<" in stages(head) and "◆<" in stages(head)


def test_an_imported_model_is_said_to_have_no_answer_guidance_or_training(attention, imported):
    app = attention(imported, input="the dog", ranking="1")
    said = words(app)
    assert "own output, stands in" in said and "Tracking of the input" in said
    assert not re.search("Right|Wrong|rained on|tuned on|seeds|★|Agreement|should look", said)
    assert [box.label for box in app.selectbox] == ["Task"]
    widget(app.button, "Sample input").click().run()
    assert widget(app.text_input, "Input").value.endswith("red sofa.")


def test_another_view_of_one_decoding_decodes_nothing(attention, imported, decodings):
    attention(imported)
    app = visit("attention", runs="my-it", heads="0.1", words="1", stepping="1", hide="1")
    assert decodings == [1] and "Head 0.1" in words(app)


def test_a_search_for_the_n_best_ends_when_the_page_is_stopped(attention, imported, monkeypatch):
    steps = []
    step = EncoderDecoder.step

    def step_and_leave(*arguments):
        steps.append(1)
        get_script_run_ctx().script_requests.request_stop()  # as a closed tab does
        return step(*arguments)

    monkeypatch.setattr(subwords, "REPORT_SECONDS", 0)
    monkeypatch.setattr(EncoderDecoder, "step", step_and_leave)
    attention(imported, n_best="10", max_length="40")
    assert len(steps) == 1


def test_default_heads_are_the_last_layer_with_an_edit_or_without(attention, imported):
    assert "(the default)" not in words(attention(imported))
    for edits in {}, {"edits": "1-2"}:
        app = visit("attention", runs="my-it", heads="my-it:", **edits)
        assert "all of layer 1 (the default)" in words(app)


def test_the_picker_decodes_only_to_tell_right_from_wrong(attention, tuned, decodings):
    app = attention(tuned)
    assert "ine-tuned on" in words(app) and "rained on" not in words(app)
    app.session_state["picker"] = True
    assert app.run().selectbox(key="picked").label == "Input (4 of 4)" and decodings == [1]
    app.session_state["picker"] = True
    app.segmented_control(key="choice-pick_outcome").set_value("Right").run()
    assert app.selectbox(key="picked").label == "Input (0 of 4)" and decodings == [1, 4]


def test_the_training_player_merges_words_too(tuned, runs_folder):
    shutil.copytree(tuned.path, runs_folder / "it")
    app = visit("learning_curves", runs="my-it")
    assert "▁" in stages(app)
    assert ">sees<" in stages(widget(app.toggle, "Whole words").set_value(True).run())


def test_text_that_is_too_long_gets_a_message(attention, imported):
    app = attention(imported, input="the cat " * 50)
    assert "has positions for" in app.error[0].value
    widget(app.text_input, "Input").set_value("a " * (subwords.LONGEST + 1)).run()
    assert f"draws at most {subwords.LONGEST}" in app.error[0].value and not app.exception


def test_a_model_that_is_gone_is_named_and_spoils_no_other(tiny_models, animals, runs_folder):
    model = shutil.copytree(tiny_models["marian"], runs_folder.parent / "model")
    agmodel.import_model(model, out=runs_folder / "alone", progress=False)
    fine_tune(model, animals, runs_folder / "tuned", steps=1, evaluations=1)
    train_tiny(runs_folder / "plain", "custom-baseline", data=animals)
    shutil.rmtree(model)
    pieces_of.cache_clear()
    assert "which is not there" in visit("attention", runs="my-alone").error[0].value
    app = visit("attention", runs=["my-tuned", "my-plain"], ranking="1", words="1")
    assert charts(app) == 1 and "which is not there" in words(app) and not app.error
    app.session_state["picker"] = True
    assert "which is not there" in app.run().error[0].value and charts(app) == 1


def test_without_the_extra_the_page_says_how_to_get_it(attention, imported, monkeypatch):
    monkeypatch.setattr("agmodel.pretrained.revision.has_extra", lambda: False)
    pieces_of.cache_clear()
    assert "pip install" in attention(imported).error[0].value
