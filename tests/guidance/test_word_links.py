import random

import pytest

import agmodel
from agmodel.data.example import Example
from agmodel.guidance import learned
from agmodel.guidance.association import are_words
from agmodel.guidance.summary import link_summary

TOWNS = ["oslo", "lima", "new york", "york", "bern", "la paz", "riga", "cork"]
CONDITIONS = [
    *((f"near {town}", f"WHERE hotel.town is {town}") for town in TOWNS),
    *[("with parking", "WHERE hotel.parking is yes")] * 3,
    *[("that are cheap", "WHERE hotel.price is low")] * 3,
    *[("at low cost", "WHERE hotel.price is low")] * 2,
]


def row(source, target):
    return Example(tuple(source.split()), tuple(target.split()))


def requests(count):
    rng = random.Random(0)
    rows = []
    for _ in range(count):
        asked, queries = zip(*rng.sample(CONDITIONS, rng.randint(1, 2)), strict=True)
        opening = rng.choice(["show hotels", "list all hotels", "any rooms"])
        rows.append(row(f"{opening} {' and '.join(asked)} ?", f"FIND {' '.join(queries)}"))
    return rows


@pytest.fixture(scope="module", autouse=True)
def briefly():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(learned, "TRIAL_STEPS", 60)
        patch.setattr(learned, "FEWEST_STEPS", 40)
        yield


@pytest.fixture(scope="module")
def link():
    return learned.learn_links(requests(300), 1, lambda done, total: None)


def linked_words(link, source, target):
    example = row(source, target)
    [links] = link([example])
    return [example.source[step[0]] if step else None for step in links[:-1]]


def test_syntax_has_no_link_and_a_field_links_to_its_word(link):
    target = "FIND WHERE hotel.town is oslo WHERE hotel.parking is yes"
    words = linked_words(link, "any rooms near oslo and with parking ?", target)
    assert words[:2] == ["any", "any"]  # every target begins so
    assert words[2:-1] == ["near", None, "oslo", None, "parking", None]
    assert words[-1] in ("with", "parking")


def test_an_output_links_to_the_word_that_it_copies_even_if_that_is_new(link):
    target = "FIND WHERE hotel.price is low WHERE hotel.town is san remo"
    words = linked_words(link, "show hotels near san remo and at low cost ?", target)
    assert (words[4], words[-2:]) == ("low", ["san", "remo"])


def test_a_word_that_stands_twice_is_copied_from_the_name_that_it_belongs_to(link):
    target = "FIND WHERE hotel.town is new york"
    [links] = link([row("york hotels near new york ?", target)])
    assert links[-3:] == ((3,), (4,), (6,))


def test_syntax_is_no_copy_where_a_request_happens_to_hold_it(link):
    words = linked_words(link, "what is near oslo ?", "FIND WHERE hotel.town is oslo")
    assert words[3] is None


def test_align_leaves_out_a_target_token_that_has_no_link():
    rows = requests(100)
    links = agmodel.align([(example.source, example.target) for example in rows])
    pairs = zip(rows, links, strict=True)
    linked = {example.target[step] for example, found in pairs for _, step in found}
    assert "oslo" in linked and "is" not in linked


def test_letters_are_not_words_whatever_their_features():
    assert are_words(requests(5))
    assert not are_words([row("[V] [PST] [PL] [3] g o", "went away")])
    assert not are_words([row("AH0 N D", "a n d")])


def test_the_summary_gives_the_commonest_outputs_and_their_words():
    rows = [
        row("a b", "X Y X")._replace(guidance=((0,), (), (1,), (2,))),
        row("a", "X X")._replace(guidance=((0,), (), (1,))),
    ]
    assert link_summary(rows) == [("X", 4, "a 50%, b 25%, (none) 25%"), ("Y", 1, "(none) 100%")]
