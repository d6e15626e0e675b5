import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agmodel.config import Reading
from agmodel.data import files
from agmodel.data.corpus import read_folder
from agmodel.data.example import Example, tokenize
from agmodel.data.files import as_json_lines, as_tsv, read_file
from agmodel.data.tokenizer import Tokenizer
from agmodel.data.uploads import Upload
from agmodel.errors import InputError
from tests.conftest import INPUTS, SHARED, needs_public_data, write_data

EXPECTED = json.loads((INPUTS / "expected.json").read_text(encoding="utf-8"))
ROW = Example(("a", "b"), ("x", "y"), ((1,), (0,), (2,)))
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("reading") / "rows.txt"

    def read(content, tokenizer=None, **reading):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, Reading(**reading), tokenizer)

    return read


@pytest.mark.parametrize("name", EXPECTED)
def test_files_as_people_save_them(name):
    try:
        summary = read_file(INPUTS / name).summary()
        said = " ".join(summary["notes"])
    except InputError as error:
        said = str(error)
        summary = {"error_on_line": int(re.match(rf"{name}, line (\d+): ", said)[1])}
    right = EXPECTED[name] if isinstance(EXPECTED[name], list) else [EXPECTED[name]]
    assert any(
        re.search(one["says"], said.replace(name, ""))
        if "says" in one
        else summary.items() >= one.items()
        for one in right
    ), summary


@pytest.mark.parametrize(
    "text",
    [
        "a b\tx y\t1 0\r",
        " a  b \t x\u00a0 y \t 1 0 2\t\t\n",
        "a b .\tx y\t1-0 0-1\n",
        '"a b","x y","[1, 0]"\n',
        '"a b", "x y", "1 0"\n',
        '"a b"\t"x y"\t"1 0"\n',
        "Guidance;OUTPUT;input\n1 0;x y;a b\n",
        ",source,target,guidance\n0,a b,x y,1 0\n",
        "sep=;\na b;x y;1 0\n",
        "Exported, 2024\n\nsource\ttarget\tguidance\na b\tx y\t1 0\n",
        '{"Input": ["a", "b"], "output": "x y", "guidance": "1-0 0-1"}\n',
    ],
)
def test_other_spellings_of_one_row(read, text):
    assert read(text).examples == [ROW]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no examples"),
        ("source\ttarget\n", "holds no examples"),
        (b"PK\x03\x04\x00\x00\x08\x00\x81\x8d", "is not text"),
        ("a\tx\n\tx\n", "line 2: the source is missing"),
        ("a\tx\t0\tnote\n", "line 1: more than 3 columns"),
        ("a\tx\t0-2\n", "line 1: link '0-2' points past"),
        ("a\tx\t-2\n", "line 1: guidance '-2' is not a position"),
        ('a,x\n"b,y\nc,z\n', "line 2: a quoted cell"),
        ("a , b;x\n", "both commas and semicolons"),
        ("source,target\na,x\nsource,target\n", "line 3: the header is repeated"),
        ("source,translation\na,x\n", "line 1: this looks like a header"),
        ('[\n {"source": "a", "target": "x"}\n]', "line 1: this is a JSON array"),
        ('{"source": ["New York"], "target": "x"}', "must be one token"),
        ('{"source": "\\ud83d", "target": "x"}', "half a character"),
        ("a\tx\nsource\ttarget\n", "line 1: this looks like an example"),
        ('{"source": "a", "target": "x"}\n{"source"\n', "line 2: this is not a JSON object"),
        ("IN: a OUT: x\nb y\n", "line 2: expected 'IN:"),
        ("a " * 1001 + "\tx\n", "line 1: over 1,000 tokens"),
    ],
)
def test_a_bad_file_names_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.tsv").open("wb") as file:
        file.truncate(files.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 200 MB"):
        read_file(tmp_path / "huge.tsv")


def test_links_and_gaps(read):
    rows = read("a b\tx y z\t0-0 1-0 1-2\na b\tx y\t-1 1 0\na b\tx y\t-1 -1\n").examples
    assert [row.guidance for row in rows] == [((0, 1), (), (1,), (2,)), ((), (1,), (0,)), None]


def test_what_is_passed_over_is_noted(read):
    assert "attention" in read("source\ttarget\tattention\na\tx\t0\n").notes[0]
    assert "alignment" in read('{"source": "a", "target": "x", "alignment": [0]}').notes[0]
    assert "Windows-1252" in read("café\tx\n".encode("cp1252")).notes[0]
    assert "counted from 1" in read("a b\tx y\t1 2\n").notes[0]


def test_the_training_file_decides_what_a_final_dot_is(tmp_path):
    mixed = write_data(tmp_path / "mixed", train="a .\tx\na\ty\n", test="a .\tx\n")
    bare = write_data(tmp_path / "bare", train="a\tx\n", test="a .\tx\n")
    assert read_folder(mixed).splits["test"][0].source == ("a", ".")
    assert read_folder(bare).splits["test"][0].source == ("a",)


def test_validation_is_held_out_and_said(tmp_path):
    rows = "".join(f"{a} {b}\t{b}\n" for a in "abcdef" for b in "abcde") * 2 + "rare\tb\n"
    corpus = read_folder(write_data(tmp_path / "data", train=rows))
    train, held = ({row.source for row in corpus.splits[s]} for s in ("train", "validation"))
    assert (len(corpus.splits["train"]), len(corpus.splits["validation"])) == (55, 6)
    assert not train & held
    assert ("rare",) in train
    assert "6 training rows are held out" in corpus.notes[0]


def test_an_upload_cannot_choose_where_it_is_written(tmp_path):
    names = ["../../x.tsv", "..\\..\\x.tsv", "train.csv", "README", "X.tsv"]
    folder = Upload.of(("../..", b"a\tx"), None, [(name, b"a\tx") for name in names]).write(
        tmp_path
    )
    assert folder.parent == tmp_path
    assert len({name.lower() for name in read_folder(folder).splits}) == 2 + len(names)


tokens = st.text(
    st.sampled_from("aé猫0.\"',;{}:=<*\\-") | st.characters(categories=["L", "P"]),
    min_size=1,
    max_size=4,
)
sequences = st.lists(tokens, min_size=1, max_size=4).map(lambda parts: tokenize(" ".join(parts)))


@st.composite
def examples(draw):
    source, target = draw(sequences), draw(sequences)
    links = st.sets(st.integers(0, len(source)), max_size=2).map(lambda s: tuple(sorted(s)))
    steps = [draw(links) for _ in target]
    return Example(source, target, (*steps, (len(source),)) if any(steps) else None)


@seeded
@given(
    st.lists(examples(), min_size=1, max_size=5),
    st.sampled_from([as_tsv, as_json_lines]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_what_is_written_reads_back(read, rows, write, encoding, newline):
    content = write(rows).replace("\n", newline).encode(encoding)
    assert read(content, Tokenizer(dot_is_marker=False)).examples == rows


@seeded
@given(st.lists(st.text('ab0 \t,;"{#', max_size=8), max_size=6))
def test_no_row_is_lost_in_silence(read, lines):
    try:
        count = len(read("\n".join(lines)).examples)
    except InputError as error:
        assert str(error).startswith("rows.txt")
    else:
        assert sum(bool(line.strip(' \t,;"')) for line in lines) <= count <= len(lines)


@needs_public_data
def test_every_public_file_is_read_whole():
    paths = list(SHARED.rglob("*.?sv"))
    assert len(paths) > 20
    for path in paths:
        assert len(read_file(path).examples) == len(path.read_bytes().splitlines()), path
