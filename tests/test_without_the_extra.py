import sys

import pytest

import agmodel
from tests.conftest import write_data
from tests.ui.test_pages import visit, widget, words
from tests.ui.test_train_page import tick, with_file

ADVICE = "need the extra 'pretrained'"


@pytest.fixture(autouse=True)
def no_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "peft", None)


def test_importing_and_fine_tuning_say_what_to_install(tmp_path, runs_folder):
    data = write_data(tmp_path / "data", train="a b\tB A\nb a\tA B\n")
    with pytest.raises(agmodel.InputError, match=ADVICE):
        agmodel.import_model("google-t5/t5-small")
    with pytest.raises(agmodel.InputError, match=ADVICE):
        agmodel.train("custom-pretrained", pretrained="google-t5/t5-small", data=data)
    assert not list(runs_folder.glob("[!.]*"))


def test_the_train_page_says_what_to_install():
    assert ADVICE in words(visit("train"))
    app = with_file(b"a b\tB A\nb a\tA B\n")
    tick(app, "pretrained").run()
    assert ADVICE in app.error[0].value.replace("\\", "")
    assert widget(app.button, "Start training").disabled
