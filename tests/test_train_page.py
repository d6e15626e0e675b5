import shutil

import pytest

from tests.test_pages import visit, widget


def test_delete_takes_the_chosen_run_though_the_list_has_changed(awkward_run, runs_folder):
    for name in ("a", "m"):
        shutil.copytree(awkward_run.path, runs_folder / name)
    app = visit("train")
    widget(app.selectbox, "Run").set_value("m").run()
    shutil.copytree(awkward_run.path, runs_folder / "b")
    widget(app.button, "Delete it").click().run()
    assert sorted(path.name for path in runs_folder.iterdir()) == ["a", "b"]


def test_read_only_has_no_train_page(monkeypatch):
    assert widget(visit("train").button, "Start training")
    monkeypatch.setenv("AGMODEL_READ_ONLY", "1")
    with pytest.raises((ValueError, StopIteration)):
        widget(visit("train").button, "Start training")
