"""A run made with --no-keep-data can be shared where its data cannot."""

import zipfile

import pytest

import agmodel
from tests.conftest import train_tiny, write_data
from tests.ui.test_pages import visit, words

ROWS = {"train": "quixotic\tzephyr\nzephyr\tquixotic\n", "test": "cizop\thyqux\n"}


def contents(folder):
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                yield from map(archive.read, archive.namelist())
        else:
            yield path.read_bytes()


def train(tmp_path, out, **changes):
    data = write_data(tmp_path / "data", **ROWS)
    options = {"tokens": "characters", "guidance": "diagonal", "keep_data": False}
    return train_tiny(out, "custom-guided", data=data, **options | changes)


@pytest.mark.parametrize("keep_examples", [False, True])
def test_no_row_is_stored_unless_examples_are_asked_for(tmp_path, keep_examples):
    run = train(tmp_path, tmp_path / "run", keep_examples=keep_examples)
    run.verify()
    letters = bytes(filter(lambda byte: chr(byte).isalpha(), b"".join(contents(run.path))))
    for word in (b"quixotic", b"zephyr", b"cizop", b"hyqux"):
        assert (word in letters) == keep_examples


def test_the_shipped_runs_on_public_data_say_that_they_keep_examples():
    run = agmodel.load("inflection-german-transducer")
    assert run.settings.keep_examples and run.snapshots and not run.has_rows


@pytest.mark.parametrize(
    "page",
    ["overview", "learning_curves", "attention", "longer_compositions", "diagnose", "compare"],
)
def test_pages_open_on_it(tmp_path, runs_folder, page):
    train(tmp_path, runs_folder / "secret")
    app = visit(page, runs="my-secret")
    assert not app.exception and not app.error
    assert "secret (mine)" in words(app) + str([box.options for box in app.multiselect])
