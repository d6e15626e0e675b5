"""The pages on published files: characters, features, inferred links, and runs without rows."""

import shutil

import pytest

from tests.conftest import train_tiny, write_data
from tests.ui.test_pages import TASK_PAGES, charts, columns, stages, visit, widget, words

STEMS = ["Haus", "Maus", "Hund", "Mund", "Sand", "Hand", "Saum", "Ha us"]
ENDINGS = {"N;SG": "", "N;PL": "en"}
ORIGIN = "CoNLL-SIGMORPHON"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inflected")
    for name, stems in {"train": STEMS, "dev": ["Mus"], "test": ["Hans", "Sau d"]}.items():
        rows = (f"{s}\t{s}{ending}\t{tags}\n" for s in stems for tags, ending in ENDINGS.items())
        (folder / name).write_text("".join(rows), encoding="utf-8")
    files = {"train_file": folder / "train", "validation_file": folder / "dev"}
    reading = {"features_column": 3, "tokens": "characters", "test_file": [folder / "test"]}
    settings = {"task": "inflection", "guidance": "diagonal", "keep_data": False, "probe_up_to": 9}
    train_tiny(folder / "run", "custom-guided", keep_examples=True, **files, **reading, **settings)
    return folder


@pytest.fixture(autouse=True)
def served(made, runs_folder):
    shutil.copytree(made / "run", runs_folder / "words")


def upload(app, path):
    app.file_uploader[0].upload(path.name, path.read_bytes()).run()
    assert not app.exception


@pytest.mark.parametrize("page", TASK_PAGES)
def test_a_page_works_without_rows_or_says_where_to_get_them(page):
    app = visit(page, runs="my-words")
    assert not app.error and not app.warning
    assert bool(charts(app)) == (page != "diagnose")
    assert bool(app.file_uploader) == (page in ("diagnose", "longer_compositions"))
    assert ORIGIN in words(app) or page == "learning_curves"
    if page in TASK_PAGES[:3]:
        assert "inferred links" in words(app) and "should look" not in words(app)
        assert "[N]" in stages(app)


def test_a_word_is_typed_its_features_are_picked_and_a_word_is_read():
    app = visit("attention", runs="my-words", input="Ha und", features="N;SG", python="1")
    widget(app.selectbox, "Features").set_value("N;PL").run()
    assert "[N] [PL] H a ␣ u n d &lt;end&gt;" in " ".join(columns(app))
    assert app.query_params["features"] in ("N;PL", ["N;PL"])
    assert "rained on" not in words(app)  # without its rows, the run cannot tell
    names = {}
    exec(app.code[0].value, names)
    assert names["trace"].text[:20].replace(" ", "") in words(app).replace(" ", "").replace("␣", "")


def test_the_oracle_follows_the_inferred_links_of_a_recorded_input():
    app = visit("attention", runs="my-words", oracle="1")
    assert "replaces attention by links that were inferred" in words(app) and "◆" in stages(app)


def test_attention_accuracy_is_named_as_scored_against_inferred_links():
    app = visit("learning_curves", runs="my-words", measure="attention_accuracy", all_splits="1")
    assert "scored against inferred links" in words(app)
    assert "(inferred links)" in app.get("plotly_chart")[0].proto.spec


def test_uploaded_rows_serve_their_visitor_alone(made):
    app = visit("diagnose", runs="my-words", view="inputs")
    upload(app, made / "test")
    assert "of 4 inputs" in words(app) and "no true guidance" in words(app)
    failures = app.dataframe[0].value
    assert ["Sau d", "N;PL"] in failures[["Input", "Features"]].values.tolist()
    assert "of 4 inputs" not in words(visit("diagnose", runs="my-words"))


def test_another_file_is_refused(tmp_path):
    app = visit("diagnose", runs="my-words")
    (tmp_path / "other").write_text("Haus\tHause\tN;SG\n")
    upload(app, tmp_path / "other")
    assert "other is not a file that words was made with" in app.error[0].value


def test_a_read_only_server_takes_no_files(monkeypatch):
    monkeypatch.setenv("AGMODEL_READ_ONLY", "1")
    app = visit("diagnose", runs="my-words")
    assert ORIGIN in words(app) and not app.file_uploader


@pytest.mark.parametrize("page", TASK_PAGES)
def test_the_shipped_inflection_runs_open_on_every_page(page):
    app = visit(page, runs="inflection-english-transducer")
    assert app.selectbox[0].format_func(app.selectbox[0].value) == "Inflection, English"
    assert not app.error and not app.warning and (charts(app) or app.file_uploader)


def test_a_curve_says_when_it_rests_on_a_sample():
    assert "sample 200 rows" in words(visit("learning_curves", runs="inflection-german-bilstm"))
    assert "Curves sample" not in words(visit("learning_curves", runs="lookup-guided"))


def test_the_transducer_copies_an_unseen_letter_and_takes_an_edit():
    link = {"runs": "inflection-english-transducer", "input": "wałk", "features": "V;PST"}
    said = words(visit("attention", **link))
    assert (
        "wałked" in said.replace(" ", "")
        and "Training never saw 'ł', which can only be copied." in said
    )
    assert "wałked" not in words(visit("attention", **link, edits="1-5")).replace(" ", "")


def test_an_input_with_several_answers_in_the_files_says_so(runs_folder, tmp_path):
    data = write_data(tmp_path / "data", train="a b\tB A\nb a\tA B\n", test="a b\tA A\nb a\tA B\n")
    train_tiny(runs_folder / "twice", "custom-baseline", data=data)
    said = [words(visit("attention", runs="my-twice", input=text)) for text in ("a b", "b a")]
    assert ["other answers too" in text for text in said] == [True, False]


def test_pages_do_not_open_on_an_input_with_several_answers(runs_folder, tmp_path):
    data = write_data(tmp_path / "data", train="a\tA\nb a\tA B\n", test="a\tB\nb a\tA B\n")
    train_tiny(runs_folder / "twice", "custom-baseline", data=data, steps=1)
    assert widget(visit("attention", runs="my-twice").text_input, "Input").value == "b a"
