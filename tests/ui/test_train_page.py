import io
import shutil
import zipfile

import pytest

import agmodel
from agmodel.errors import InputError
from agmodel.jobs.background import list_jobs
from agmodel.runs import archives
from agmodel.ui.train import live_pair
from tests.conftest import ROOT, TINY, train_tiny, write_data
from tests.ui.test_pages import visit, widget, with_open, words


def test_delete_takes_the_chosen_run_though_the_list_has_changed(awkward_run, runs_folder):
    for name in ("a", "m"):
        shutil.copytree(awkward_run.path, runs_folder / name)
    app = visit("train")
    widget(app.selectbox, "Run").set_value("m").run()
    shutil.copytree(awkward_run.path, runs_folder / "b")
    widget(app.button, "Delete it").click().run()
    assert sorted(path.name for path in runs_folder.glob("[!.]*")) == ["a", "b"]


def test_read_only_has_no_train_page(monkeypatch):
    assert widget(visit("train").button, "Start training")
    monkeypatch.setenv("AGMODEL_READ_ONLY", "1")
    with pytest.raises(ValueError, match=r"train\.py"):
        visit("train")
    links = [link.label for link in visit("overview").get("page_link")]
    assert "Try your own input" in links


def with_file(content, name="mine.tsv"):
    app = visit("train")
    return upload(app, content, name)


def upload(app, content, name="mine.tsv"):
    app.session_state["files-train"] = [(name, content)]
    return app.run()


def on_lookup():
    return widget(visit("train").selectbox, "Data").set_value("lookup").run()


def tick(app, *models):
    for box in with_open(app, "train-Other models").checkbox:
        box.set_value(box.key.split("-", 3)[-1] in models)
    return app


def planned():
    ((job, _),) = list_jobs()
    return [plan.settings for plan in job.spec.plans]


def test_a_damaged_run_can_be_deleted(awkward_run, runs_folder):
    (shutil.copytree(awkward_run.path, runs_folder / "broken") / "run.json").write_text("{")
    app = visit("train")
    assert widget(app.selectbox, "Run").options == ["broken (damaged)"]
    widget(app.selectbox, "Run").set_value("broken").run()
    widget(app.button, "Delete it").click().run()
    assert not app.warning and not list(runs_folder.glob("[!.]*"))


def test_the_choice_follows_a_renamed_run(awkward_run, runs_folder):
    for name in ("a", "m"):
        shutil.copytree(awkward_run.path, runs_folder / name)
    app = widget(visit("train").selectbox, "Run").set_value("m").run()
    for name, chosen in (("a", "m"), ("z", "z")):
        widget(app.text_input, "New name").set_value(name)
        widget(app.button, "Rename it").click().run()
        assert widget(app.selectbox, "Run").value == chosen
        assert bool(app.error) == (name == "a")


def test_other_pages_follow_a_renamed_run_and_forget_a_deleted_one(awkward_run, runs_folder):
    def on(page):
        return app.switch_page(str(ROOT / "pages" / f"{page}.py")).run()

    shutil.copytree(awkward_run.path, runs_folder / "old")
    app = visit("train", runs="my-old", heads="my-old:0.0", input="<i> 猫")
    widget(app.selectbox, "Run").set_value("old").run()
    widget(app.text_input, "New name").set_value("new")
    widget(app.button, "Rename it").click().run()
    assert not on("attention").warning and "new (mine)" in words(app)
    assert app.session_state["url-state"]["heads"] == ["my-new:0.0"]
    widget(on("train").selectbox, "Run").set_value("new").run()
    widget(app.button, "Delete it").click().run()
    assert not on("attention").warning and not app.error and "Baseline" in words(app)


def test_an_invalid_setting_starts_nothing(launches):
    app = on_lookup()
    widget(app.number_input, "Hidden size").set_value(5000)
    widget(app.button, "Start training").click().run()
    assert "Hidden size must be from 1 to 1" in app.error[0].value
    assert widget(app.button, "Start training").disabled and not launches


@pytest.mark.filterwarnings("ignore:The setting guided_heads")
def test_heads_to_guide_reach_the_models_that_have_them(launches):
    app = tick(on_lookup(), "two-part", "transformer-guided")
    for heads, errors in ("9", [True]), ("2, 0", []):
        widget(with_open(app, "train-More settings").text_input, "Guided heads").set_value(heads)
        assert ["no head 9" in error.value for error in app.run().error] == errors
    assert "Guided heads does not apply to: Two-part." in words(app)
    widget(app.button, "Start training").click().run()
    assert planned()[1].guided_heads == "0,2"


def test_columns_and_tokens_reach_the_preview_and_the_jobs(launches):
    app = with_file(b"N;PL\tcats\t**cat\n")
    for role, column in (("Source", "3"), ("Target", "2"), ("Features", "1")):
        widget(app.text_input, f"{role} column").set_value(column)
    widget(app.segmented_control, "Split targets into").set_value("characters").run()
    assert app.text[0].value == "source: [N] [PL] **cat\ntarget: c a t s"
    widget(app.number_input, "Number of seeds").set_value(2)
    widget(app.button, "Start training").click().run()
    assert [(settings.seed, settings.condition) for settings in planned()] == [
        (seed, name) for seed in (1, 2) for name in ("bilstm", "bilstm-guided", "transducer")
    ]
    assert {(settings.source_column, settings.guidance) for settings in planned()} == {(3, "auto")}


def test_words_get_the_coverage_model_by_default(launches):
    app = with_file(b"a b\tb a\n")
    widget(app.button, "Start training").click().run()
    assert {settings.model for settings in planned()} == {"bilstm", "transducer", "coverage"}


def test_the_preview_warns_of_not_copying_only_if_such_a_model_is_chosen():
    app = with_file(b"a b\tb a\nb a\ta b\n")
    app.session_state["files-tests"] = [("test.tsv", b"a c\tc a\n")]
    assert "cannot copy" not in words(app.run())
    assert "cannot copy" in words(tick(app, "baseline", "bilstm").run())


def test_settings_stay_for_a_mended_file_and_not_for_another():
    app = with_file(b"a\tb\n")
    widget(app.text_input, "Name").set_value("pairs")
    widget(app.text_input, "Source column").set_value("2")
    widget(app.text_input, "Target column").set_value("1").run()
    assert app.text[0].value == "source: b\ntarget: a"
    assert upload(app, b"c\td\n").text[0].value == "source: d\ntarget: c"
    assert upload(app, b"c\td\ne\tf\n", "mended.tsv").text[0].value == "source: d\ntarget: c"
    assert widget(app.text_input, "Name").value == "pairs"
    assert upload(app, b"g\th\n", "other.tsv").text[0].value == "source: g\ntarget: h"
    assert widget(app.text_input, "Name").value == "other"


def test_advice_names_the_pages_fields_and_no_flag():
    said = with_file(b"Haus\tHauses\tN;GEN;SG\n").error[0].value.replace("\\", "")
    assert "“Features column” set to 3 and “Split sources into” set to Characters" in said
    assert "--" not in said


def test_two_uploads_of_one_name_can_be_told_apart(runs_folder, tmp_path):
    for name in "ab":
        data = write_data(tmp_path / name / "rows", train=f"{name}\tx\n")
        train_tiny(runs_folder / name, "custom-baseline", data=data, steps=1)
    labels = [name for name in visit("overview").selectbox[0].options if "rows" in name]
    assert labels == ["Version 1: rows", "Version 2: rows"]


def test_one_click_starts_one_pair(launches):
    app = visit("train")
    for _ in "12":
        widget(app.button, "Watch a pair train").click().run()
    assert [settings.condition for settings in planned()] == ["baseline", "guided"]


def test_the_advice_on_seeds_for_a_watched_pair_adds_a_seed(runs_folder, launches, monkeypatch):
    monkeypatch.setattr(live_pair, "SMALL", TINY)
    for name in ("baseline", "guided"):
        train_tiny(runs_folder / name, f"lookup-{name}")
    advice = words(visit("compare", runs=["my-baseline", "my-guided"]))
    assert "press Watch a pair train" in advice and "Number of seeds" not in advice
    widget(visit("train").button, "Watch a pair train").click().run()
    assert [settings.seed for settings in planned()] == [2, 2]


def test_links_are_learned_when_asked_for_and_named_as_inferred():
    rows = "".join(f"{a} {b}\t{b} {a}\n" for a in "abcd" for b in "abcd" if a != b)
    app = with_file(rows.encode())
    assert "Inferred links" not in words(app)
    widget(app.button, "Show the links that training will learn").click().run()
    learned = words(app.run())
    assert "Inferred links" in learned and all(f"{word} 100%" in learned for word in "abcd")
    diagonal = words(widget(app.selectbox, "Guidance").set_value("diagonal").run())
    assert "Inferred links" in diagonal and "a 100%" not in diagonal


def test_a_zip_file_is_no_data_but_comes_back_as_a_run(awkward_run, runs_folder):
    packed = archives.as_zip(awkward_run.path)
    assert "is a zip file" in with_file(packed, "run.zip").error[0].value
    first, second = (archives.from_zip(packed) for _ in "12")
    assert (first.name, second.name) == ("__odd__", "__odd__-2")
    assert agmodel.load(second).predict("<i> 猫") == awkward_run.predict("<i> 猫")


def test_only_a_whole_run_is_imported_and_only_its_own_files(awkward_run, runs_folder):
    def packed(files):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return buffer.getvalue()

    paths = [path for path in awkward_run.path.rglob("[!.]*") if path.is_file()]
    whole = {path.relative_to(awkward_run.path).as_posix(): path.read_bytes() for path in paths}
    cut = packed(whole | {"history.csv": ""})
    for message, content in (("cannot be read", b"x"), ("holds 0", packed({})), ("damaged", cut)):
        with pytest.raises(InputError, match=message):
            archives.from_zip(content)
    assert not list(runs_folder.iterdir())
    folder = archives.from_zip(packed(whole | {"../../stray": "", "data/../../../a.jsonl": ""}))
    assert list(runs_folder.iterdir()) == [folder]


def test_an_upload_of_single_words_is_told_to_spell_them():
    rows = "".join(f"{a}{b}\t{a} {b}\n" for a in "abcdef" for b in "abcdef")
    assert "Split sources into" in with_file(rows.encode()).warning[0].value
    assert not with_file(rows.replace("\t", " x\t").encode()).warning
