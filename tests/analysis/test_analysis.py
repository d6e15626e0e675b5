from dataclasses import replace

import pandas as pd
import pytest

from agmodel.analysis import inspection, learning, lengths, samples
from agmodel.analysis.as_python import as_python
from agmodel.analysis.inputs import Typed
from agmodel.analysis.labels import counted
from agmodel.comparison.existing_runs import compare_runs
from agmodel.runs.catalog import ModelRuns, read_catalog
from agmodel.steering import Steering
from agmodel.tasks import TASKS
from agmodel.ui.controls import default_runs
from agmodel.ui.overview import summary
from agmodel.ui.overview.finding import finding


def test_a_token_is_looked_for_before_the_sample_is_drawn(guided):
    rows = samples.at_length(guided, 4, 50, "101")
    assert len(rows) == 50 and all("101" in row.source for row in rows)


def test_changed_steps_start_at_the_edit(two_part):
    example = two_part.example("011 t1 t2")
    steerings = Steering(edits=((2, 3),)), Steering()
    after, before = (inspection.trace_of(two_part, example, s).heatmap() for s in steerings)
    assert [row.step for row in after.with_changes(before).rows if row.changed] == [2]


def test_provenance(guided):
    texts = ["000 t1", "000 t7 t1", "000 t1 t1 t1"]
    assert [inspection.provenance(guided, guided.example(text)) for text in texts] == [
        "Trained on",
        "Not trained on: held-out tables",
        "Never trained on",
    ]


@pytest.mark.parametrize(
    "steering", [Steering("oracle", ((1, 2),)), Steering("uniform", ((0, 1),))]
)
def test_the_python_shown_repeats_the_view(awkward_run, steering):
    names = {}
    typed, model = Typed("**b** 猫"), ModelRuns("odd", (awkward_run,), False)
    exec(as_python({model: steering}, typed), names)
    assert names["trace"] == inspection.trace_of(awkward_run, awkward_run.example(*typed), steering)


def test_first_errors_add_up_to_the_failures(guided):
    errors = lengths.first_errors(guided, [3, 4], oracle=False).groupby("length").share.sum()
    accuracy = lengths.by_length(ModelRuns("g", (guided,), False), (3, 4), False).sequence_accuracy
    assert errors.tolist() == pytest.approx((1 - accuracy).tolist())


def by_length(own, with_oracle=(), lengths=(1, 2), examples=50):
    rows = [
        (n, s, on) for on in (0, 1) for n, s in zip(lengths, (own, with_oracle)[on], strict=False)
    ]
    table = pd.DataFrame(rows, columns=["length", "sequence_accuracy", "oracle"])
    return table.assign(run="A", examples=examples)


@pytest.mark.parametrize(
    ("with_oracle", "said"),
    [
        ([], "A falls from 100% right at 1 table to 10% at 2."),
        ([1, 0.12], "The oracle moves A by under 5 points."),
        ([1, 0.6], "The oracle lifts A from 10% to 60% at 2 tables."),
        ([0.3, 0.1], "The oracle drops A from 100% to 30% at 1 table."),
        ([0.3, 0.6], "at 2 tables, but drops A from 100% to 30% at 1 table."),
        ([1, 0.96], "The oracle keeps A at 96% or more out to 2 tables."),
    ],
)
def test_the_sentence_about_the_oracle_follows_the_numbers(with_oracle, said):
    assert lengths.finding([by_length([1, 0.1], with_oracle)], "tables").endswith(said)


def test_a_length_with_few_inputs_is_left_out():
    table = lengths.with_enough_inputs(by_length([0, 0.8, 0.6], (), [2, 5, 9], [1, 50, 50]))
    said = lengths.finding([table], "letters")
    assert said == "A gets 80% right at 5 letters and 60% right at 9 letters."


@pytest.mark.parametrize(
    ("guided", "seeds", "words"),
    [
        ("guided", 8, "Guidance helps on held-out tables (9"),
        ("guided", 2, "Guidance needs 3 seeds a model to be judged"),
        ("gumbel", 8, "On held-out tables, Baseline gets"),
    ],
)
def test_the_overviews_finding_follows_the_rule_of_compare(guided, seeds, words):
    models = read_catalog().shipped("lookup-baseline", f"lookup-{guided}")
    assert words in finding([replace(g, runs=g.runs[:seeds]) for g in models])


@pytest.mark.parametrize("task", ["lookup-reversed", "lookup-noisy", "scan-jump", "scan-length"])
def test_overview_and_report_give_one_verdict(task):
    models = read_catalog().shipped(f"{task}-baseline", f"{task}-guided")
    row = compare_runs([g.name for g in models])[0].on(models[0].first.headline_split).iloc[1]
    words = {"better": "helps", "worse": "hurts", "not settled": "no clear difference"}
    assert words[row.verdict] in finding(models).split(", and ")[-1]


@pytest.mark.parametrize("task", [name for name, task in TASKS.items() if task.generated])
def test_each_example_on_overview_bears_out_its_words(task):
    models = tuple(read_catalog().shipped(f"{task}-baseline", f"{task}-guided"))
    for highlight in summary.highlights(models):
        _, trace = summary.example(highlight, summary.telling_input(models))
        assert summary.is_typical(highlight, trace), highlight.title


def test_the_overview_says_first_that_guidance_hurts_on_long_rewriting():
    said = finding(read_catalog().shipped("rewriting-baseline", "rewriting-guided"))
    assert said.startswith("Guidance hurts on long rows") and "helps on repeat rows" in said


def test_the_overview_shows_a_word_that_changes_and_no_name_of_a_file():
    names = "inflection-english-bilstm", "inflection-english-bilstm-guided"
    models = tuple(read_catalog().shipped(*names))
    assert " on test rows (" in finding(models)
    for highlight in summary.highlights(models):
        key, trace = summary.example(highlight, summary.telling_input(models))
        assert "".join(trace.answer) != key.input.text and key.split != "train"


@pytest.mark.parametrize(("task", "memorises"), [("lookup", True), ("rewriting", False)])
def test_a_baseline_memorises_only_if_it_fails_on_all_new_rows(task, memorises):
    models = tuple(read_catalog().shipped(f"{task}-baseline", f"{task}-guided"))
    assert ("memorises" in summary.highlights(models)[0].title) == memorises


def test_one_of_a_unit_is_singular():
    assert [counted(count, "source tokens") for count in (1, 2)] == [
        "1 source token",
        "2 source tokens",
    ]


def test_the_overview_credits_guidance_only_within_one_model():
    names = "lookup-baseline", "lookup-transformer-guided", "lookup-transformer"
    models = read_catalog().shipped(*names)
    assert [model.name for model in default_runs(models)] == [names[2], names[1]]
    assert "Guidance" in finding([models[2], models[1]]) and "Guidance" not in finding(models[:2])


def test_a_fall_is_told_down_to_its_foot():
    table = by_length([1, 0.88, 0.05, 0], lengths=(2, 3, 4, 6))
    assert lengths.finding([table], "tables") == "A falls from 100% right at 2 tables to 5% at 4."


def test_a_baseline_that_the_oracle_brings_down_is_explained():
    harmed, helped = (by_length([1, 0.1], steered) for steered in ([0, 0], [1, 0.5]))
    assert "harm a baseline" in lengths.harmed_baselines([harmed.assign(supervision="none")])
    others = [helped.assign(supervision="none"), harmed.assign(supervision="guided")]
    assert not lengths.harmed_baselines(others)


def test_curves_name_an_early_checkpoint_as_why_other_pages_differ():
    note = learning.sample_note(read_catalog().shipped("rewriting-baseline"), ["repeat"])
    assert note.endswith("validation chose, which for Baseline is about 600.")


@pytest.mark.parametrize(("last", "ending"), [(0.8, "at 2. B gets 80% at 2."), (0.3, "10% at 2.")])
def test_another_model_is_named_only_if_it_lasts_where_the_first_fails(last, ending):
    other = by_length([1, last]).assign(run="B")
    assert lengths.finding([by_length([1, 0.1]), other], "tables").endswith(ending)


def test_the_overview_of_requests_shows_a_skipped_condition_and_the_model_that_reads_it():
    names = "requests-baseline", "requests-guided", "requests-coverage"
    models = tuple(read_catalog().shipped(*names))
    assert "Coverage gets" in finding(models)
    shared = summary.telling_input(models[:2])
    baseline, _, coverage = (summary.example(h, shared)[1] for h in summary.highlights(models))
    assert baseline.input == coverage.input
    assert baseline.text == "status unseen & sender ana"
    assert "attachments" in [baseline.input[position] for position in baseline.unread]
    assert coverage.correct and not coverage.unread
