"""Text survives the model's own tokenizer, and links land on the subwords of their words."""

import unicodedata

import pytest

import agmodel
from agmodel.data.example import Example, guide
from agmodel.errors import InputError
from agmodel.pretrained.revision import PublishedModel
from agmodel.pretrained.tokenizer import SubwordTokenizer
from tests.conftest import write_data
from tests.pretrained.conftest import fine_tune

JAMO = unicodedata.normalize("NFD", "한국")


@pytest.fixture(scope="module")
def origins(tiny_models, t5_small):
    tiny = {name: PublishedModel.of_folder(folder) for name, folder in tiny_models.items()}
    return tiny | {"t5": t5_small.record.data.tokenizer.pretrained}


@pytest.fixture(params=["t5", "bart", "marian", "byt5"])
def origin(request, origins):
    return origins[request.param]


@pytest.mark.parametrize(
    "text",
    [
        "a , b 's ( c ) do n't ? .",
        "a <extra_id_0> cat <extra_id_1>",
        "a <unk> cat",
        "a </s> cat </s>",
        "<s> a <pad> cat",
        "我们 你好 é😀 a",
        f"a {JAMO} ㄱㅏ",
    ],
)
def test_a_target_keeps_its_text_and_each_word_its_link(origin, text):
    tokenizer, words = SubwordTokenizer(pretrained=origin, dot_is_marker=False), text.split()
    links = guide(range(len(words))[::-1], len(words))
    read = Example(tuple(words[::-1]), tuple(words), links)
    row = tokenizer.retokenized(read)
    assert tokenizer.join(row.target) == text and "</s>" not in row.target
    typed = tokenizer.typed(row.source)[0]
    assert tokenizer.entered(typed, "") == row.source
    assert typed.replace(" ", "") == "".join(read.source)
    assert tokenizer.links_as_read(read.source, row.target, row.guidance) == links[:-1]


@pytest.mark.parametrize("name", ["bart", "byt5"])
def test_each_byte_is_linked_to_the_bytes_of_its_character(origins, name):
    reading = {"source_tokens": "characters", "target_tokens": "characters"}
    tokenizer = SubwordTokenizer(pretrained=origins[name], **reading)
    row = tokenizer.retokenized(Example(tuple("我é 们"), tuple("们我"), guide((3, 0), 4)))
    first = int(name == "bart")  # its <s>
    we, they = (tuple(range(first + start, first + start + 3)) for start in (0, 6))
    assert row.guidance[first:-1] == (they,) * 3 + (we,) * 3


def test_targets_in_jamo_come_back_in_jamo(tiny_models, tmp_path):
    data = write_data(tmp_path / "data", train=f"a\t{JAMO}\n", validation=f"a\t{JAMO}\n")
    recipe = {"guidance": "given", "steps": 1, "evaluations": 1}
    fine_tune(tiny_models["bart"], data, tmp_path / "run", "custom-pretrained", **recipe)
    run = agmodel.load(tmp_path / "run")
    assert run.task.tokenizer.join(run.split("train")[0].target) == JAMO


def test_an_output_shows_all_that_was_written_but_its_markers(origins):
    t5, bart = (SubwordTokenizer(pretrained=origins[name]) for name in ("t5", "bart"))
    pieces = ["<pad>", "<extra_id_0>", "▁cat", "▁", "<unk>", "s", "▁", "."]
    assert t5.join(pieces) == "<extra_id_0> cat <unk>s ."
    assert bart.join(["<s>", "<s>", "a", "Ġ", "<unk>"]) == "a <unk>"


def test_links_follow_an_output_that_is_split_in_its_own_way_or_ends_in_half_a_character(origins):
    tokenizer = SubwordTokenizer(pretrained=origins["byt5"])
    output = list("我  b们".encode()[:-1].decode("latin-1"))
    looked = ((0,),) * 3 + ((2,),) * 5
    assert tokenizer.links_as_read(("x", "y"), output, looked) == ((0,), (1,))


def test_links_are_refused_where_a_tokenizer_without_offsets_changes_letters(origins):
    tokenizer = SubwordTokenizer(pretrained=origins["marian"])
    row = Example(("a", "c\ufffdat"), ("cat",))
    assert tokenizer.typed(tokenizer.retokenized(row).source)[0] == "a c at"
    with pytest.raises(InputError, match="links cannot be carried"):
        tokenizer.retokenized(row._replace(guidance=guide((1,), 2)))
