"""The docs' examples run, at a tiny size, and their tables are current."""

import re
import shlex

import pytest

import agmodel
from agmodel import cli
from agmodel.config import resolve
from agmodel.data.files import read_file
from agmodel.jobs.grid import read_grid
from agmodel.ui import choices
from benchmarks import results, scores
from tests.conftest import ROOT, TINY, train_tiny

FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in TINY.items()]


def run_command(words):
    if words[0] == "sweep":
        assert read_grid(ROOT / words[1])
    elif words[0] != "dashboard":
        cli.main(words + FLAGS * (words[0] == "train"))


@pytest.mark.parametrize("path", results.DOCUMENTS, ids=lambda path: path.name)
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
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", text):
        linked = path.parent / (target or path.name)
        assert linked.exists(), target
        headings = (
            re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE) if anchor else []
        )
        anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]
        assert not anchor or anchor in anchors, f"{target}#{anchor}"


def test_the_example_guides_a_readers_own_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual, names = (ROOT / "docs" / "your-model.md").read_text(encoding="utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names)
    before, after = ([names[n].attention[s][4 - s] for s in range(5)] for n in ("before", "after"))
    assert max(before) < 0.4 and min(after) > 0.9
    assert names["after"].output == names["words"][0][::-1]
    assert "<script" in (tmp_path / "after.html").read_text(encoding="utf-8")


def test_tables_are_current():
    made = results.tables()
    texts = [path.read_text(encoding="utf-8") for path in results.DOCUMENTS]
    marked = {m["name"] for text in texts for m in results.BLOCK.finditer(text)}
    assert marked >= set(made)
    for text in texts:
        assert results.filled(text, made) == text, "run python -m benchmarks.results"


def test_the_manual_names_every_command_and_all_that_a_url_holds(capsys):
    manual = "".join(path.read_text(encoding="utf-8") for path in results.DOCUMENTS)
    with pytest.raises(SystemExit):
        cli.main(["--help"])
    commands = re.search(r"\{([\w,]+)\}", capsys.readouterr().out)[1].split(",")
    assert [name for name in commands if f"| `{name} " not in manual] == []
    in_url = [value.name for value in vars(choices).values() if isinstance(value, choices.Choice)]
    assert [name for name in in_url if f"`{name}`" not in manual] == []


def test_stored_scores_hold_every_seed_that_their_sweep_asks_for():
    specs = [s for s in scores.EXPERIMENTS.glob("*.toml") if s.with_suffix(".csv").exists()]
    assert specs
    for spec in specs:
        rows = scores.read(spec.stem)
        stored = set(zip(rows.run, rows.seed, strict=True))
        planned = {
            (scores.recipe_name(p.folder.as_posix()), p.settings.seed) for p in read_grid(spec)
        }
        assert stored == {(run, seed) for run, seed in planned if run in set(rows.run)}, spec.name


def test_storing_a_seed_keeps_the_others(tmp_path):
    spec = tmp_path / "sweep.toml"
    settings = "".join(f"{name} = {value}\n" for name, value in TINY.items())
    spec.write_text(f'preset = "lookup-guided"\nseed = [1, 2]\n{settings}')
    with pytest.raises(agmodel.InputError, match="no finished run"):
        scores.store(spec, tmp_path)
    expected = {}
    for seed in (2, 1):
        run = train_tiny(tmp_path / f"{seed}/lookup-guided/seed-{seed}", seed=seed)
        expected[seed] = run.scores.query("name == 'validation' and not oracle").token_accuracy
    for seed in (2, 1, 1):
        assert scores.store(spec, tmp_path / str(seed)) == [f"lookup-guided/seed-{seed}"]
    rows = scores.read("sweep", tmp_path).query("split == 'validation'")
    assert list(rows.seed) == [1, 2]
    assert list(rows.token_accuracy) == pytest.approx([*expected[1], *expected[2]], abs=1e-6)
