"""Files as their publishers write them, through the commands."""

import itertools
import json
import re
import unicodedata

import pandas as pd
import pytest

from agmodel import cli
from agmodel.data.spelling import Spelling
from tests.conftest import INPUTS, train_tiny

FILES = INPUTS / "published"
TRANSDUCER = {"hidden": 32, "embedding": 16, "steps": 100, "evaluations": 1, "learning_rate": 0.01}
TRANSDUCER |= {"made_up_rows": 0, "average_weights": False, "probe_up_to": 0}
NESTED = ["--source-column", "translation.de", "--target-column", "translation.en"]


@pytest.fixture
def run(capsysbinary):
    def run(*arguments):
        cli.main([str(argument) for argument in arguments])
        out, run.said = capsysbinary.readouterr()
        return out.decode(errors="surrogateescape")

    return run


@pytest.fixture
def check(run):
    return lambda *arguments: json.loads(run("check", *arguments, "--json"))


@pytest.fixture
def write(tmp_path):
    def write(text, name="in.tsv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def learned(folder, file, preset="custom-transducer", **changes):
    files = {"train_file": file, "validation_file": file, "guidance": "diagonal"}
    return train_tiny(folder / "run", preset, **files | TRANSDUCER | changes)


@pytest.fixture(scope="module")
def verbs(tmp_path_factory):
    reading = {"features_column": 3, "tokens": "characters"}
    return learned(tmp_path_factory.mktemp("verbs"), FILES / "verbs.tsv", **reading).path


@pytest.fixture(scope="module")
def speller(tmp_path_factory):
    """Writes a word's letters as words, as a pronouncing dictionary does, copying unseen ones."""
    file = tmp_path_factory.mktemp("speller") / "words.tsv"
    words = ["".join(w) for n in (2, 3, 4) for w in itertools.permutations("aprioı", n)][::3]
    file.write_text("".join(f"{word}\t{' '.join(word)}\n" for word in words), encoding="utf-8")
    return learned(file.parent, file, source_tokens="characters")


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("verbs-covered-two-columns.tsv", "walk\twalked\tV;PST\ncook\tcooks\tV;3;SG\n"),
        ("verbs-blank-line.tsv", "walk\twalked\tV;PST\n\ncook\tcooks\tV;3;SG\n"),
        (
            "verbs-header.tsv",
            "source\tfeatures\ttarget\nwalk\tV;PST\twalked\ncook\tV;3;SG\tcooks\n",
        ),
    ],
)
def test_a_file_is_decoded_line_for_line(run, verbs, tmp_path, name, written):
    links = tmp_path / "links"
    assert run("predict", verbs, "--input", FILES / name, "--alignments", links) == written
    decoded = ["V;" in line for line in written.splitlines()]
    assert [bool(line) for line in links.read_text().splitlines()] == decoded


def test_a_first_word_like_a_header_is_decoded(run, verbs, speller, write):
    written = run("predict", verbs, "--input", FILES / "lemma-like-a-header.tsv")
    assert re.fullmatch(r"input\t\w+\tV;PST\nwalk\twalked\tV;PST\n", written)
    written = run("predict", speller.path, "--input", write("input\t\npar\t\n"))
    assert re.fullmatch(r"input\t.+\npar\tp a r\n", written)
    written = run("predict", speller.path, "--input", write("input\npar\n"), "--source-column", 1)
    assert re.fullmatch(r"input\t.+ .+\npar\tp a r\n", written)


def test_a_header_wins_over_a_stored_column_number(run, verbs, write):
    file = write("features\tsource\ttarget\nV;PST\twalk\twalked\n")
    assert json.loads(run("evaluate", verbs, file, "--json"))[0]["sequence_accuracy"] == 1
    with pytest.raises(SystemExit, match="the target is missing"):
        run("evaluate", verbs, FILES / "verbs-header.tsv")


def test_columns_that_were_swapped_against_a_header_stay_swapped(tmp_path, write):
    file = write("source\ttarget\na\tX\n")
    trained = learned(tmp_path, file, source_column=2, target_column=1, steps=1)
    assert trained.split("validation")[0].source == ("X",)
    assert trained.evaluate(file).unknown_tokens[0] == 0


def test_features_in_another_column_are_not_written_over(run, verbs):
    file = FILES / "features-second.tsv"
    for command in ("evaluate", verbs, file), ("predict", verbs, "--input", file):
        with pytest.raises(SystemExit, match="--features-column"):
            run(*command)
    assert run(*command, "--features-column", 2) == file.read_text()
    (scores,) = json.loads(run("evaluate", verbs, file, "--features-column", 2, "--json"))
    assert scores["sequence_accuracy"] == 1 and "any_answer_accuracy" not in scores


def test_align_leaves_a_blank_line_for_a_gap(run):
    lines = run("align", FILES / "pairs-with-gaps.txt").splitlines()
    assert [len(line.split()) for line in lines] == [2, 0, 0, 2]
    assert b"The first is line 3" in run.said


def test_decomposed_targets_come_out_byte_for_byte(run, tmp_path):
    file = FILES / "decomposed-targets.tsv"
    trained = learned(tmp_path, file, tokens="characters")
    assert run("predict", trained.path, "--input", file).encode() == file.read_bytes()


def test_targets_in_no_normal_form_keep_their_spelling():
    shadda_first = "\u0651\u064e"
    targets = [f"\u0628{shadda_first}", "e\u0301 \u00fc", "\u0958"]
    spelling = Spelling.of(targets)
    for target in [*targets, f"\u062a{shadda_first}"]:
        assert spelling(unicodedata.normalize("NFC", target)) == target


@pytest.mark.parametrize(
    ("name", "advice", "first_row"),
    [
        ("features-second.tsv", "--features-column 2 --tokens characters", "[V] [PST] w a l k "),
        ("category-in-third-column.tsv", "--source-column 1 --target-column 2", "a cat ran "),
        ("counts-in-third-column.tsv", "--source-column 1 --target-column 2", "घर "),
    ],
)
def test_the_advice_on_a_third_column_works(check, name, advice, first_row):
    with pytest.raises(SystemExit) as refusal:
        check(FILES / name)
    assert re.findall(r"--.*(?=\.)", str(refusal.value)) == [advice]
    summary = check(FILES / name, *advice.split())
    assert summary["guided"] == 0 and summary["first_row"].startswith(f"source: {first_row}")


def test_links_pasted_beside_their_pairs(check, write):
    summary = check(FILES / "pairs-beside-links.tsv")
    assert (summary["examples"], summary["guided"]) == (2, 2)
    assert check(write("a ||| b\tyes\n"))["source_vocabulary"] == ["a", "b", "|||"]


def test_any_of_a_sources_targets_is_right(run, check, tmp_path):
    file = FILES / "two-right-answers.tsv"
    assert "repeat with other targets: 2" in check(file)["notes"][0]
    trained = learned(tmp_path, file)
    with pytest.warns(UserWarning, match="repeat with other targets"):
        (scores,) = json.loads(run("evaluate", trained.path, file, "--json"))
    assert (scores["sequence_accuracy"], scores["any_answer_accuracy"]) == (0.6, 1)


def test_parallel_files(check, tmp_path):
    summary = check(FILES / "train.src")
    assert summary["examples"] == 3 and "," in summary["source_vocabulary"]
    for suffix in "src", "tgt":
        (tmp_path / f"train.{suffix}").write_bytes((FILES / f"train.{suffix}").read_bytes())
    (tmp_path / "train.align").write_text("1-0 2-1\n\n1-0\n")
    assert check(tmp_path / "train.src")["guided"] == 2
    trained = train_tiny(tmp_path / "run", "custom-guided", data=tmp_path, steps=1)
    assert trained.split("train")[0] == (("copy", "A", "B"), ("A", "B"), ((1,), (2,), (3,)))


def test_nested_json_and_parquet(check, tmp_path):
    summary = check(FILES / "nested.jsonl", *NESTED)
    assert (summary["examples"], summary["first_row"]) == (
        2,
        "source: rote Tür  |  target: red door",
    )
    pd.read_json(FILES / "nested.jsonl", lines=True).to_parquet(tmp_path / "nested.parquet")
    assert check(tmp_path / "nested.parquet", *NESTED) == summary
    (tmp_path / "cut.parquet").write_bytes((tmp_path / "nested.parquet").read_bytes()[:-20])
    with pytest.raises(SystemExit, match="cannot be read as Parquet"):
        check(tmp_path / "cut.parquet")


def test_outputs_go_into_nested_json_and_parquet(run, speller, write, tmp_path):
    file = write('{"id": 7, "translation": {"de": "par"}}\n')
    wanted = {"id": 7, "translation": {"de": "par", "en": "p a r"}}
    assert json.loads(run("predict", speller.path, "--input", file, *NESTED)) == wanted
    pd.read_json(file, lines=True).to_parquet(file)
    run("predict", speller.path, "--input", file, *NESTED, "--out", tmp_path / "out")
    assert pd.read_parquet(tmp_path / "out").to_dict("records") == [wanted]


def test_a_file_without_columns_says_so(check):
    with pytest.raises(SystemExit, match="line 2: there is no tab or comma between the columns"):
        check(FILES / "lexicon.dict")


def test_a_copied_space_is_no_word(run, speller, write):
    file = write("a pri\ta p r i\n")
    assert speller.predict("a pri").output == list("a pri")
    assert speller.evaluate(file).sequence_accuracy[0] == 1
    links = file.with_name("links")
    assert (
        run("predict", speller.path, "--input", file, "--alignments", links) == "a pri\ta p r i\n"
    )
    assert b"1 came out right" in run.said and links.read_text() == "0-0 2-1 3-2 4-3\n"


def test_another_code_page(check, write):
    file = write("göz\tgözler\nkız\tkızlar\n", encoding="cp1254")
    assert re.search(r"Windows-1252: göz, kýz\..*--encoding", check(file)["notes"][0])
    assert check(file, "--encoding", "windows-1254")["source_vocabulary"] == ["göz", "kız"]
    assert check(write("é\tx\n"), "--encoding", "cp1254")["source_vocabulary"] == ["Ã©"]
    file = write("猫\tねこ\n", encoding="shift_jis")
    assert check(file, "--encoding", "shift-jis")["source_vocabulary"] == ["猫"]
    with pytest.raises(SystemExit, match="not an encoding"):
        check(file, "--encoding", "turkish")


@pytest.mark.parametrize("encoding", ["cp1254", "utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_written_in_the_encoding_that_it_came_in(run, speller, write, encoding):
    file = write("arı\n", encoding=encoding)
    flags = ["--encoding", encoding] if encoding == "cp1254" else []
    written = run("predict", speller.path, "--input", file, *flags)
    assert written.encode(errors="surrogateescape") == "arı\ta r ı\n".encode(encoding)


def test_a_spreadsheet_gets_no_formula(run, speller, write):
    file = write("source,id,note\n=ar,-5,@a\n", "in.csv")
    written = run("predict", speller.path, "--input", file)
    assert written == "source,id,note,target\n'=ar,-5,'@a,'= a r\n"
    assert run("predict", speller.path, "--input", write("=ar\n")) == "=ar\t= a r\n"
