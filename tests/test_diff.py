import random

import pytest
from rapidfuzz.distance import Levenshtein

from agmodel.diff import align, error_kind

QUERY = "GET mail IF from is Ana IF size is big IF read is no"


def differences(answer, output, **options):
    answer, output = answer.split(), output.split()
    unequal = [part for part in align(answer, output, **options) if not part.equal]
    return [
        (" ".join(answer[i] for i in part.answer), " ".join(output[i] for i in part.output))
        for part in unequal
    ]


@pytest.mark.parametrize(
    ("output", "kind"),
    [
        ("a b c d", "none"),
        ("a d", "omission"),
        ("", "omission"),
        ("x a b c c d", "addition"),
        ("a x c y", "substitution"),
        ("c d a b", "order"),
        ("b a c d", "order"),
        ("a x d", "several"),
        ("b c d x", "several"),
    ],
)
def test_the_kind_of_an_error(output, kind):
    assert error_kind([*"abcd"], output.split()) == kind


@pytest.mark.parametrize(
    "clause", ["IF from is Ana", "IF size is big", "IF read is no", "IF from is Ana IF size is big"]
)
def test_a_clause_is_dropped_or_added_whole(clause):
    shorter = QUERY.replace(clause, "")
    assert differences(QUERY, shorter) == [(clause, "")]
    assert differences(shorter, QUERY) == [("", clause)]


def test_one_repeat_too_few_is_missing_at_the_end():
    assert align([*"ababab"], [*"abab"])[-1] == (range(4, 6), range(4, 4), False)


def test_by_position_nothing_shifts():
    assert differences("a b c d", "b c d") == [("a", "")]
    assert differences("a b c d", "b c c", by_position=True) == [("a b", "b c"), ("d", "")]


def test_any_alignment_has_the_fewest_edits_and_agrees_with_the_kind():
    rng = random.Random(0)
    only = {"omission": {"left out"}, "addition": {"added"}, "substitution": {"replaced"}}
    for _ in range(3000):
        answer = rng.choices("abc", k=rng.randint(0, 9))
        output = rng.choices("abc", k=rng.randint(0, 9))
        stretches = align(answer, output)
        assert [i for part in stretches for i in part.answer] == list(range(len(answer)))
        assert [i for part in stretches for i in part.output] == list(range(len(output)))
        edits = []
        for part in stretches:
            edits += ["left out"] * len(part.missing) + ["added"] * len(part.added)
            for wanted, written in zip(part.answer, part.output, strict=False):
                assert (answer[wanted] == output[written]) == part.equal
                edits += [] if part.equal else ["replaced"]
        assert len(edits) == Levenshtein.distance(answer, output)
        kind = error_kind(answer, output)
        if kind in only:
            assert set(edits) == only[kind]
        elif kind == "several":
            assert len(set(edits)) > 1
