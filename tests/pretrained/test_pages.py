import shutil

import pytest

from agmodel.jobs import worker
from agmodel.jobs.background import list_jobs
from agmodel.ui import subwords
from tests.conftest import train_tiny
from tests.pretrained.conftest import ROWS
from tests.ui.test_pages import TASK_PAGES, charts, visit, widget, with_open, words
from tests.ui.test_train_page import tick, with_file


@pytest.mark.parametrize("page", [*TASK_PAGES, "compare"])
def test_every_page_shows_a_fine_tuned_run(page, tuned, runs_folder, monkeypatch):
    spinners, spinner = [], subwords.st.spinner
    monkeypatch.setattr(subwords.st, "spinner", lambda t: spinners.append(t) or spinner(t))
    shutil.copytree(tuned.path, runs_folder / "tuned")
    app = visit(page, runs="my-tuned")
    assert not app.error and not app.warning and (charts(app) or app.get("vega_lite_chart"))
    spinners.clear()  # a visit passes through Overview
    assert not app.run().exception and "Loading the model" in spinners


@pytest.mark.parametrize("page", [*TASK_PAGES, "compare"])
def test_an_imported_run_shows_on_attention_and_other_pages_lead_there(page, imported, runs_folder):
    shutil.copytree(imported.path, runs_folder / "bart")
    app = visit(page, runs="my-bart")
    assert not app.error and not app.warning
    assert bool(charts(app)) == (page == "attention") != ("no data, curves or scores" in words(app))


def test_the_train_page_imports_a_model(tiny_models, launches):
    app = visit("train")
    widget(app.text_input, "Model to import").set_value(str(tiny_models["bart"]))
    for _ in "double", "click":
        widget(app.button, "Import the model").click().run()
    ((job, _),) = list_jobs()
    worker.work(job)
    widget(app.run().button, "Open on Attention").click().run()
    assert not app.exception and not app.error and app.title[0].value == "Attention"
    assert app.query_params["runs"] in ("my-bart", ["my-bart"]) and charts(app)


def test_the_train_page_says_why_an_import_failed(tmp_path, launches):
    app = visit("train")
    widget(app.text_input, "Model to import").set_value(str(tmp_path))
    widget(app.button, "Import the model").click().run()
    worker.work(list_jobs()[0][0])
    assert "has no config" in app.run().error[0].value


def test_the_train_page_fine_tunes_beside_another_model(tiny_models, launches):
    app = with_file(ROWS.encode())
    tick(app, "bilstm", "pretrained-guided").run()
    widget(app.number_input, "Number of seeds").set_value(1)
    widget(app.text_input, "Model to fine-tune").set_value(str(tiny_models["marian"]))
    widget(app.number_input, "Steps").set_value(2).run()
    widget(app.button, "Start training").click().run()
    for job, _ in list_jobs():
        worker.work(job)
    assert [status.state for _, status in list_jobs()] == ["finished"]
    widget(app.run().button, "Open on Compare").click().run()
    assert not app.exception and not app.error and "mine-pretrained-guided" in words(app)


@pytest.fixture
def mixed(tuned, animals, runs_folder):
    """A model that reads subwords, and one that reads words."""
    shutil.copytree(tuned.path, runs_folder / "tuned")
    train_tiny(runs_folder / "plain", "custom-baseline", data=animals, steps=1, evaluations=1)
    return ["my-tuned", "my-plain"]


def test_each_model_is_probed_at_lengths_in_its_own_tokens(mixed):
    for runs in mixed, mixed[::-1]:
        app = visit("longer_compositions", runs=runs, model=runs[1], first_errors="1")
        with_open(app, "probed-menu")
        assert "counts its own tokens" in words(app) and "nan" not in words(app)
        assert (widget(app.selectbox, "Source tokens").options == ["5"]) == (runs == mixed)


@pytest.mark.parametrize(("query", "rows"), [({"token": "dog"}, 1), ({"slice": "5"}, 4)])
def test_diagnose_gives_models_that_split_differently_the_same_rows(mixed, query, rows):
    app = visit("diagnose", runs=mixed[::-1], **query)
    assert words(app).count(f" of {rows} input") == 3 and not app.warning
