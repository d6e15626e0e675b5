"""`predict --input` and `align`."""

import json

import pytest

from agmodel import cli
from agmodel.config import ReadOptions
from agmodel.data import pharaoh
from agmodel.data.files import read_file
from agmodel.data.inputs import read_inputs
from agmodel.data.tokenizer import Tokenizer
from agmodel.data.writing import filled
from tests.conftest import INPUTS, ROOT

REVERSER = str(ROOT / "tests" / "format_1")


@pytest.mark.parametrize(
    ("name", "given", "written"),
    [
        ("in.txt", "a b\r\n\r\nc , d\r\n", "a b\tX\n\nc , d\tY, Z\n"),
        ("in.txt", "a , b\nc , d\n", "a , b\tX\nc , d\tY, Z\n"),
        ("in.tsv", 'a "\t\nc\told\t0\n', 'a "\tX\nc\tY, Z\t0\n'),
        ("in.tsv", "source\na\nc\n", "source\ttarget\na\tX\nc\tY, Z\n"),
        ("in.csv", "id,Source\n1,a\n2,c\n", 'id,Source,target\n1,a,X\n2,c,"Y, Z"\n'),
        ("in.txt", "tgt;src\n;a\nold;c\n", "tgt;src\nX;a\nY, Z;c\n"),
        ("in.csv", "a,\nc,old\n", 'a,X\nc,"Y, Z"\n'),
        (
            "in.csv",
            "sep=;\nMine\n\nsource;target\n;\na;\nc;\n\n",
            "sep=;\nMine\n\nsource;target\n\na;X\nc;Y, Z\n\n",
        ),
        ("in.csv", '"a\nb","old\nold"\nc,\n', '"a\nb",X\n\nc,"Y, Z"\n'),
        ("in.csv", "source\na\nc\n", 'source,target\na,X\nc,"Y, Z"\n'),
        ("in.txt", "source\na , b\nc\n", "source\ttarget\na , b\tX\nc\tY, Z\n"),
        ("in.txt", "a ||| b\t0-0\nc ||| d\t\n", "a ||| X\t0-0\nc ||| Y, Z\t\n"),
        ("in.tsv", "a , b\t\nc\t\n", "a , b\tX\nc\tY, Z\n"),
        ("in.txt", "a |||\nc ||| old\n", "a ||| X\nc ||| Y, Z\n"),
        ("in.txt", "IN: a\nIN: c OUT: old\n", "IN: a OUT: X\nIN: c OUT: Y, Z\n"),
        (
            "in.jsonl",
            '{"source": ["a"], "n": 1}\n{"source": "c", "n": 2}\n',
            '{"source": ["a"], "n": 1, "target": "X"}\n{"source": "c", "n": 2, "target": "Y, Z"}\n',
        ),
    ],
)
def test_a_file_comes_back_in_its_own_shape(tmp_path, name, given, written):
    (tmp_path / name).write_bytes(given.encode())
    file = read_inputs(tmp_path / name, ReadOptions(), Tokenizer(), guided=False)
    assert [example.source[0] for example in file.examples] == ["a", "c"]
    assert filled(file, ["X", "Y, Z"]).decode() == written


def test_a_covered_test_file_comes_out_ready_to_submit(tmp_path):
    (tmp_path / "covered").write_text("Haus\t\tN;PL\nab geben\t\tV\n")
    tokenizer = Tokenizer(source_tokens="characters", has_features=True)
    file = read_inputs(
        tmp_path / "covered", ReadOptions(features_column=3), tokenizer, guided=False
    )
    assert file.examples[0].source == ("[N]", "[PL]", *"Haus")
    assert (
        filled(file, ["Häuser", "gab ab"]).decode() == "Haus\tHäuser\tN;PL\nab geben\tgab ab\tV\n"
    )


def test_predict_writes_outputs_and_links_and_names_unknown_tokens(tmp_path, capsys):
    given, out, links = (tmp_path / name for name in ("in.tsv", "out.tsv", "links"))
    given.write_text("a b c\tC B A\nb zz a\t\nc c a\tA A A\n")
    cli.main(["predict", REVERSER, f"--input={given}", f"--out={out}", f"--alignments={links}"])
    assert out.read_text().splitlines()[::2] == ["a b c\tC B A", "c c a\tA C C"]
    assert links.read_text().splitlines()[::2] == ["2-0 1-1 0-2"] * 2
    said = capsys.readouterr().err
    assert "never saw: 1. By line: 2 (zz)" in said and "2 rows with a target, 1 came out" in said
    with pytest.raises(SystemExit, match="a file of their own"):
        cli.main(["predict", REVERSER, f"--input={given}", f"--out={given}"])


def test_the_error_rate_tells_sure_links_from_possible_ones():
    file = read_file(INPUTS / "possible-links.tsv")  # 0-0 1-1 2-2 0p2, and 0-0 1-1 0?1
    own = list(map(pharaoh.own_links, file.examples, (row.guidance for row in file.rows)))
    found = [{(0, 0), (2, 1), (0, 2)}, {(0, 0), (1, 1)}]
    expected = {"alignment_error_rate": 1 - (3 + 4) / (5 + 5), "precision": 4 / 5, "recall": 3 / 5}
    assert pharaoh.agreement(found, own) == pytest.approx(expected)


def test_align_learns_from_the_pairs_alone_and_scores_against_the_file(tmp_path, capsys):
    words = [(a, b) for a in "abcde" for b in "abcde" if a != b]
    links = ["0 1"] * 5 + ["1 0"] * 15  # a quarter of the file's own links are wrong
    lines = (
        f"{a} {b}\t{b.upper()} {a.upper()}\t{n}\n" for (a, b), n in zip(words, links, strict=True)
    )
    (tmp_path / "in.tsv").write_text("".join(lines))
    cli.main(["align", str(tmp_path / "in.tsv"), "--out", str(tmp_path / "links"), "--json"])
    assert (tmp_path / "links").read_text() == "1-0 0-1\n" * 20
    assert json.loads(capsys.readouterr().out)["alignment_error_rate"] == pytest.approx(0.25)


def test_a_model_with_no_stop_token_is_told_the_lengths_of_a_file_of_sources(tmp_path, guided):
    sources = ["000 t1", "011 t2 t3"]
    (tmp_path / "sources.txt").write_text("".join(f"{source}\n" for source in sources))
    files = ["--input", str(tmp_path / "sources.txt"), "--out", str(tmp_path / "out.txt")]
    cli.main(["predict", "lookup-guided", *files])
    outputs = [line.split("\t")[-1] for line in (tmp_path / "out.txt").read_text().splitlines()]
    assert outputs == [" ".join(guided.predict(source).answer) for source in sources]
