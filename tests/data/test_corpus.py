"""Several files as the splits of one corpus."""

import pickle

import pytest

from agmodel.config import ReadOptions, Settings
from agmodel.data.corpus import read_corpus
from agmodel.data.splits import DataFiles
from agmodel.data.uploads import Upload
from agmodel.errors import InputError
from agmodel.training.preparation import read_task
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
        ({"train_file": "a", "test_file": ["a/test.de", "b/Test.de"]}, "name of another split"),
        ({"train_file": "a", "test_file": "validation.tsv"}, "name of another split"),
        ({"train_file": "a", "test_file": map(str, range(99))}, "over 100 splits"),
        ({"train_file": "no-such-file"}, "Cannot read .*no-such-file"),
    ],
)
def test_files_that_make_no_corpus(given, message):
    with pytest.raises(InputError, match=message):
        read_corpus(DataFiles.of(**given))


AUTHORS = "a b .\tx y\t0 1 2\n"


@pytest.mark.parametrize(
    ("train", "test", "last"),
    [
        (AUTHORS, "a b .\tx y\n", "b"),
        ("a b\tx y\n", AUTHORS, "b"),
        ("a b\tx y\n", "a b .\tx y .\n", "."),
        ("a b .\tx y .\n", None, "."),
        ("a b .\tx y .\t0-0 1-1 2-2\n", None, "."),
        ("A cat ran .\trun ( cat )\n", None, "."),
        ("a b .\tx y\n", AUTHORS, "."),
        ("a .\tx\t0 1\na\ty\n", AUTHORS, "."),
    ],
)
def test_only_the_authors_final_dot_is_the_end_marker(tmp_path, train, test, last):
    folder = write_data(tmp_path / "data", train=train, test=test or train)
    assert read_folder(folder).splits["test"][0].source[-1] == last


def test_a_built_in_task_takes_the_dot_for_the_marker_without_guidance(tmp_path):
    files = DataFiles.of(write_data(tmp_path / "data", train="jump .\tI_JUMP\n"))
    assert read_task(Settings(task="scan-jump"), files).split("train")[0].source == ("jump",)


def test_a_folder_of_parallel_files(tmp_path):
    for name in "train", "test.v2":
        for suffix, text in {"de": "rot , ja", "en": "red", "fr": "rouge", "align": "0-0"}.items():
            (tmp_path / f"{name}.{suffix}").write_text(text + "\n")
    files, reading = DataFiles.of(tmp_path), ReadOptions(source_suffix="de", target_suffix=".en")
    corpus = read_corpus(files, reading)
    assert corpus.splits["test.v2"] == [(("rot", ",", "ja"), ("red",), ((0,), (3,)))]
    with pytest.raises(InputError, match=r"train\.de, .* with --source-suffix"):
        read_corpus(files)
    (tmp_path / "train.en").write_text("blue\n")
    assert files.fingerprint(reading) != corpus.fingerprint
    (tmp_path / "train.en").write_text("red\nblue\n")
    with pytest.raises(InputError, match=r"as many lines: train\.de 1, train\.en 2"):
        read_corpus(files, reading)


def test_files_of_other_kinds_beside_a_training_table_are_not_read(tmp_path):
    folder = write_data(tmp_path / "data", train="a\tx\n")
    before = read_folder(folder).fingerprint
    for name in "train.src", "train.tgt", "all.parquet":
        (folder / name).write_text("b\n")
    assert read_folder(folder).fingerprint == before
    assert "all.parquet is not read" in read_folder(folder).notes[0]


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
