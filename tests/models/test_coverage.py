import random

import pytest
import torch

from agmodel.config import preset
from agmodel.config.recipes import default_models
from agmodel.data.example import Example
from agmodel.data.tokenizer import Tokenizer
from agmodel.links import without_gaps
from agmodel.models.attention import next_linked_steps
from agmodel.training.augmentation import WordDropout
from tests.conftest import train_tiny, train_until_the_disk_is_full, write_data

FIELDS = ["area", "colour", "maker", "owner", "shape"]  # a query lists them in this order
NAMES = ["ada", "bo", "cy", "di", "ed", "flo", "gus", "hal", "ida", "jo"]
RECIPE = {"hidden": 48, "embedding": 24, "steps": 250, "learning_rate": 0.01, "evaluations": 1}


def rows(count, clause_counts, seed):
    """Requests whose conditions come in any order, and queries in which AND and IS have no link."""
    rng = random.Random(seed)
    lines = []
    for _ in range(count):
        source, clauses = ["find"], {}
        for field in rng.sample(FIELDS, rng.choice(clause_counts)):
            name = rng.sample(NAMES, rng.randint(1, 2))
            start = len(source) + 1
            source += ["with", field, *name]
            copied = [str(start + 1 + place) for place in range(len(name))]
            clauses[field] = (
                ["AND", field.upper(), "IS", *name],
                ["-1", str(start), "-1", *copied],
            )
        target = [token for field in sorted(clauses) for token in clauses[field][0]]
        links = [link for field in sorted(clauses) for link in clauses[field][1]]
        lines.append("\t".join(map(" ".join, (source, target, links))) + "\n")
    return "".join(lines)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    splits = {"train": rows(400, [1, 2], 0), "validation": rows(30, [1, 2], 1)}
    return write_data(tmp_path_factory.mktemp("shop") / "data", **splits, test=rows(50, [5], 2))


@pytest.fixture(scope="module")
def run(data):
    return train_tiny(data.parent / "run", "custom-coverage", data=data, **RECIPE)


def accuracy(run, **options):
    return run.evaluate(**options).set_index("name").sequence_accuracy["test"]


@pytest.mark.parametrize("beam", [1, 3])
def test_trained_on_two_conditions_it_writes_five_in_the_order_of_the_query(run, beam):
    assert accuracy(run, beam=beam) >= 0.9


def test_without_coverage_it_cannot(data, tmp_path):
    control = train_tiny(tmp_path / "run", "custom-coverage", data=data, coverage=False, **RECIPE)
    assert accuracy(control) < 0.3


def test_names_that_training_never_saw_are_copied(run):
    trace = run.predict("find with shape quux with area zed zoo with maker wren")
    assert trace.text == "AND AREA IS zed zoo AND MAKER IS wren AND SHAPE IS quux"


def test_the_oracle_steers_the_steps_that_have_no_link_too(run):
    assert accuracy(run, oracle=True) == 1


def test_after_an_edit_it_goes_back_for_what_it_has_not_read(run):
    trace = run.predict("find with area ada with shape bo", attend={0: 5})
    assert trace.text == "AND SHAPE IS bo AND AREA IS ada"


@pytest.mark.parametrize("memory", ["short", "full"])
def test_a_resumed_run_gets_the_same_weights(data, tmp_path, memory):
    options = {"preset": "custom-coverage", "data": data, "output_memory": memory}
    whole = train_tiny(tmp_path / "whole", **options)
    assert not train_until_the_disk_is_full(20, tmp_path / "broken", **options)
    resumed = train_tiny(tmp_path / "broken", resume=True, **options)
    weights = [(each.path / "model.safetensors").read_bytes() for each in (whole, resumed)]
    assert weights[0] == weights[1]


def test_a_repeated_row_does_not_lengthen_an_epoch(tmp_path):
    data = write_data(tmp_path / "data", train="a\tA\t0\n" * 50 + "b\tB\t0\n", validation="a\tA\n")
    run = train_tiny(tmp_path / "run", "custom-coverage", data=data, epochs=3, batch_size=2)
    assert run.record.total_steps == 3


def test_a_step_without_a_link_looks_where_the_next_linked_one_does():
    assert without_gaps(((), (2,), (), (), (0, 1), ())) == ((2,), (2,), *[(0, 1)] * 3, ())
    guidance = torch.tensor([[0.0, 1, 0, 0, 1, 0]]).unsqueeze(-1)
    assert next_linked_steps(guidance).tolist() == [[1, 1, 4, 4, 4, 5]]


def test_word_dropout_masks_a_rare_name_on_both_sides_and_more_than_a_common_word():
    named = [
        Example(("to", name), ("TO", name), ((0,), (1,), (2,))) for name in map(str, range(500))
    ]
    masked = WordDropout(named, 0.05, True, Tokenizer()).augment(named, random.Random(0))
    assert all(row.target == ("TO", row.source[1]) for row in masked)
    assert sum(row.source[0] != "to" for row in masked) == pytest.approx(25, abs=12)
    assert sum(not row.source[1].isdigit() for row in masked) == pytest.approx(250, abs=35)


def test_word_dropout_spares_features_and_the_target_of_a_model_that_cannot_copy():
    rows = [Example(("[N]", "a"), ("a",), ((1,), (2,)))] * 50
    dropout = WordDropout(rows, 0.5, False, Tokenizer(has_features=True))
    masked = dropout.augment(rows, random.Random(0))
    assert {(row.source[0], row.target) for row in masked} == {("[N]", ("a",))}
    assert len({row.source[1] for row in masked}) == 2


@pytest.mark.parametrize(
    ("reading", "included"),
    [({}, True), ({"tokens": "text"}, True), ({"source_tokens": "characters"}, False)],
)
def test_a_default_comparison_includes_it_on_words(reading, included):
    options = preset("custom-bilstm").changed(**reading)
    assert ("custom-coverage" in default_models(options)) == included
