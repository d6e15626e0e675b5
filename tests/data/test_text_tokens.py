"""Text as people write it: punctuation is split off and put back, and case can be ignored."""

import itertools

import pytest

from agmodel.config import ReadOptions
from agmodel.data.files import read_file
from agmodel.data.tokenizer import Tokenizer

TEXT = Tokenizer(source_tokens="text", target_tokens="text")


def read(tmp_path, content, **options):
    path = tmp_path / "train.tsv"
    path.write_text(content, encoding="utf-8")
    return read_file(path, ReadOptions(tokens="text", **options))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ('Mail "Ana Li", (now)!', 'Mail " Ana Li " , ( now ) !'),
        ("Lise's event.start e-mail 3:30?", "Lise's event.start e-mail 3:30 ?"),
        ("¿Qué? «sí» _id_ -5 >= C++...", "¿ Qué ? « sí » _id_ -5 >= C++ . . ."),
    ],
)
def test_punctuation_is_split_off_the_edges_of_words_and_put_back(text, tokens):
    assert TEXT.source(text) == TEXT.target(text) == tuple(tokens.split())
    assert TEXT.join(tokens.split()) == TEXT.typed(tokens.split())[0] == text


def test_outputs_are_spaced_as_the_training_targets_were(tmp_path):
    tokenizer = read(tmp_path, "a, b\tfind( a , b ) ?\n").tokenizer
    assert tokenizer.join(tokenizer.target("get (x, y)?")) == "get( x , y ) ?"
    assert tokenizer.typed(("x", ",", "y"))[0] == "x, y"


def test_any_output_splits_into_the_same_tokens_again(tmp_path):
    tokenizer = read(tmp_path, "a\tf( x\nb\t(x) -y\n").tokenizer
    for tokens in itertools.product(["f", "5", "(", "-", '"', "."], repeat=4):
        assert tokenizer.target(tokenizer.join(tokens)) == tokens


def test_lowercase_applies_to_both_sides_but_not_to_features(tmp_path):
    file = read(tmp_path, "İzmir!\tGO İzmir\tN\n", lowercase=True, features_column=3)
    assert file.examples[0][:2] == (("[N]", "izmir", "!"), ("go", "izmir"))
    stored = Tokenizer.model_validate_json(file.tokenizer.model_dump_json())
    assert stored.entered("ANA?", "N") == ("[N]", "ana", "?")


@pytest.mark.parametrize("links", ["2 1", "2-0 1-1", "3 -1 2 -1", "3-0 2-2"])
def test_links_may_count_words_or_tokens(tmp_path, links):
    example = read(tmp_path, f'Hi, Ana mail!\tMAIL "Ana"\t{links}\n').examples[0]
    assert example.guidance == ((3,), (), (2,), (), (5,))
