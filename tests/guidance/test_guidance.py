import random

import pytest
import torch

from agmodel.config import preset
from agmodel.data.example import Example, guide
from agmodel.errors import InputError
from agmodel.guidance import learned
from agmodel.guidance.sources import diagonal
from agmodel.tasks import make_task
from agmodel.training.preparation import guide_task
from agmodel.training.step_rows import weakened
from tests.conftest import (
    train_tiny,
    train_until_the_disk_is_full,
    write_data,
)

LOOKUP = preset("lookup-guided")


def agreement(rows, guidances):
    pairs = zip(rows, guidances, strict=True)
    marks = [a == b for row, found in pairs for a, b in zip(row.guidance[:-1], found, strict=False)]
    return sum(marks) / len(marks)


def test_diagonal():
    assert diagonal(Example(("a", "b"), tuple("wxyz"))) == ((0,), (0,), (1,), (1,), (2,))
    assert diagonal(Example(tuple("abcdef"), ("x", "y"))) == ((1,), (4,), (6,))


@pytest.mark.parametrize(("share", "kept"), [(0, 0), (0.25, 58), (1, 232)])
def test_a_share_of_rows_keeps_its_guidance(share, kept):
    rows = weakened(make_task(LOOKUP).split("train"), share, 0, 1)
    assert (len(rows), sum(row.guidance is not None for row in rows)) == (232, kept)


def test_noise_moves_about_its_share_of_steps():
    rows = make_task(LOOKUP).split("train")
    noisy = weakened(rows, 1, 0.4, 1)
    # About one random position in four is the right one.
    assert agreement(rows, [row.guidance for row in noisy]) == pytest.approx(0.71, abs=0.06)


def test_a_run_that_was_begun_with_align_resumes_and_no_new_one_begins(tmp_path):
    options = {"data": write_data(tmp_path / "data", train="a b\tB A\nb a\tA B\na a\tA A\n")}
    options |= {"preset": "custom-guided", "guidance": "diagonal"}
    assert not train_until_the_disk_is_full(16, tmp_path / "run", **options)
    record = tmp_path / "run" / "run.json"
    older = record.read_text().replace('"format_version": 3', '"format_version": 2')
    record.write_text(older.replace('"diagonal"', '"align"'))
    del options["guidance"]
    resumed = train_tiny(tmp_path / "run", resume=True, **options).record
    assert resumed.finished and resumed.data.guidance == "align"
    with pytest.raises(InputError, match="learn"):
        train_tiny(tmp_path / "new", guidance="align", **options)


def quietly(done, total):
    pass


def inflected(stem, form):
    """A prefix for the past, and for the plural the first syllable twice."""
    places = range(1, len(stem) + 1)
    if form == "[PST]":
        return Example((form, *stem), ("ω", *stem), guide((0, *places), len(stem) + 1))
    return Example((form, *stem), (*stem[:2], *stem), guide((1, 2, *places), len(stem) + 1))


def words(count, rng):
    stems = [rng.choices("абвгдеклмноп", k=rng.randint(3, 6)) for _ in range(count)]
    return [inflected(stem, rng.choice(["[PST]", "[PL]"])) for stem in stems]


@pytest.fixture(scope="module")
def link_words():
    rows = [row._replace(guidance=None) for row in words(100, random.Random(0))]
    return learned.learn_links(rows, 1, quietly)


@pytest.fixture
def briefly(monkeypatch):
    for name in ("TRIAL_STEPS", "FEWEST_STEPS", "MOST_STEPS"):
        monkeypatch.setattr(learned, name, 3)
    monkeypatch.setattr("agmodel.guidance.sources._learned", {})


def test_learned_links_find_prefixes_and_reduplication_in_new_words(link_words):
    rows = [*words(50, random.Random(1)), inflected("xyzzy", "[PST]"), inflected("xyz", "[PL]")]
    assert link_words(rows) == [row.guidance for row in rows]


def test_learned_links_reach_the_longest_row_that_a_file_may_have(link_words):
    rows = [inflected(random.Random(0).choices("абвгдеклмноп", k=999), "[PST]")]
    rows.append(inflected("бак", "[PL]"))
    assert link_words(rows) == [row.guidance for row in rows]


@pytest.mark.parametrize("task", ["lookup-reversed", "lookup-noisy"])
def test_learned_links_are_those_of_lookup(task):
    rows = make_task(preset(f"{task}-two-part")).split("train")
    bare = [row._replace(guidance=None) for row in rows]
    assert learned.learn_links(bare, 1, quietly)(bare) == [row.guidance for row in rows]


def test_learning_links_repeats_reports_and_leaves_torch_as_it_was(briefly):
    rows, reports = words(40, random.Random(0)), []
    before = torch.get_rng_state().tolist(), torch.get_num_threads()
    first = learned.learn_links(rows, 1, lambda *report: reports.append(report))(rows)
    assert (torch.get_rng_state().tolist(), torch.get_num_threads()) == before
    assert reports == [(done, 15) for done in range(1, 16)]
    torch.rand(())
    assert learned.learn_links(rows, 1, quietly)(rows) == first


def test_long_rows_are_not_learned_from_and_too_many_are_refused(briefly):
    short, long = Example(("a",), ("b",)), Example(("a",), ("b",) * 201)
    assert learned.learn_links([short, long], 1, quietly)([long]) == [((0,),) * 201 + ((1,),)]
    with pytest.raises(InputError, match="up to 200 tokens"):
        learned.learn_links([short, long, long], 1, quietly)


def test_learn_replaces_training_links_only_and_seeds_share_them(briefly):
    noisy = preset("lookup-noisy-two-part")
    task, reports = make_task(noisy), []
    for seed in (1, 2):
        settings = noisy.changed(guidance="learn", seed=seed)
        guided, origin = guide_task(settings, task, lambda *report: reports.append(report))
    assert (origin, list(guided.inferred), len(reports)) == ("learn", ["train"], 15)
    assert guided.split("train") != task.split("train")  # so few steps cannot find them
    assert guided.split("validation") == task.split("validation")


@pytest.mark.parametrize(("links", "origin"), [("\t1 0", "given"), ("", "learn")])
def test_auto_learns_links_only_where_the_file_has_none(tmp_path, briefly, links, origin):
    rows = "".join(f"{a} {b}\t{b} {a}{links}\n" for a in "abcd" for b in "abcd")
    data = write_data(tmp_path / "data", train=rows)
    run = train_tiny(tmp_path / "run", "custom-two-part", data=data, guidance="auto")
    assert run.record.data.guidance == origin
    assert all(row.guidance for row in run.split("train") + run.split("validation"))
