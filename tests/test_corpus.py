"""Several files as the splits of one corpus."""

import pickle

import pytest

from agmodel.data.corpus import DataFiles, read_corpus
from agmodel.data.uploads import Upload
from agmodel.errors import InputError
from tests.conftest import write_data


def read_folder(folder):
    return read_corpus(DataFiles.of(folder))


def test_named_files_are_the_splits_that_a_folder_would_hold(tmp_path):
    folder = write_data(tmp_path / "data", train="a\tx\n", validation="b\tx\n", hard="c\tx\n")
    expected = read_folder(folder)
    names = {"train": "de-low", "validation": "de-dev", "hard": "hard.de"}
    paths = [(folder / f"{old}.tsv").rename(tmp_path / new) for old, new in names.items()]
    named = DataFiles.of(None, *map(str, paths))
    assert {pickle.loads(pickle.dumps(named))} == {DataFiles.of(None, *paths[:2], paths[2:])}
    assert list(named.paths.items()) == list(zip(names, paths, strict=True))
    corpus = read_corpus(named)
    assert (corpus.name, corpus.splits) == ("de-low", expected.splits)
    assert corpus.fingerprint == expected.fingerprint == "0f2cac"  # as run format 1 has it
    assert DataFiles.of() is None


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"data": "a", "test_file": "b"}, "not both"),
        ({"validation_file": "a"}, "needs a training file"),
        ({"train_file": "a", "test_file": ["test.de", "Test.fr"]}, "name of another split"),
        ({"train_file": "a", "test_file": "validation.tsv"}, "name of another split"),
        ({"train_file": "a", "test_file": map(str, range(99))}, "over 100 splits"),
        ({"train_file": "no-such-file"}, "Cannot read .*no-such-file"),
    ],
)
def test_files_that_make_no_corpus(given, message):
    with pytest.raises(InputError, match=message):
        read_corpus(DataFiles.of(**given))


def test_the_training_file_decides_what_a_final_dot_is(tmp_path):
    mixed = write_data(tmp_path / "mixed", train="a .\tx\na\ty\n", test="a .\tx\n")
    bare = write_data(tmp_path / "bare", train="a\tx\n", test="a .\tx\n")
    assert read_folder(mixed).splits["test"][0].source == ("a", ".")
    assert read_folder(bare).splits["test"][0].source == ("a",)


def test_validation_is_held_out_and_said(tmp_path):
    rows = "".join(f"{a} {b}\t{b}\n" for a in "abcdef" for b in "abcde") * 2 + "rare\tb\n"
    corpus = read_folder(write_data(tmp_path / "data", train=rows))
    train, held = ({row.source for row in corpus.splits[s]} for s in ("train", "validation"))
    assert (len(corpus.splits["train"]), len(corpus.splits["validation"])) == (55, 6)
    assert not train & held
    assert ("rare",) in train
    assert "6 training rows are held out" in corpus.notes[0]


def test_an_upload_cannot_choose_where_it_is_written(tmp_path):
    names = ["../../x.tsv", "..\\..\\x.tsv", "train.csv", "README", "X.tsv"]
    folder = Upload.of(("../..", b"a\tx"), None, [(name, b"a\tx") for name in names]).write(
        tmp_path
    )
    assert folder.parent == tmp_path
    assert len({name.lower() for name in read_folder(folder).splits}) == 2 + len(names)
