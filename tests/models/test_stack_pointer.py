import itertools
import math

import pytest
import torch

from agmodel.config import preset
from agmodel.data.batches import Batcher
from agmodel.data.example import Example, guide
from agmodel.data.vocabulary import Vocabulary
from agmodel.errors import InputError
from agmodel.models.stack_pointer import StackPointer
from tests.conftest import train_tiny, write_data

# Each token's rank, moves (none, left, here, right) and repeats.
PROGRAMS = {"a": (0, "H..", 1), "b": (0, "H..", 1), "3": (1, "L..", 3), "<": (2, "R.L", 1)}
BATCHER = Batcher(Vocabulary(list(PROGRAMS)), Vocabulary("x"), stop_token=True)


def programmed():
    pointer = StackPointer(len(BATCHER.sources))
    for number, (rank, moves, repeats) in enumerate(PROGRAMS.values(), start=3):
        chosen = [*(".LHR".index(move) for move in moves), repeats - 1]
        pointer.embedding.weight.data[number, 1:] = 9 * torch.eye(4)[chosen].flatten()
        pointer.embedding.weight.data[number, 0] = 2 * rank
    return pointer


def chances(pointer, *rows):
    examples = [Example(tuple(s), ("x",) * len(p), guide(p, len(s))) for s, p in rows]
    batch = BATCHER(examples, "cpu")
    lengths = torch.tensor([len(positions) for _, positions in rows])
    return pointer.log_probability(batch.source.tokens, batch.guidance, lengths).exp().tolist()


def plans(pointer, *sources):
    batch = BATCHER([Example(tuple(source), ()) for source in sources], "cpu")
    return pointer.read(batch.source.tokens).positions.tolist()


def test_loops_nest_by_rank_and_a_short_row_rests_on_its_end_marker():
    assert plans(programmed(), "a3<b", "b") == [[3, 0, 0, 0, 4], [0, 1, 1, 1, 1]]


def test_a_plan_may_be_deep_and_is_cut_where_it_would_explode():
    assert plans(programmed(), "a<" * 499 + "b") == [[*range(998, -1, -2), 999]]
    assert len(plans(programmed(), "a" + "3" * 999)[0]) == 4001


def test_only_the_plan_is_likely_once_the_programs_are_sure():
    rows = ("a3<b", (3, 0, 0, 0)), ("a3<b", (3, 0, 0)), ("a3<b", (0, 0, 0, 3)), ("b", (0,))
    assert chances(programmed(), *rows) == pytest.approx([1, 0, 0, 1], abs=1e-3)


def test_an_untrained_token_has_the_chance_that_counting_gives():
    pointer = StackPointer(len(BATCHER.sources))
    pointer.embedding.weight.data.zero_()
    weights = {repeats: math.exp(1 - repeats) for repeats in (1, 2, 3, 4)}
    # Two visits in all, where each of a repeat's three moves is a visit one time in four.
    ways = [w * math.comb(3 * n, 2) * 0.25**2 * 0.75 ** (3 * n - 2) for n, w in weights.items()]
    assert chances(pointer, ("a", (0, 0))) == pytest.approx([sum(ways) / sum(weights.values())])


def test_it_skips_more_distractors_than_it_saw_though_some_links_are_missing(tmp_path):
    rows = []
    for x, y in itertools.product("ab", "ab"):
        rows += [
            f"{x} {y}\t{x} {y}\t0 -1",
            f"{x} n {y}\t{x} {y}\t0 2",
            f"n {x} {y} n\t{x} {y}\t1 2",
        ]
    data = write_data(tmp_path / "data", train="\n".join(rows), validation="\n".join(rows))
    run = train_tiny(tmp_path / "run", "custom-two-part-stack", data=data, steps=120, hidden=16)
    assert run.predict("n a n n n n n n b b n a").text == "a b b a"


def test_settings_that_the_stack_pointer_cannot_honour_are_refused():
    with pytest.raises(InputError, match="teacher forcing"):
        preset("custom-two-part-stack").changed(teacher_forcing=0.5)
