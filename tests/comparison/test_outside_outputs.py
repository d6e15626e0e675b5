"""Files of another system's outputs get their true score, or a refusal that names the cause."""

import pytest

from agmodel.comparison import results
from agmodel.comparison.scoring import on_files
from agmodel.errors import InputError
from tests.conftest import INPUTS

FILES = INPUTS / "scoring"
NOUNS = {"tokens": "characters", "features_column": 3}
SOUNDS = {"source_tokens": "characters"}
PAIRS = [line.split("\t") for line in (FILES / "pairs.tsv").read_text().splitlines()]
WRONG = ["LEFT WALK", "RUN", "WALK", "JUMP"]  # but for the first


def scored(test, outputs, **given):
    (model,) = on_files([], [FILES / test], [("x", FILES / outputs)], given).models
    ((one,),) = model.on_files.values()
    return one


def accuracy(test, outputs, **given):
    return scored(test, outputs, **given).rows[0].correct.mean()


@pytest.fixture
def dump(tmp_path):
    def dump(form, header="", name="out.txt"):
        """Write a line for each pair, from its source, answer, mostly wrong output and number."""
        rows = enumerate(zip(PAIRS, WRONG, strict=True))
        lines = [form.format(s=s, a=a, o=output, n=n) for n, ((s, a), output) in rows]
        (tmp_path / name).write_text("\n".join([header, *lines] if header else lines) + "\n")
        return tmp_path / name

    return dump


@pytest.mark.parametrize(
    ("test", "outputs", "given", "right"),
    [
        ("pairs.tsv", "pairs-dump.tsv", {}, 0.25),
        ("pairs.tsv", "pairs-dump.tsv", {"prediction_column": "target"}, 1),
        ("pairs.tsv", "pairs-only.jsonl", {}, 0.25),
        ("suffixes.csv", "suffixes-decoded.csv", {}, 1),
        ("sounds.tsv", "sounds-with-scores.txt", SOUNDS, 1),
        ("empty-answer.tsv", "empty-answer-outputs.txt", {}, 0.75),
        ("variants.tsv", "variants-outputs.txt", SOUNDS, 0.625),
    ],
)
def test_published_kinds_get_their_true_score(test, outputs, given, right):
    assert accuracy(test, outputs, **given) == right


@pytest.mark.parametrize(
    ("test", "outputs", "given", "message"),
    [
        ("nouns.tsv", "nouns-spaced.txt", NOUNS, "spaces between letters.*100% would be right"),
        ("nouns.tsv", "nouns-by-length.txt", NOUNS, "the answers in another order"),
        ("references-only.txt", "references-only.txt", {}, "A test needs its sources"),
    ],
)
def test_published_kinds_that_are_refused(test, outputs, given, message):
    with pytest.raises(InputError, match=message):
        accuracy(test, outputs, **given)


def test_any_of_a_sources_answers_counts():
    assert results.any_answer_accuracy(scored("variants.tsv", "variants-outputs.txt")) == 1
    without_variants = results.any_answer_accuracy(scored("pairs.tsv", "pairs-only.jsonl"))
    assert without_variants != without_variants  # NaN


@pytest.mark.parametrize(
    ("form", "header", "name", "given"),
    [
        ("{s}\t{a}\t{o}", "", "out.txt", {"prediction_column": "3"}),
        ("{s},{a},{o}", "", "out.txt", {"prediction_column": "3"}),
        ("{a};{o}", "gold;mine", "out.txt", {"prediction_column": "mine"}),
        ("{o}\t{a}", "Hypothesis\treference", "out.txt", {}),
        ("{n},{o}", ",predicted", "out.csv", {}),
        ("{o}", "prediction", "out.csv", {}),
        ("{o}", "prediction", "out.txt", {}),
        ("{n}\t{o}\t-0.{n}", "", "out.txt", {}),
        ('{{"id": {n}, "input": "translate: {s}", "text": "{o}"}}', "", "out", {}),
        ("{o}", "", "out.jsonl", {"input_format": "lines"}),
    ],
)
def test_the_outputs_column_is_found(dump, form, header, name, given):
    assert accuracy("pairs.tsv", dump(form, header, name), **given) == 0.25


@pytest.mark.parametrize(
    ("form", "header"),
    [
        ("{s}\t{a}\t{o}", ""),
        ("{s},{a},{o}", ""),
        ("{s}\t{a}\t{o}", "source\ttarget\tmine"),
        ("{s}\t{a}\t", ""),
        ("{s}\t{a}\t{s}", ""),
        ("{s}\t{a}\t7", ""),
        ("{a}\t{s}", ""),
        ("{s}\t{a}", "source\treference"),
        ("{o}\t{a}", "prediction\thypothesis"),
    ],
)
def test_a_column_that_might_be_the_outputs_is_never_passed_over(dump, form, header):
    with pytest.raises(InputError, match="--prediction-column"):
        accuracy("pairs.tsv", dump(form, header))


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ("-0.{n}5 {a}", "score before"),
        ("{n}: {a}", "number before"),
        ("{a} (0.9{n})", "score after"),
        ("▁{a}", "marks between subwords"),
        ("<pad> {a}</s>", "special tokens"),
        ('"{a}"', "quotes"),
    ],
)
def test_a_plainly_better_reading_is_named(dump, form, cause):
    with pytest.raises(InputError, match=f"{cause}.*100% would be right, and not 0%"):
        accuracy("pairs.tsv", dump(form))


@pytest.mark.parametrize("form", ["{s}", "{a} {a}", "{a} X", "X {a}", "LOOK LOOK", "", "0.{n}"])
def test_a_bad_system_gets_its_zero(dump, form):
    assert accuracy("pairs.tsv", dump(form)) == 0


def test_spacing_is_no_misreading_where_it_is_the_task(tmp_path):
    (tmp_path / "test.tsv").write_text("thecat\tthe cat\nadog\ta dog\nmyhat\tmy hat\n")
    (tmp_path / "out").write_text("thec at\nad og\nmyhat\n")
    assert accuracy(tmp_path / "test.tsv", tmp_path / "out") == 0


def test_outputs_that_are_json_are_read_whole(tmp_path):
    (tmp_path / "test.tsv").write_text('one\t{"a": 1}\ntwo\t{"a": 2}\n')
    (tmp_path / "out").write_text('{"a": 1}\n{"a": 2\n')
    assert accuracy(tmp_path / "test.tsv", tmp_path / "out") == 0.5


@pytest.mark.parametrize("outputs", ["und\nsei\n\n\nx\n", "und\nsei\nq\nq\nx\n", "und\nsei\nx\n"])
def test_outputs_may_have_a_line_for_a_skipped_row_or_not(tmp_path, outputs):
    (tmp_path / "out").write_text(outputs)
    assert accuracy("one-bad-row.tsv", tmp_path / "out", skip_bad_rows=True) == 2 / 3


def test_outputs_are_split_and_cased_as_the_test_is(tmp_path):
    (tmp_path / "test.tsv").write_text('a\tFind "Ana", now\n')
    (tmp_path / "out").write_text('find " ANA " , now\n')
    assert accuracy(tmp_path / "test.tsv", tmp_path / "out", tokens="text", lowercase=True) == 1


def test_the_first_output_is_shown_beside_its_answer(dump):
    notes = scored("pairs.tsv", dump("{s}\t{o} X")).notes
    assert "is read as “LEFT WALK X”, where the answer is “LEFT WALK”" in notes[0]
    assert "read from column 2" in notes[1]


def test_a_dump_that_is_its_own_test_file_does_not_score_its_answers(dump):
    path = dump("{s}\t{a}\t{o}")
    with pytest.raises(InputError, match="--prediction-column"):
        accuracy(path, path, source_column=1, target_column=2)
