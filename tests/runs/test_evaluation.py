import json

import pytest

import agmodel
from agmodel import cli
from agmodel.config import Settings
from agmodel.data.corpus import Corpus
from agmodel.data.example import Example
from agmodel.data.tokenizer import Tokenizer
from agmodel.errors import InputError, nearest
from agmodel.tasks.base import Task
from tests.conftest import train_tiny, write_data


@pytest.mark.parametrize(
    ("typed", "known", "meant"),
    [
        ("c", "A B C D E F G H I J", "C"),
        ("T7", "t1 t2 t3 t4 t5 t6 t7 t8 000", "t7"),
        ("twise", "after and around jump left look right thrice turn twice walk", "twice"),
        ("[PAST]", "[ACC] [DAT] [PL] [PRS] [PST] [SG] [V.PTCP]", "[PST]"),
        ("É", "a b c d e f", "e"),
    ],
)
def test_the_nearest_token_comes_first(typed, known, meant):
    assert nearest(typed, known.split())[0] == meant


def test_a_typed_token_gets_its_nearest(guided):
    with pytest.raises(InputError, match=r"Nearest: t7\."):
        guided.predict("011 T7")


def test_scores_by_group_with_the_token_error_rate(guided, tmp_path, capsys):
    right = guided.predict("011 t1 t2").answer
    rows = [(right, "x;p"), ([right[0], "no", "no"], "y;p"), (right, "y;q"), (right, "")]
    text = "".join(f"011 t1 t2\t{' '.join(target)}\t{label}\n" for target, label in rows)
    (file := tmp_path / "test.tsv").write_text(text)

    def scores(column, *names):
        with pytest.warns(UserWarning, match="repeat with other targets"):
            cli.main(["evaluate", "lookup-guided", str(file), "--group-column", column, "--json"])
        return [[entry[name] for name in names] for entry in json.loads(capsys.readouterr().out)]

    assert scores("3.1", "group", "examples", "sequence_accuracy", "any_answer_accuracy") == [
        [None, 4, 0.75, 1],
        ["x", 1, 1, 1],
        ["y", 2, 0.5, 1],
    ]
    assert dict(scores("3", "group", "token_error_rate")) == pytest.approx(
        {None: 2 / 12, "x;p": 0, "y;p": 2 / 3, "y;q": 0}
    )
    with pytest.raises(InputError, match="no groups in column 4"):
        guided.evaluate(file, group_column=4)
    with pytest.raises(InputError, match="Groups are read from a file"):
        guided.evaluate(group_column=3)


def test_a_run_keeps_the_groups_of_its_files_and_takes_later_files_without_any(tmp_path):
    rows = "a b\tB A\tnear\nb a\tA B\tfar\n"
    data = write_data(tmp_path / "data", train=rows, validation="a a\tA A\n", test=rows)
    run = train_tiny(tmp_path / "run", "custom-baseline", data=data, group_column=3, steps=1)
    assert agmodel.load(run.path).evaluate().group.dropna().tolist() == ["far", "near"]
    assert len(run.evaluate(data / "validation.tsv")) == 1
    (inputs := tmp_path / "inputs.tsv").write_text("a b\n")
    cli.main(["predict", str(run.path), "--input", str(inputs), "--out", str(tmp_path / "out")])
    assert (tmp_path / "out").read_text().startswith("a b\t")


def test_a_space_at_an_end_counts_no_more_in_an_output_than_in_a_file():
    letters = Tokenizer(target_tokens="characters")
    task, row = Task(Settings(), Corpus({}, letters)), Example(("x",), tuple("a b"))
    assert letters.join(" a b ") == "a b" and task.answer(row, list("a b ")) == list("a b ")
    assert task.answer(row, list("a  b")) == list("a b")
    assert letters.links_as_read(("x",), " a b", ((0,), (1,), (2,), (3,))) == ((1,), (2,), (3,))


def test_groups_in_the_sources_column_never_shift_the_others(guided, tmp_path):
    row = f"011 t1\t{' '.join(guided.predict('011 t1').answer)}\t0 1\n"
    (plain := tmp_path / "plain.tsv").write_text(row)
    (headed := tmp_path / "headed.tsv").write_text(f"source\ttarget\tguidance\n{row}")
    with pytest.raises(InputError, match=r"also be the source\. .* --source-column"):
        guided.evaluate(plain, group_column=1)
    with pytest.warns(UserWarning, match="not used: 3"):
        shared = guided.evaluate(plain, group_column=1, source_column=1)
    for scores in shared, guided.evaluate(headed, group_column="source"):
        assert scores.group[1] == "011 t1" and scores.sequence_accuracy.tolist() == [1, 1]


def test_arguments_of_the_wrong_kind_get_a_message(guided):
    for call, message in (
        (lambda: guided.predict("011 t1", features=["N"]), "must be text"),
        (lambda: guided.predict(["011 t1", 7]), "index 1: .* must be text"),
        (lambda: guided.predict("t1 " * 1001), "A sequence has over 1,000 tokens"),
        (lambda: guided.evaluate(["a", "b"]), "is not the name of a file"),
        (lambda: guided.evaluate("a", group_column=3.1), 'as text, such as "3.1"'),
        (lambda: agmodel.align([], seed="x"), "seed must be a whole number"),
    ):
        with pytest.raises(InputError, match=message):
            call()


def test_the_oracles_scores_are_marked_and_so_are_links_made_from_the_answers(tmp_path, capsys):
    rows = "a b\tb a\nb a\ta b\n"
    data = write_data(tmp_path / "data", train=rows, validation=rows, test="a a\ta a\t1 0\n")
    run = train_tiny(tmp_path / "run", "custom-guided", data=data, guidance="diagonal", steps=1)
    assert "marks" not in run.evaluate()
    both = ["given links", "inferred links"]
    assert run.evaluate(oracle=True).marks.tolist() == [both, both, ["given links"]]
    assert run.evaluate(data / "test.tsv", oracle=True).marks.tolist() == [["given links"]]
    cli.main(["evaluate", str(run.path), "--oracle"])
    printed = capsys.readouterr().out
    assert "Given links on train, validation, test. Too high" in printed
    assert "on train, validation. Those links were made from the answers" in printed
    cli.main(["predict", str(run.path), "a b", "--oracle"])
    assert "made from the answer" in capsys.readouterr().out
