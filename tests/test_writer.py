"""Files are written whole or not at all, and never over an input or a run's own file."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import agmodel
from agmodel import cli, writer
from agmodel.charts import export
from tests.conftest import ROOT, train_tiny

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses links and limits")
TRACE = agmodel.show(["a"], ["A"], [[1.0]])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "tests" / "format_2", "run")
    Path("corpus").mkdir()
    for suffix in ("src", "tgt", "de", "en"):
        Path(f"corpus/test.{suffix}").write_text("a b c\n")
    Path("corpus/test.align").write_text("0-0\n")
    Path("sources").symlink_to("corpus/test.src")
    Path("answers").symlink_to("corpus/test.tgt")
    os.link("corpus/test.tgt", "hard-link")
    Path("weights").symlink_to("run/model.safetensors")
    Path("shortcut").symlink_to("run")


def all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def fill_the_disk_at(monkeypatch, failing_write):
    writes = []

    def fsync(file):
        writes.append(file)
        if len(writes) >= failing_write:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)


DECODE = "predict run --overwrite --input corpus/test.src"
GERMAN = "--source-suffix de --target-suffix en"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{DECODE} --out corpus/test.tgt", "would replace corpus/test.tgt"),
        (f"{DECODE} --out run/../corpus/test.tgt", "would replace"),
        (f"{DECODE} --out answers", "would replace"),
        (f"{DECODE} --out hard-link", "would replace"),
        (f"{DECODE} --alignments corpus/test.align", "would replace"),
        ("predict run --overwrite --input corpus/test --out corpus/test.src", "would replace"),
        ("predict run --overwrite --input corpus/test.tgt --out sources", "would replace"),
        ("predict run --overwrite --input sources --out corpus/test.tgt", "would replace"),
        (f"predict run --overwrite {GERMAN} --input corpus/test.de --out corpus/test.en", "would"),
        ("align corpus/test.src --overwrite --out answers", "would replace"),
        (f"{DECODE} --out run/model.safetensors", "part of the run"),
        (f"{DECODE} --out weights", "part of the run"),
        (f"{DECODE} --out shortcut/run.json", "part of the run"),
        (f"{DECODE} --out run/resume.safetensors", "part of the run"),
        ("predict run a --overwrite --save run/history.csv", "part of the run"),
        ("align corpus/test.src --overwrite --out run/data/train.jsonl", "part of the run"),
        ("data lookup --overwrite --out run/data", "part of the run"),
        ("train lookup-guided --overwrite --out run/.next", "part of the run"),
        ("train custom-baseline --data run/data --overwrite --out shortcut", "an input"),
    ],
)
def test_not_even_overwrite_replaces_an_input_or_a_run(command, message):
    before = all_files()
    with pytest.raises(SystemExit, match=message):
        cli.main(command.split())
    after = all_files()
    after.pop(Path("run/.lock"), None)
    assert after == before


def test_a_runs_file_that_is_kept_elsewhere_is_safe_under_both_names():
    Path("run/model.safetensors").rename("stored")
    Path("run/model.safetensors").symlink_to("../stored")
    for out in ("stored", "run/model.safetensors"):
        with pytest.raises(SystemExit, match=r"would replace|part of the run"):
            cli.main([*DECODE.split(), "--out", out])


def test_every_file_that_training_writes_is_known_as_the_runs():
    run = train_tiny("new", "custom-baseline", train_file="corpus/test.src", steps=1)
    assert {writer.owning_run(path) for path in run.path.rglob("*")} == {run.path.resolve()}


def test_other_names_beside_inputs_and_in_a_run_are_free():
    for out in ("corpus/test.hyp", "run/outputs.txt"):
        Path(out).write_text("old")
        cli.main([*DECODE.split(), "--out", out])
        assert "C B A" in Path(out).read_text()
    Path("run.json").write_text('{"made by": "another tool"}')
    TRACE.save("history.csv")
    assert Path("history.csv").is_file()


def test_a_trace_replaces_a_file_only_whole_and_never_a_runs(monkeypatch):
    Path("map.html").write_text("old")
    TRACE.save("map.html")
    assert Path("map.html").read_bytes() == TRACE.as_file("map.html")
    before = all_files()
    with pytest.raises(agmodel.InputError, match="part of the run"):
        TRACE.save("run/history.csv")
    fill_the_disk_at(monkeypatch, 1)
    with pytest.raises(agmodel.InputError, match="No space left"):
        agmodel.show(["b"], ["B"], [[1.0]]).save("map.html")
    assert all_files() == before


@pytest.mark.parametrize("command", [f"{DECODE} --out a --alignments b", "data lookup --out ."])
def test_a_command_writes_all_of_its_files_or_none(command, monkeypatch):
    before = all_files()
    fill_the_disk_at(monkeypatch, 2)
    with pytest.raises(SystemExit, match="No space left"):
        cli.main(command.split())
    assert all_files() == before


def test_a_converter_that_aborts_is_a_message_after_the_result(monkeypatch, capsys):
    Path("aborting.py").write_text("import os; os.kill(os.getpid(), 9)")
    monkeypatch.setattr(export, "CONVERTER", Path("aborting.py"))
    with pytest.raises(SystemExit, match="picture converter failed"):
        cli.main(["predict", "run", "a b c", "--save", "map.svg"])
    assert capsys.readouterr().out.startswith("C B A") and not Path("map.svg").exists()
    assert list(TRACE._repr_mimebundle_()) == ["text/html"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
def test_the_real_converter_is_a_message_where_memory_is_limited():
    script = (
        "import resource, agmodel; trace = agmodel.show(['a'], ['A'], [[1.0]])\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))\n"
        "try: trace.as_file('map.svg')\n"
        "except agmodel.InputError as error: print(error)"
    )
    assert "ulimit -v" in subprocess.check_output(
        [sys.executable, "-c", script], cwd=ROOT, text=True
    )
