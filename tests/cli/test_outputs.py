"""No command replaces a file unasked, and a file that is replaced stays what it was."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import agmodel
from agmodel import cli, writer
from agmodel.paths import user_runs
from tests.conftest import ROOT, train_tiny, write_data

REVERSER = str(ROOT / "tests" / "format_1")
PREDICT = ["predict", REVERSER, "--input", "in.tsv"]
DECODED = "a b c\tC B A\n"
posix = pytest.mark.skipif(sys.platform == "win32", reason="uses modes, links and pipes")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.tsv").write_text("a b c\tgold\n")
    Path("mine").write_text("mine")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*PREDICT, "--out", "mine"], "mine exists.*--overwrite"),
        ([*PREDICT, "--out", "new", "--alignments", "mine"], "mine exists"),
        ([*PREDICT, "--out", "./in.tsv", "--overwrite"], "a file of their own"),
        ([*PREDICT, "--out", "new", "--alignments", "new"], "a file of their own"),
        ([*PREDICT, "--alignments", "-"], "a file of their own"),
        ([*PREDICT, "--out", ".", "--overwrite"], "is a folder"),
        ([*PREDICT, "--out", "mine/new"], "not a writable folder"),
        (["align", "in.tsv", "--out", "mine"], "mine exists"),
        (["align", "in.tsv", "--out", "in.tsv", "--overwrite"], "a file of their own"),
        (["align", "in.tsv", "--out", "."], "is a folder"),
        (["data", "lookup", "--out", "mine", "--overwrite"], "not a writable folder"),
        (["data", "lookup", "--out", "-"], "must name a folder"),
    ],
)
def test_an_output_is_refused_before_any_work(arguments, message, monkeypatch):
    monkeypatch.setattr("agmodel.cli.decoding.predict_file", pytest.fail)
    monkeypatch.setattr("agmodel.cli.data_files.read_file", pytest.fail)
    with pytest.raises(SystemExit, match=message):
        cli.main(arguments)
    found = {path.name: path.read_text() for path in Path().iterdir()}
    assert found == {"in.tsv": "a b c\tgold\n", "mine": "mine"}


def test_data_replaces_other_rows_only_when_asked():
    write_data(Path("data"), validation="mine")
    with pytest.raises(SystemExit, match="--overwrite"):
        cli.main(["data", "lookup", "--out", "data"])
    assert [path.read_text() for path in Path("data").iterdir()] == ["mine"]
    cli.main(["data", "lookup", "--out", "data", "--overwrite"])
    assert len(Path("data/validation.tsv").read_text().splitlines()) == 16


def test_an_input_named_like_a_temporary_file_stays():
    Path("in.tsv").rename("draft.partial")
    cli.main(["predict", REVERSER, "--input", "draft.partial", "--out", "draft"])
    found = {path.name: path.read_text() for path in Path().iterdir()}
    assert found == {"draft.partial": "a b c\tgold\n", "draft": DECODED, "mine": "mine"}


@posix
def test_overwriting_goes_through_a_link_and_keeps_the_mode():
    Path("mine").chmod(0o640)
    Path("link").symlink_to("mine")
    cli.main([*PREDICT, "--out", "link", "--overwrite"])
    assert Path("link").is_symlink() and Path("mine").read_text() == DECODED
    assert stat.S_IMODE(Path("mine").stat().st_mode) == 0o640


@posix
def test_a_named_pipe_is_written_and_stays_a_pipe():
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        cli.main([*PREDICT, "--out", "pipe"])
        assert reader.read() == DECODED and Path("pipe").is_fifo()


def test_an_interrupted_write_leaves_nothing():
    with pytest.raises(KeyboardInterrupt), writer.replacing(Path("mine")) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert sorted(os.listdir()) == ["in.tsv", "mine"] and Path("mine").read_text() == "mine"


def test_a_dash_is_standard_output(capsys):
    cli.main([*PREDICT, "--out", "-"])
    cli.main([*PREDICT, "--out", "new", "--alignments", "-"])
    assert capsys.readouterr().out == f"{DECODED}2-0 1-1 0-2\n"
    assert sorted(os.listdir()) == ["in.tsv", "mine", "new"]


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    home = write_data(tmp_path / "home", pairs=DECODED)
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(home))
    cli.main(["predict", REVERSER, "--input", "~/pairs.tsv", "--out=~/new"])
    cli.main([*PREDICT, "--out", "~no-such-user"])
    assert (home / "new").read_text() == Path("~no-such-user").read_text() == DECODED
    assert agmodel.load(REVERSER).evaluate("~/pairs.tsv").sequence_accuracy[0] == 1
    monkeypatch.setenv("AGMODEL_RUNS", "~/mine")
    assert user_runs() == home / "mine"
    run = train_tiny("~/run", "custom-baseline", train_file="~/pairs.tsv", test_file="~/new")
    assert run.path == home / "run" and len(run.split("new")) == 1


@posix
def test_a_closed_pipe_ends_quietly():
    reader, closed = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "agmodel", "check", Path("in.tsv").absolute(), "--json"]
    ended = subprocess.run(command, cwd=ROOT, stdout=closed, stderr=subprocess.PIPE)
    os.close(closed)
    assert ended.stderr == b""


def test_training_replaces_neither_another_tools_run_nor_a_users_data():
    Path("run.json").write_text('{"status": "COMPLETED"}')
    with pytest.raises(agmodel.InputError, match="is not a run folder"):
        train_tiny(".", overwrite=True)
    options = {"preset": "custom-baseline", "train_file": "in.tsv", "steps": 1}
    mine = train_tiny("run", **options).path / "data" / "mine.jsonl"
    mine.write_text("mine")
    with pytest.raises(agmodel.InputError, match=r"would remove .*mine\.jsonl"):
        train_tiny("run", overwrite=True, **options)
    assert mine.read_text() == "mine"
