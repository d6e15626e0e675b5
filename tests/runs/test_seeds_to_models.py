"""Seeds of one model stay one model, whatever happens to the files that they were trained on."""

import json
import shutil
from pathlib import Path

import pytest

from agmodel import cli
from agmodel.config import preset
from agmodel.errors import InputError
from agmodel.jobs.background import Status, list_jobs, submit
from agmodel.runs import manage
from agmodel.runs.catalog import read_catalog
from agmodel.training.plan import Plan
from tests.conftest import train_tiny, write_data
from tests.ui.test_pages import visit, widget, words
from tests.ui.test_train_page import planned, tick, with_file

TRAIN, TEST = "a b\tB A\t1 0\nb a\tA B\t1 0\na a\tA A\t1 0\n", "b b\tB B\n"
BRIEF = {"steps": 1, "evaluations": 1, "probe_up_to": 0}


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    files = {
        "plain": {"train": TRAIN, "test": TEST},
        "windows": {"train": "\ufeff" + TRAIN.replace("\n", "\r\n"), "test": TEST},
        "renamed": {"train": TRAIN, "final": TEST},
        "relinked": {"train": TRAIN.replace("1 0", "0 1"), "test": TEST},
    }
    for seed, (name, splits) in enumerate(files.items(), 1):
        data = write_data(folder / name, **splits)
        train_tiny(folder / "runs" / name, "custom-guided", data=data, seed=seed, **BRIEF)
    return folder / "runs"


def test_the_same_rows_and_settings_are_one_model_and_other_links_are_another(seeds, runs_folder):
    shutil.copytree(seeds, runs_folder)
    groups = [group for group in read_catalog().models if not group.shipped]
    assert [[run.path.name for run in group.runs] for group in groups] == [
        ["plain", "renamed", "windows"],
        ["relinked"],
    ]
    assert not any(group.is_grid for group in groups)
    assert {g.dataset for g in groups} == {f"custom-{groups[0].first.record.data.fingerprint}"}


def test_a_report_pools_them_too(seeds, capsys):
    cli.main(["report", str(seeds), "--json"])
    entries = json.loads(capsys.readouterr().out)
    assert [(entry["model"], len(entry["runs"])) for entry in entries] == [
        ("custom-guided", 3),
        ("custom-guided (other links)", 1),
    ]


@pytest.mark.parametrize(
    "page", ["overview", "learning_curves", "attention", "longer_compositions", "diagnose"]
)
def test_every_page_takes_runs_whose_test_was_renamed(seeds, runs_folder, page):
    shutil.copytree(seeds, runs_folder)
    for runs in (["my-renamed", "my-relinked"], ["my-relinked", "my-renamed"]):
        assert not visit(page, runs=runs).error


def test_compare_never_judges_a_model_against_itself(seeds, runs_folder):
    shutil.copytree(seeds, runs_folder)
    shutil.copytree(seeds / "plain", runs_folder / "same-seed")
    app = visit("compare", runs=["my-same-seed", "my-plain", "my-windows"])
    assert "same-seed (mine) gets" in words(app) and len(app.warning) == 2


def own_models():
    return {g.name: len(g.runs) for g in read_catalog().models if not g.shipped}


def test_a_model_keeps_its_name_and_links_when_a_seed_is_renamed_or_deleted(seeds, runs_folder):
    def linked(key):
        return [len(found.runs) for g in read_catalog().models if (found := g.called(key))]

    shutil.copytree(seeds, runs_folder)
    assert own_models() == {"plain": 3, "relinked": 1}
    (runs_folder / "plain").rename(runs_folder / "zeta")
    assert own_models() == {"plain": 3, "relinked": 1}
    shutil.rmtree(runs_folder / "zeta")
    assert own_models() == {"plain": 2, "relinked": 1}
    manage.rename_model("plain", "best")
    manage.rename(runs_folder / "relinked", "plain-2")  # a model of one run follows its folder
    assert own_models() == {"best": 2, "plain-2": 1}
    assert [linked(f"my-{name}") for name in ("plain", "zeta", "relinked")] == [[2], [2], [1]]
    with pytest.raises(InputError, match="already"):
        manage.rename_model("best", "plain-2")
    app = visit("compare", runs=["my-plain", "my-zeta"])
    assert widget(app.multiselect, "Models").options == ["best (mine)", "plain-2 (mine)"]
    assert not app.warning


def test_a_read_only_dashboard_stores_no_name(seeds, runs_folder, monkeypatch):
    shutil.copytree(seeds, runs_folder)
    monkeypatch.setenv("AGMODEL_READ_ONLY", "1")
    assert own_models() == {"plain": 3, "relinked": 1} and not list(runs_folder.glob(".*"))


def test_deleting_a_seed_on_train_leaves_its_model_chosen(seeds, runs_folder):
    shutil.copytree(seeds, runs_folder)
    app = visit("train", runs=["my-plain", "my-relinked"])
    widget(app.selectbox, "Run").set_value("plain").run()
    widget(app.button, "Delete it").click().run()
    assert app.session_state["url-state"]["runs"] == ["my-plain", "my-relinked"]
    widget(app.selectbox, "Run").set_value("windows").run()
    widget(app.text_input, "The name of its model, which has 2 runs").set_value("best")
    widget(app.button, "Rename the model").click().run()
    assert app.session_state["url-state"]["runs"] == ["my-best", "my-relinked"]


def test_train_scores_a_model_with_all_its_seeds_after_one_is_added(seeds, runs_folder, launches):
    shutil.copytree(seeds, runs_folder)
    job = submit([Plan(Path("added"), preset("custom-guided"))])
    job.run_folders[0].rmdir()
    (runs_folder / "windows").rename(job.run_folders[0])
    job.report(Status(state="finished", done=1))
    assert "Scores are means over 3 seeds" in words(visit("train"))


def test_a_higher_number_of_seeds_trains_only_the_new_ones(runs_folder, tmp_path, launches):
    app = with_file(TRAIN.encode())
    tick(app, "bilstm-guided")
    widget(app.number_input, "Number of seeds").set_value(1)
    widget(app.number_input, "Steps").set_value(1)
    widget(app.button, "Start training").click().run()
    ((job, _),) = list_jobs()
    settings, data = (
        job.plans[0].settings.model_dump(),
        write_data(tmp_path / "d", train=TRAIN + "\n"),
    )
    job.forget()
    train_tiny(runs_folder / "first", "custom-bilstm-guided", data=data, **settings)
    assert widget(app.run().button, "Start training").disabled
    widget(app.number_input, "Number of seeds").set_value(3).run()
    widget(app.button, "Start training").click().run()
    assert [settings.seed for settings in planned()] == [2, 3]
