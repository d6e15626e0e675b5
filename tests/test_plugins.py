"""The manual's task and model, in a user's own files."""

import json
import re
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

import agmodel
from agmodel import cli, plugins
from agmodel.config import MODELS
from agmodel.jobs.background import list_jobs
from agmodel.tasks import TASKS
from tests.conftest import ROOT
from tests.jobs.test_jobs import wait_for
from tests.ui.test_pages import charts, visit, widget
from tests.ui.test_train_page import tick


@pytest.fixture
def own_files(tmp_path, monkeypatch):
    manual = (ROOT / "docs" / "contributing.md").read_text(encoding="utf-8")
    task, model = re.findall(r"```py\n(.*?)```", manual, re.DOTALL)[:2]
    (tmp_path / "reverse.py").write_text(task)
    (tmp_path / "my-toy.py").write_text(model)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    with patch.dict(TASKS), patch.dict(MODELS), patch.dict(plugins.LOADED):
        yield
    for name in "reverse", "my-toy":
        sys.modules.pop(name, None)


def test_they_go_through_compare_and_onto_the_pages(own_files, monkeypatch):
    command = "--plugin reverse compare --plugin=my-toy.py --task reverse --toy-heads 3 --json"
    command += " --models custom-toy custom-toy-guided --seeds 1 --jobs 2"
    command += " --steps 2 --hidden 8 --evaluations 1 --probe-up-to 0"
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    printed = subprocess.check_output([sys.executable, "-m", "agmodel", *command.split()])
    (folder,) = json.loads(printed)[1]["runs"]
    missing = r"guided \(seed 1\) needs the task 'reverse'.* my-toy and the plugin reverse"
    with pytest.raises(agmodel.InputError, match=missing):
        agmodel.load(folder)
    assert "reverse" not in sys.modules
    assert "--plugin reverse --plugin /" in (Path(folder).parents[1] / "command.txt").read_text()

    monkeypatch.setenv(plugins.VARIABLE, "reverse.py, my-toy")
    app = visit("attention", task="reverse")
    assert charts(app) and not app.error and not app.warning
    assert app.multiselect[0].options == ["custom-toy (mine)", "custom-toy-guided (mine)"]
    assert len(agmodel.load(folder).predict("a b").heads[0]) == 3
    app = widget(visit("train").selectbox, "Data").set_value("reverse").run()
    tick(app, "toy-guided")
    widget(app.number_input, "Steps").set_value(1)
    widget(app.number_input, "Number of seeds").set_value(1)
    widget(app.button, "Start training").click().run()
    ((job, _),) = list_jobs()
    assert wait_for(job, lambda status: not status.active).state == "finished"
    assert agmodel.load(job.run_folders[0]).record.plugins == ["my-toy", "reverse"]


def test_attention_of_another_shape_is_named(own_files, tmp_path):
    model = tmp_path / "my-toy.py"
    model.write_text(
        model.read_text().replace("log_attention, attention)", "*[attention[:, 0, 0]] * 2)")
    )
    command = "--plugin reverse --plugin my-toy.py train custom-toy --task reverse --steps 1"
    with pytest.raises(SystemExit, match="not batch × layer × head × source"):
        cli.main(command.split())


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.py", "no plugin absent.py"),
        ("absent", "No module named 'absent'"),
        ("faulty.py", "faulty.py, line 2. ZeroDivisionError"),
        ("random.py", "Rename random.py"),
    ],
)
def test_a_bad_plugin_gets_one_message(own_files, tmp_path, name, message):
    for file in "faulty.py", "random.py":
        (tmp_path / file).write_text("\n1 / 0")
    with pytest.raises(SystemExit, match=message):
        cli.main(["--plugin", name, "check", "rows.tsv"])
