"""Seeds of one model stay one model, whatever happens to the files that they were trained on."""

import json
import shutil

import pytest

from agmodel import cli
from agmodel.jobs.background import list_jobs
from agmodel.runs.catalog import read_catalog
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
    groups = [group for group in read_catalog().groups if not group.shipped]
    assert [[run.path.name for run in group.runs] for group in groups] == [
        ["plain", "renamed", "windows"],
        ["relinked"],
    ]
    assert not any(group.is_grid for group in groups)
    assert {g.dataset for g in groups} == {f"custom-{groups[0].first.record.data.fingerprint}"}


def test_a_report_pools_them_too(seeds, capsys):
    cli.main(["report", str(seeds), "--json"])
    entries = json.loads(capsys.readouterr().out)
    assert [(entry["split"], len(entry["runs"])) for entry in entries] == [("test", 3), ("test", 1)]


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
