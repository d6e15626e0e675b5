import pytest

from agmodel.config import preset
from agmodel.data.example import Example
from agmodel.data.files import read_file
from agmodel.guidance.cooccurrence import learn_aligner
from agmodel.guidance.origins import diagonal
from agmodel.guidance.weakening import weakened
from agmodel.tasks import make_task
from tests.conftest import SHARED, needs_public_data, train_tiny, write_data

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


def test_align_finds_a_reversal_and_the_run_keeps_it(tmp_path):
    words = [(a, b, c) for a in "abcde" for b in "abcde" for c in "abcde" if len({a, b, c}) == 3]
    rows = "".join(f"{' '.join(word)}\t{' '.join(word[::-1]).upper()}\n" for word in words)
    run = train_tiny(
        tmp_path / "run",
        "custom-guided",
        data=write_data(tmp_path / "data", train=rows),
        guidance="align",
    )
    assert {row.guidance for row in run.split("train") + run.split("validation")} == {
        ((2,), (1,), (0,), (3,))
    }


@needs_public_data
def test_align_recovers_the_guidance_of_rewriting():
    rows = read_file(SHARED / "rewriting" / "train.tsv").examples
    bare = [row._replace(guidance=None) for row in rows]
    assert agreement(rows, map(learn_aligner(bare), bare)) >= 0.95
