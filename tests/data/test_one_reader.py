"""A flag is obeyed, then the suffix decides, and only then the content. Bad rows can be skipped."""

import json
import re
import shlex

import pandas as pd
import pytest

from agmodel import cli
from agmodel.config.reading import ReadOptions, for_later_file
from agmodel.data.corpus import read_corpus
from agmodel.data.files import read_file
from agmodel.data.inputs import read_inputs
from agmodel.data.splits import DataFiles
from agmodel.data.tokenizer import Tokenizer
from agmodel.data.uploads import Upload
from agmodel.data.writing import filled
from agmodel.errors import InputError
from tests.conftest import INPUTS

FILES = INPUTS / "scoring"
SKIP = ReadOptions(skip_bad_rows=True)


@pytest.fixture
def write(tmp_path):
    def write(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def pairs(path, **options):
    examples = read_file(path, ReadOptions(**options)).examples
    return [(" ".join(source), " ".join(target)) for source, target, _ in examples]


def refusal(path, **options):
    with pytest.raises(InputError) as error:
        pairs(path, **options)
    return str(error.value)


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("commas-in-a-tsv.tsv", 3, ("the disk is full", "die Platte ist voll")),
        ("json-as-a-source.tsv", 2, ('{"a": 1}', "a = 1")),
    ],
)
@pytest.mark.parametrize("suffix", [".tsv", ".txt", ""])
def test_tabs_separate_columns_whatever_the_cells_hold(write, name, count, first, suffix):
    found = pairs(write(f"rows{suffix}", (FILES / name).read_text(encoding="utf-8")))
    assert (len(found), found[0]) == (count, first)


@pytest.mark.parametrize(
    ("name", "text", "options", "first"),
    [
        ("a.csv", "a, b\n", {}, ("a", "b")),
        ("a.csv", "a ||| b,c\n", {}, ("a ||| b", "c")),
        ("a.csv", "a, b\tc\n", {}, ("a, b", "c")),
        ("a.tsv", "IN: a\tOUT: b\n", {}, ("IN: a", "OUT: b")),
        ("a.tsv", "source,target\na,b\n", {}, ("a", "b")),
        ("a.tsv", "a\tb,c\n", {"input_format": "csv"}, ("a b", "c")),
        ("a.jsonl", "a\tb\n", {"input_format": "tsv"}, ("a", "b")),
        ("a.xml", "a ||| b\n", {"input_format": "fast_align"}, ("a", "b")),
        ("a.txt", "a\tb\ninput\toutput\n", {"source_column": 1, "target_column": 2}, ("a", "b")),
        ("a.csv", "a,'-s\n", {}, ("a", "-s")),
        ("a.csv", "-a,'-s\n", {}, ("-a", "'-s")),
        ("a.csv", "plus,'+'\n", {}, ("plus", "'+'")),
    ],
)
def test_the_flag_then_the_suffix_then_the_content(write, name, text, options, first):
    assert pairs(write(name, text), **options)[0] == first


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tsv", "a,b\n", "no tab between the columns.*--input-format csv"),
        ("a.txt", "f(a,b)\ng(c,d)\n", "reads as one text"),
        ("a.jsonl", "a\tb\n", "not a JSON object.*--input-format"),
        ("a.jsonl", '{"source": "", "target": "b"}\n', r"line 1: the source is missing\.$"),
        ("a.xlsx", "a\tb\n", "formats that are read are"),
        ("a.txt", "# text = Cats\n1\tCats\tcat\n", "CoNLL-U.*formats that are read are"),
        ("a.tsv", "1\ta\tx\n2\tb\ty\n", "--source-column 2 --target-column 3"),
    ],
)
def test_a_file_that_is_not_what_it_must_be(write, name, text, message):
    assert re.search(message, refusal(write(name, text)))


def test_published_files_that_are_refused_with_their_cause():
    assert "a tab stands inside the line" in refusal(FILES / "numbered.src")
    assert "formats that are read are" in refusal(FILES / "tiny.conllu")
    said = refusal(FILES / "unknown-header.csv")
    assert "If line 1 is a header" in said and "--source-column 1" not in said


def test_the_advice_on_features_with_commas_works(capsys):
    path = FILES / "features-with-commas.tsv"
    (advice,) = re.findall(r"--.*(?=\.)", refusal(path))
    assert advice.startswith("--features-column 2 --features-separator ,")
    cli.main(["check", str(path), *shlex.split(advice), "--json"])
    first_row = json.loads(capsys.readouterr().out)["first_row"]
    assert first_row.startswith("source: [pos=V] [tense=PST]") and first_row.endswith("m a l t e")


def test_bad_rows_are_refused_or_skipped_and_named():
    path = FILES / "one-bad-row.tsv"
    assert re.search("line 3: the target is missing.*--skip-bad-rows", refusal(path))
    file = read_file(path, SKIP)
    assert [row.line for row in file.rows] == [1, 2, 5]
    assert "2 of 5, on lines 3 and 4" in file.notes[0]


@pytest.mark.parametrize(
    ("name", "form", "bad"),
    [
        ("a.tsv", "{}\t{}", "b\ty\t0\tmore"),
        ("a.tsv", "{}\t{}", "b\0\ty"),
        ("a.tsv", "{}\t{}", "\ty"),
        ("a.csv", "{},{}", '"b,y'),
        ("a.jsonl", '{{"source": "{}", "target": "{}"}}', '{"source": "b'),
        ("a.txt", "IN: {} OUT: {}", "b y"),
    ],
)
def test_a_skipped_row_is_a_blank_line_in_the_decoded_file(write, name, form, bad):
    path = write(name, "\n".join([form.format("a", "x"), bad, form.format("c", "z"), ""]))
    assert [row.line for row in read_file(path, SKIP).rows] == [1, 3]
    file = read_inputs(path, SKIP, Tokenizer(), guided=False)
    written = filled(file, ["1", "3"]).decode().splitlines()
    assert written == [form.format("a", "1"), "", form.format("c", "3")]


def test_a_skipped_row_of_parquet_keeps_its_place(tmp_path):
    pd.DataFrame({"source": ["a", None, "c"]}).to_parquet(tmp_path / "in")
    file = read_inputs(tmp_path / "in", SKIP, Tokenizer(), guided=False)
    (tmp_path / "out").write_bytes(filled(file, ["1", "3"]))
    assert pd.read_parquet(tmp_path / "out").target.fillna("").tolist() == ["1", "", "3"]


def test_a_sentence_that_reads_like_a_header_is_decoded(write):
    path = write("in.txt", "it has storage, input, output, and power\ninput, output\n")
    assert read_inputs(path, ReadOptions(), Tokenizer(), guided=False).lines == [1, 2]


def test_a_run_does_not_force_its_own_files_format_on_later_ones(write):
    kept = ReadOptions(encoding="cp1254", input_format="csv", skip_bad_rows=True)
    later = for_later_file(kept, overrides=())
    for encoding in "utf-8", "cp1254":
        assert read_file(write("a.tsv", "kız\tx\n", encoding), later).examples[0].source == ("kız",)
    assert not later.skip_bad_rows


def test_parallel_files_as_opennmt_names_them(write, tmp_path):
    assert pairs(FILES / "src-train.txt")[2] == ("C N . Cl", "C Cl")
    for split in "train", "val", "test":
        write(f"src-{split}.txt", f"{split}, a\n")
        write(f"tgt-{split}.txt", "x\n")
    splits = read_corpus(DataFiles.of(tmp_path)).splits
    firsts = {name: rows[0].source[0] for name, rows in splits.items()}
    assert firsts == {"train": "train,", "validation": "val,", "test": "test,"}


@pytest.mark.parametrize(
    ("names", "validation", "tests"),
    [("dev", "dev", []), ("Valid", "Valid", []), ("validation dev", "validation", ["dev"])],
)
def test_dev_and_valid_are_validation(write, tmp_path, names, validation, tests):
    for name in ["train", *names.split()]:
        write(f"{name}.tsv", "a\tx\n")
    paths = DataFiles.of(tmp_path).paths
    assert (paths["validation"].stem, list(paths)[2:]) == (validation, tests)


def test_tests_with_one_stem_are_named_whole():
    files = DataFiles.of(train_file="deu.trn", test_file=["deu.dev", "deu.tst", "hard.tsv"])
    assert list(files.paths) == ["train", "deu.dev", "deu.tst", "hard"]


def test_an_upload_keeps_the_suffix_that_decides_its_format(tmp_path):
    upload = Upload.of(("a.csv", b"a, b\n"), None, [("dev.data", b"c ||| d\n")])
    splits = read_corpus(DataFiles.of(upload.write(tmp_path))).splits
    assert (splits["train"][0].target, splits["test-dev"][0].target) == (("b",), ("d",))
