import html
import json
import re
import shutil
from unittest.mock import patch

import pytest
from streamlit.testing.v1 import AppTest

from agmodel import paths
from agmodel.tasks import TASKS
from agmodel.ui.url_state import DECLARED
from tests.conftest import ROOT, train_tiny, write_data

TASK_PAGES = ["overview", "learning_curves", "attention", "longer_compositions", "diagnose"]


def visit(page, **query):
    app = AppTest.from_string("import dashboard; dashboard.main()", default_timeout=180)
    app.query_params.update(query)
    # Each new app would search every installed package for components, and ours are in none.
    with patch("streamlit.components.v2.manifest_scanner.scan_component_manifests", list):
        app.run()
    app.switch_page(str(ROOT / "pages" / f"{page}.py")).run()
    assert not app.exception
    return app


def stages(app):
    """The HTML of the panels."""
    shown = (json.loads(element.proto.json) for element in app.get("bidi_component"))
    return "".join(data.get("html", "") for data in shown)


def findings(app):
    """The HTML of the findings and notes."""
    return "".join(element.proto.body for element in app.get("html"))


def words(app):
    texts = [element.value for element in [*app.markdown, *app.caption, *app.text, *app.info]]
    blocks = re.sub(r"</(p|div|td|h4|span)>", " ", stages(app) + findings(app))
    return " ".join([*texts, html.unescape(re.sub("<.*?>", "", blocks))]).replace("\\", "")


def charts(app):
    return stages(app).count('class="map"') + len(app.get("plotly_chart"))


def columns(app):
    return re.findall("<bdi(?: class=.turned.)?>(.*?)<", stages(app))


def with_open(app, menu):
    """A menu's widgets are only made while it is open, which each run of a test forgets."""
    app.session_state[menu] = True
    return app.run()


def widget(widgets, label):
    return next(element for element in widgets if element.label == label)


@pytest.mark.parametrize("page", TASK_PAGES)
@pytest.mark.parametrize("task", [name for name, task in TASKS.items() if task.generated])
def test_every_page_shows_every_task(page, task):
    pointer = "coverage" if task == "requests" else "two-part"
    app = visit(page, task=task, runs=[f"{task}-guided", f"{task}-{pointer}"])
    assert not app.error and not app.warning
    assert app.selectbox[0].value == task
    assert charts(app) or "no failures" in words(app)


@pytest.mark.parametrize("page", TASK_PAGES)
def test_every_page_shows_a_users_runs_beside_a_damaged_one(page, runs_folder, tmp_path):
    data = write_data(tmp_path / "data", train="a b\tB A\nb a\tA B\na a\tA A\n")
    train_tiny(runs_folder / "unguided", "custom-baseline", data=data, stop_token=False)
    shutil.copytree(runs_folder / "unguided", runs_folder / "broken")
    (runs_folder / "broken" / "history.csv").write_text("")
    app = visit(page, runs="my-unguided")
    assert not app.error
    assert ["broken is damaged" in warning.value for warning in app.warning] == [True]
    assert "Your data" in app.selectbox[0].format_func(app.selectbox[0].value)
    assert "Bands run" not in words(app)  # one seed has none
    if page in ("attention", "longer_compositions"):
        assert "no guidance" in words(app)
        assert all(each.disabled for each in app.toggle if each.label == "Oracle")
        assert not any("Oracle" in each.options for each in app.segmented_control)


@pytest.mark.parametrize("page", [*TASK_PAGES, "paper"])
def test_with_no_runs_a_page_says_how_to_make_one(page, monkeypatch, tmp_path):
    monkeypatch.setattr(paths, "CHECKPOINTS", tmp_path / "nothing")
    assert visit(page).code[0].value == "agmodel train lookup-guided"


@pytest.mark.parametrize("text", ["000 t9", "", "t1 000", "000 " * 1001])
def test_bad_input_gets_a_message_and_can_be_corrected(text):
    app = visit("attention")
    app.text_input[0].set_value(text).run()
    assert "such as 011 t1 t2" in app.error[0].value or "limit" in app.error[0].value
    app.text_input[0].set_value("000 t1").run()
    assert not app.error and charts(app) == 3


def test_overview_draws_the_tables_once_they_are_opened(guided):
    assert "<table>" not in stages(visit("overview"))
    row = "".join(f"<td>{table['011']}</td>" for table in guided.task.rules().values())
    assert f"<td>011</td>{row}" in stages(visit("overview", tables="1"))


def test_the_python_of_a_view_follows_its_edits():
    app = visit("attention", input="011 t1 t2", edits="1-3,0-1,1-2", python="1")
    assert "attend={0: 1, 1: 2}" in app.code[0].value


def test_a_model_that_stops_early_keeps_the_answer_until_the_last_frame():
    runs = ["lookup-transformer-guided", "lookup-two-part"]
    app = visit("attention", input="011" + " t1" * 6, runs=runs, stepping="1")
    assert re.findall(r'data-from="(\d+)"> → <b>', stages(app)) == ["7"]


@pytest.mark.parametrize("stepping", ["0", "1"])
def test_a_hidden_answer_is_in_no_frame(stepping):
    app = visit("attention", input="011 t7 t2", edits="1-2", hide="1", stepping=stepping)
    assert set(re.findall('dir="ltr">(.*?)<', stages(app))) == {"?"}
    assert not re.search("Probabilit|Answer|Right|Wrong|needs row|marked", stages(app))


def test_the_oracle_is_locked_on_for_an_oracle_trained_run():
    toggle = widget(visit("longer_compositions", runs="lookup-oracle").toggle, "Oracle")
    assert toggle.value and toggle.disabled
    control = visit("attention", runs="lookup-oracle").segmented_control[0]
    assert control.value == "oracle" and "Own attention" not in control.options


def test_a_url_names_runs_and_never_a_path(awkward_run):
    app = visit(
        "attention", runs=[str(awkward_run.path), "../lookup-guided"], task="../x", edits="99999-1"
    )
    assert app.multiselect[0].value == ["lookup-baseline", "lookup-guided", "lookup-two-part"]
    assert "cannot look at" in app.error[0].value


def test_a_link_with_too_many_runs_is_refused():
    app = visit("attention", runs=[f"my-{number}" for number in range(300)])
    assert "names 300 runs, and a page takes at most 20" in app.error[0].value.replace("\\", "")
    assert len(app.multiselect[0].value) == 3


def test_a_page_says_what_it_cannot_show():
    app = visit(
        "longer_compositions", runs=["lookup-baseline-paper", "lookup-guided"], probed="000 t9"
    )
    said = [warning.value.replace("\\", "") for warning in app.warning]
    assert said[0] == "Paper's baseline is left out: it keeps no weights to decode with."
    assert "'000 t9' is not on offer" in said[1]


def test_the_probed_input_stays_when_the_oracle_is_turned_on():
    app = visit("longer_compositions", runs="lookup-guided", reach="2")
    before = columns(app)
    assert before and columns(widget(app.toggle, "Oracle").set_value(True).run()) == before


@pytest.mark.parametrize(
    ("page", "link"),
    [
        ("learning_curves", {"measure": "task_loss", "singles": "1", "splits": "validation"}),
        (
            "longer_compositions",
            {"reach": "4", "model": "lookup-guided", "length": "3", "first_errors": "1"},
        ),
        ("diagnose", {"slice": "3", "token": "t2", "count": "50", "view": "edit", "try_step": "2"}),
        ("paper", {"section": "Figure 6"}),
    ],
)
def test_a_link_sets_a_pages_controls(page, link):
    app = visit(page, **link)
    with_open(app, {"learning_curves": "curves-menu"}.get(page, "probed-menu"))
    for name, text in link.items():
        value = app.session_state[DECLARED[name].key]
        assert str(value) == text or value == [text] or (value is True and text == "1")
    assert not app.warning


@pytest.mark.parametrize("changes", [{"bits": 4}, {"train_rows": 100}])
def test_runs_with_other_data_settings_are_a_task_of_their_own(changes, runs_folder):
    train_tiny(runs_folder / "other", **changes)
    ((name, value),) = changes.items()
    for page in TASK_PAGES:
        app = visit(page, runs="my-other")
        assert not app.error and not app.warning and charts(app)
        task = app.selectbox[0]
        assert task.format_func(task.value) == f"Lookup tables ({name.replace('_', ' ')} {value})"


def test_a_label_free_run_stands_beside_the_labelled_one():
    app = visit("overview", task="rewriting", additions="1")
    names = [trace["name"] for trace in json.loads(app.get("plotly_chart")[0].proto.spec)["data"]]
    assert {"Two-part", "Two-part, label-free", "Guided + state swap (our addition)"} <= set(names)
    assert "Inflection, German" in words(app)


def test_quick_changes_neither_echo_a_value_nor_keep_an_outdated_one():
    app = with_open(visit("longer_compositions", runs="lookup-two-part", reach="2"), "probed-menu")
    inputs = widget(app.selectbox, "Input")
    assert widget(app.selectbox, "Reach").proto.set_value
    inputs.set_value(inputs.options[-1].partition(": ")[2])  # the browser has not yet redrawn it
    widget(app.selectbox, "Reach").set_value(3).run()
    assert app.session_state["url-state"] == {"runs": ["lookup-two-part"], "reach": ["3"]}
    reach = widget(app.selectbox, "Reach")
    assert reach.value == 3 and not reach.proto.set_value


def test_a_rerun_sends_no_text_or_switch_back_to_the_browser():
    """A late echo would undo what the visitor has typed or flipped since."""
    app = visit("attention", runs="lookup-two-part", input="011 t7 t2", oracle="1", hide="1").run()
    widgets = [widget(app.text_input, "Input"), *app.toggle]
    assert [each.value for each in widgets] == ["011 t7 t2", False, True]
    assert not any(each.proto.set_value for each in widgets)
