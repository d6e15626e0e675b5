"""One file, from its bytes to its rows."""

import json
import re
import unicodedata

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from agmodel.config import ReadOptions
from agmodel.data.example import Example
from agmodel.data.files import as_tsv, read_file
from agmodel.data.reader.headers import ROLES, plain_name
from agmodel.data.reader.text import MAX_BYTES
from agmodel.data.tokenizer import Tokenizer, split
from agmodel.errors import InputError
from agmodel.runs.dataset_copy import dump_examples, load_examples
from tests.conftest import INPUTS, SHARED, needs_public_data

EXPECTED = json.loads((INPUTS / "expected.json").read_text(encoding="utf-8"))
ROW = Example(("a", "b"), ("x", "y"), ((1,), (0,), (2,)))
SIGMORPHON = {"features_column": 3, "tokens": "characters"}
NAMED = {"source_column": "lemma", "target_column": "form", "features_column": "tags"}
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("reading") / "rows.txt"

    def read(content, tokenizer=None, **reading):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, ReadOptions(**reading), tokenizer)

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
        "a b .\tx y\t1 0 2\n",
        '"a b","x y","[1, 0]"\n',
        '"a b", "x y", "1 0"\n',
        '"a b"\t"x y"\t"1 0"\n',
        "Guidance;OUTPUT;input\n1 0;x y;a b\n",
        ",source,target,guidance\n0,a b,x y,1 0\n",
        "a b ||| x y ||| 1-0 0-1\n",
        '"a\r\nb"\tx y\t1 0\r\n',
        "a b\tx y\t1.0 0.0\n",
        "a b\tx y\t1p0 0-1 1?1\n",
        "['a' 'b']\t['x', \"\\x79\"]\t[1 0]\n",
        "\t\t\na b\tx y\t1 0\n\t",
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
        ("source,input,output\nweb,a,x\n", "line 1: the header names two source columns"),
        ("source,translation\na,x\n", "line 1: this looks like a header"),
        ('[\n {"source": "a", "target": "x"}\n]', "line 1: this is a JSON array"),
        ('{"source": ["New York"], "target": "x"}', "must be one token"),
        ('{"source": "\\ud83d", "target": "x"}', "half a character"),
        ("a\tx\nsource\ttarget\n", "line 1: this looks like an example"),
        ('{"source": "a", "target": "x"}\n{"source"\n', "line 2: this is not a JSON object"),
        ("IN: a OUT: x\nb y\n", "line 2: expected 'IN:"),
        ("a" * 1001 + "\tx\n", "line 1: A token has over 1,000 characters"),
        ("a\tx\nb\ty\rz\t0\n", "line 2: a carriage return"),
        ('a,"x\n\ny"\nb,\n', "line 4: the target is missing"),
        ("a\u00a0b c\tx\t3-0\n", "line 1: .* holds a no-break space"),
        ("Haus\tHäuser\tN;NOM;PL\n", "--features-column 3 --tokens characters"),
        ("['New York']\tx\n", "line 1: each item of the list"),
        ('{"source": "a", "target": "x", "guidance": [0.5]}', "'0.5' is not a position"),
        ('{"source": "a b", "target": "x", "guidance": [[1, 0]]}', "or a flat list"),
        ('{"text": "a", "target": "x"}', "line 1: the source is missing. .* from: text, target"),
        ("# rows\n" + '{"source": "a", "target": "x"}\n' * 2, "line 1: this is not a JSON"),
        ("a " * 1001 + "\tx\n", "line 1: A sequence has over 1,000 tokens"),
    ],
)
def test_a_bad_file_names_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.tsv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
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


def test_what_may_be_misread_is_noted(read):
    assert "on line 2" in read('a,x\n"b\nc",y\n').notes[0]
    assert "10\\xa0000" in read("10\u00a0000\tx\n").notes[0]
    assert "Line 1 is read as a row" in read("lemma\tform\tfeatures\n", **SIGMORPHON).notes[0]
    assert "--tokens characters" in read("Haus\tHäuser\tN;PL\n", features_column=3).notes[0]
    assert "not used: 3" in read("a\tx\t0\n", source_column=1).notes[0]
    assert read("a b\tx y\t-1 0\n").notes == []


def test_brackets_that_are_not_a_column_of_lists_are_tokens(read):
    assert read("[ 1 2 ]\t[1-2]\n").examples == [Example(("[", "1", "2", "]"), ("[1-2]",))]
    assert read("[7]\t[1, 2]\n").examples == [Example(("[7]",), ("1", "2"))]
    assert read("a\t[1, 2]\n", tokens="characters").examples[0].target == tuple("[1, 2]")
    assert read("a\t['x']\nb\ty\n").examples[0].target == ("['x']",)


def test_the_first_row_is_shown_with_its_links(read):
    shown = read("red car\tcoche rojo ya\t1-0 0-1 2-2\n").summary()["first_row"]
    assert shown == (
        "source: red car  |  target: coche rojo ya  |  links: car → coche, red → rojo, <end> → ya"
    )
    shown = read("a b\t\x1bc\tN\n", **SIGMORPHON).summary()["first_row"]
    assert shown == "source: [N] a ␣ b  |  target: \\x1b c"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Nu\tN, ü\tN;PL\n", {"features_column": "3"}),
        ("Nu\tN; PL\tN, u\u0308\n", {"features_column": 2}),
        ("Nu\tN, ü\tN|PL\n", {"features_column": 3, "features_separator": "|"}),
        ('Nu,"N, ü",N;PL\n', {"features_column": 3}),
        ('Nu;"N, ü";"N;PL"\n', {"features_column": 3}),
        ('Nu\t"N, ü"\tN;PL\n', {"features_column": 3}),
        ("7\tN, ü\tNu\tN;PL\n", {"source_column": 3, "target_column": 2, "features_column": 4}),
        ('Nouns\nid,Form,tags,lemma\n7,"N, ü",N;PL,Nu\n', NAMED),
        (
            'source,input,output,x\n7,Nu,"N, ü",N;PL',
            {"source_column": "input", "features_column": 4},
        ),
        (',lemma,form,tags\n0,Nu,"N, ü",N;PL\n', {"features_column": "tags"}),
        ('{"tags": ["N", "PL"], "lemma": ["N", "u"], "form": "N, ü"}', NAMED),
    ],
)
def test_columns_features_and_characters(read, text, options):
    file = read(text, tokens="characters", **options)
    assert file.examples == [Example(("[N]", "[PL]", "N", "u"), tuple("N, ü"))]


def test_a_form_keeps_quotes_that_no_spreadsheet_needed(read):
    assert read('a\t"b"\tN\nc\td\tN\n', **SIGMORPHON).examples[0].target == ('"', "b", '"')


def test_each_side_is_split_in_its_own_way(read):
    file = read("ab.\tA1 B\n", source_tokens="characters")
    assert file.examples == [Example(("a", "b", "."), ("A1", "B"))]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("lemma\tform\na\tx\n", NAMED, "line 1: no column is named 'tags'.* lemma, form"),
        ("a\tx\tN\n", NAMED, "line 1: no column is named 'lemma'"),
        ("id,lemma,form,tags\n7,a,x,N\n", {"features_column": "tags"}, "with --source-column"),
        ("a,b\nx,y\n", {"source_column": "a", "target_column": 1}, "line 1: .* for two things"),
        ("a,b\nx,y\n", {"source_column": 1, "target_column": "a"}, "line 1: .* for two things"),
        ("a\tx\tN\nb\tN\n", SIGMORPHON, "line 2: there is no column 3 for the features"),
        ("a\tx\tN\nb\ty\tz\tN\n", SIGMORPHON, "line 2: more than 3 columns"),
        ("a\tx\t\n", SIGMORPHON, "has no features"),
        ("\tx\tN\n", SIGMORPHON, "line 1: the source is missing"),
        ("a\tx\n", {"target_column": 3}, "line 1: there is no column 3 for the target"),
        ("a\tx\n", {"guidance_column": 4}, "no guidance in column 4"),
    ],
)
def test_columns_that_do_not_fit_the_file(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_a_test_file_may_lack_the_guidance_column(read):
    file = read("source,target\na,x\n", Tokenizer(), guidance_column="links")
    assert file.examples == [Example(("a",), ("x",))]


@pytest.mark.parametrize("column", [0, "0", "-1", " ", True, "2"])
def test_a_column_is_a_name_or_a_number_of_its_own(column):
    with pytest.raises(ValidationError, match=r"counted from 1|are both 2"):
        ReadOptions(source_column=column, target_column=2)


def test_a_feature_is_neither_a_letter_nor_a_word():
    tokenizer = Tokenizer(has_features=True)
    source = tokenizer.source("N [N] . .", "N")
    assert len(set(source)) == 4
    assert [tokenizer.is_feature(token) for token in source] == [True, False, False, False]
    assert tokenizer.typed(source) == ("N [N] . .", "N")
    with pytest.raises(InputError, match="without features"):
        Tokenizer().source("a", "N")


def test_a_mark_is_a_token_unless_it_has_a_composed_form():
    tokenizer = Tokenizer(target_tokens="characters")
    assert tokenizer.target("e\u0301 की") == ("é", " ", "क", "ी")
    assert tokenizer.join(["e", "\u0301", " ", "क", "ी"]) == "é की"


tokens = st.text(
    st.sampled_from("aé猫0.\"',;{}:=<*\\-") | st.characters(categories=["L", "P"]),
    min_size=1,
    max_size=4,
)
sequences = st.lists(tokens, min_size=1, max_size=4).map(
    lambda parts: split(" ".join(parts), "words")
)


@st.composite
def examples(draw, sequences=sequences):
    source, target = draw(sequences), draw(sequences)
    links = st.sets(st.integers(0, len(source)), max_size=2).map(lambda s: tuple(sorted(s)))
    steps = [draw(links) for _ in target]
    return Example(source, target, (*steps, (len(source),)) if any(steps) else None)


@seeded
@given(
    st.lists(examples(), min_size=1, max_size=5),
    st.sampled_from([as_tsv, dump_examples]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_what_is_written_reads_back(read, rows, write, encoding, newline):
    assume(not any(plain_name(" ".join(side)) in ROLES for row in rows for side in row[:2]))
    content = write(rows).replace("\n", newline).encode(encoding)
    assert read(content, Tokenizer(dot_is_marker=False)).examples == rows


texts = st.text(
    st.sampled_from(' .[];"\u00a0\u0301\u2028\x1b\uffff') | st.characters(codec="utf-8")
)
splittings = st.sampled_from(["words", "characters"])


@seeded
@given(texts, texts, texts, splittings, splittings)
def test_any_text_goes_through_the_reader_and_comes_back(read, source, target, tags, left, right):
    assume(target.strip() and tags.replace(";", "").strip() and source.strip() not in ("", "."))
    line = json.dumps({"lemma": source, "form": target, "tags": tags})
    file = read(line, source_tokens=left, target_tokens=right, **NAMED)
    (row,), tokenizer = file.examples, file.tokenizer
    written, wanted = (
        unicodedata.normalize("NFC", t) for t in (tokenizer.join(row.target), target)
    )
    assert written.split() == wanted.split()
    assert tokenizer.target(tokenizer.join(row.target)) == row.target
    assert tokenizer.source(*tokenizer.typed(row.source)) == row.source
    assert load_examples(dump_examples([row]).encode().decode()) == [row]
    assert file.summary()["first_row"].isprintable()


@seeded
@given(st.lists(st.text('ab0 \t,;"{#', max_size=8), max_size=6))
def test_no_row_is_lost_in_silence(read, lines):
    try:
        file = read("\n".join(lines))
    except InputError as error:
        assert str(error).startswith("rows.txt")
    else:
        filled = sum(bool(line.strip(' \t,;"')) for line in lines)
        assert filled <= len(file.examples) <= len(lines) or "line break" in file.notes[0]


@needs_public_data
def test_every_public_file_is_read_whole():
    paths = list(SHARED.rglob("*.?sv"))
    assert len(paths) > 20
    for path in paths:
        assert len(read_file(path).examples) == len(path.read_bytes().splitlines()), path


@needs_public_data
def test_sigmorphon_files_are_read_as_published():
    paths = [path for path in SHARED.glob("sigmorphon/*") if "-covered" not in path.name]
    assert len(paths) > 10
    for path in paths:
        file = read_file(path, ReadOptions(**SIGMORPHON))
        rows = [
            (*file.tokenizer.typed(e.source), file.tokenizer.join(e.target)) for e in file.examples
        ]
        lines = [f"{lemma}\t{form}\t{features}" for lemma, features, form in rows]
        assert lines == path.read_text(encoding="utf-8").splitlines(), path
