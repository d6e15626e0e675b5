import itertools
import random
from collections import Counter

import pytest

from agmodel.config import Settings, preset
from agmodel.data.corpus import read_corpus
from agmodel.data.example import Example
from agmodel.data.files import as_tsv, read_file
from agmodel.data.splits import DataFiles
from agmodel.errors import InputError
from agmodel.tasks import TASKS, make_task
from tests.conftest import SHARED, needs_public_data, train_tiny, write_data

BUILT_IN = [name for name, task in TASKS.items() if task.generated]


def task_of(name):
    return make_task(preset(f"{name}-guided"))


@pytest.mark.parametrize("name", BUILT_IN)
def test_no_test_input_is_trained_on(name):
    task = task_of(name)
    sources = {split: {row.source for row in task.split(split)} for split in task.split_names}
    # Rewriting's test sets are drawn apart from each other, so short inputs can recur in them.
    pairs = itertools.combinations(sources, 2)
    for first, second in (pair for pair in pairs if name != "rewriting" or "train" in pair):
        assert not sources[first] & sources[second], (first, second)


@pytest.mark.parametrize("name", BUILT_IN)
def test_samples_have_their_length_and_agree_with_the_solver(name):
    task = task_of(name)
    for length in task.lengths():
        rows = task.sample(length, 2, random.Random(0))
        assert rows
        for row in rows:
            solved = task.solve(row.source)
            assert task.length(row) == length
            assert solved.guidance == row.guidance
            assert task.answer(solved, row.target) == list(row.target)


def test_lookup_has_the_authors_splits():
    task = task_of("lookup")
    assert [len(task.split(name)) for name in task.split_names] == [232, 16, 40, 64, 192, 32]

    def new_tables(split):
        return {
            (len(r.source) - 1, sum(t in ("t7", "t8") for t in r.source)) for r in task.split(split)
        }

    assert new_tables("train") == {(1, 0), (1, 1), (2, 0)}
    assert new_tables("heldout_tables") == {(2, 1)}
    assert new_tables("new_compositions") == {(2, 2)}
    trained = Counter(row.source[1:] for row in task.split("train") if len(row.source) == 3)
    assert list(trained.values()) == [6] * 28
    assert not {row.source[1:] for row in task.split("heldout_compositions")} & set(trained)
    assert all(sorted(table.values()) == sorted(table) for table in task.tables.values())


def test_data_seeds_give_other_tables():
    assert task_of("lookup").tables != make_task(Settings(task="lookup", data_seed=2)).tables


@pytest.mark.parametrize(
    ("name", "text", "positions"),
    [
        ("lookup", "000 t1 t2", [0, 1, 2, 3]),
        ("lookup-reversed", "t2 t1 000", [2, 1, 0, 3]),
        ("lookup-noisy", "000 n3 t1 n1 n1 t2", [0, 2, 5, 6]),
    ],
)
def test_lookup_variants_share_their_outputs(name, text, positions):
    tables = task_of("lookup").tables
    solved = task_of(name).solve(tuple(text.split()))
    assert solved.target == ("000", tables["t1"]["000"], tables["t2"][tables["t1"]["000"]])
    assert solved.guidance == tuple((position,) for position in positions)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("lookup", "t1 000"),
        ("lookup", "000"),
        ("lookup", "000 t1 001"),
        ("scan-jump", "twice jump"),
    ],
)
def test_an_ill_formed_input_is_told_what_is_valid(name, text):
    with pytest.raises(InputError, match="Type a"):
        task_of(name).solve(tuple(text.split()))


def test_rewriting_accepts_exactly_its_48_forms():
    task, row = task_of("rewriting"), Example(("C",), ("A3_1", "B3_1", "C3_1"))
    tokens = [f"{letter}3_{variant}" for letter in "ABC" for variant in "12"] + ["A4_1"]
    right = [o for o in itertools.product(tokens, repeat=3) if task.answer(row, o) == list(o)]
    assert len(right) == 48
    assert ("B3_1", "A3_2", "C3_1") in right
    assert task.answer(row, ["C3_2", "C3_1", "A3_1"])[0] == "C3_2"


def test_rewriting_splits():
    task = task_of("rewriting")
    shapes = {
        name: (
            min(sizes),
            max(sizes),
            {len(set(r.source)) < len(r.source) for r in task.split(name)},
        )
        for name in task.split_names
        for sizes in [[len(row.source) for row in task.split(name)]]
    }
    assert shapes == {
        "train": (5, 10, {False}),
        "validation": (3, 12, {False, True}),
        "standard": (5, 10, {False}),
        "repeat": (5, 10, {True}),
        "short": (1, 4, {False}),
        "long": (11, 15, {False}),
    }


@needs_public_data
@pytest.mark.parametrize("split", ["jump", "length"])
def test_scan_equals_the_public_sets(split):
    task, public = task_of(f"scan-{split}"), SHARED / "scan" / split
    theirs = [row for path in public.glob("[tv][ra]*.tsv") for row in read_file(path).examples]
    assert Counter(task.split("train") + task.split("validation")) == Counter(theirs)
    assert Counter(task.split("test")) == Counter(read_file(public / "test.tsv").examples)


@needs_public_data
def test_tables_read_from_files_solve_longer_inputs():
    task = make_task(
        Settings(task="lookup"), read_corpus(DataFiles.of(SHARED / "lookup" / "sample1"))
    )
    for row in read_file(SHARED / "lookup" / "longer" / "heldout_tables10.tsv").examples:
        assert task.solve(row.source) == row


@pytest.mark.parametrize("from_files", [False, True])
def test_fewer_training_rows_leave_the_tables_whole(tmp_path, from_files):
    whole = task_of("lookup")
    files = {name: as_tsv(whole.split(name)) for name in whole.split_names}
    data = write_data(tmp_path / "data", **files) if from_files else None
    run = train_tiny(tmp_path / "run", data=data, train_rows=20, evaluations=1)
    assert run.task.tables == whole.tables
    assert run.predict("000 t1 t2 t3").answer == list(whole.solve(("000", "t1", "t2", "t3")).target)
