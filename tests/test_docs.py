"""The docs' examples run, at a tiny size, and their tables are those of the shipped runs."""

import re
import shlex

import pytest

import agmodel
from agmodel import cli
from agmodel.config import resolve
from agmodel.data.files import read_file
from agmodel.jobs.grid import read_grid
from benchmarks import results
from tests.conftest import ROOT, TINY

DOCUMENTS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in TINY.items()]


def run_command(words):
    if words[0] == "sweep":
        assert read_grid(ROOT / words[1])
    elif words[0] != "dashboard":
        cli.main(words + FLAGS * (words[0] == "train"))


@pytest.mark.parametrize("path", DOCUMENTS, ids=lambda path: path.name)
def test_examples_run_and_links_lead_somewhere(path, tmp_path, monkeypatch):
    text = path.read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        agmodel, "train", lambda *a, train=agmodel.train, **k: train(*a, **TINY | k)
    )
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        example = tmp_path / f"example.{language}"
        example.write_text(code, encoding="utf-8")
        if language == "python":
            exec(code, {})
        elif language == "tsv":
            assert len(read_file(example).examples) == len(code.splitlines())
        elif language == "toml":
            assert (read_grid if "[[runs]]" in code else resolve)(example)
        for line in re.findall(r"^agmodel (.*)", code, re.MULTILINE):
            run_command(shlex.split(line, comments=True))
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (path.parent / target).exists(), target


def test_tables_are_those_of_the_shipped_runs():
    made = results.tables()
    texts = [path.read_text(encoding="utf-8") for path in results.DOCUMENTS]
    assert {name for text in texts for _, name in results.BLOCK.findall(text)} == set(made)
    for text in texts:
        assert results.filled(text, made) == text, "run python -m benchmarks.results"
