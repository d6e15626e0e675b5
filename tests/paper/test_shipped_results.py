"""The shipped runs tell the story that the README tells."""

from statistics import median_high, median_low

import pytest

from agmodel.comparison.existing_runs import compare_runs
from agmodel.paper.measures import Runs
from agmodel.runs.catalog import read_catalog
from tests.ui.test_pages import visit, widget, words

SWAPPED = "Guided + state swap (our addition)"
HELD_OUT = "heldout_inputs", "heldout_compositions", "heldout_tables", "new_compositions"


def shipped(name):
    return Runs.shipped(read_catalog(), name)


def test_guidance_makes_a_network_compose_and_the_oracle_mends_longer_inputs():
    baseline, guided = shipped("lookup-baseline"), shipped("lookup-guided")
    assert min(baseline.score("train").values) > 0.95
    assert guided.score("heldout_tables").mean >= 0.95
    assert guided.score("heldout_tables").mean - baseline.score("heldout_tables").mean >= 0.5
    assert guided.at_length(4, oracle=True).mean - guided.at_length(4).mean >= 0.4


def test_state_swapping_follows_the_oracle_at_any_length_in_every_seed():
    lookup, rewriting = shipped("lookup-guided-swap"), shipped("rewriting-guided-swap")
    assert all(run.has_weights for run in [*lookup.runs, *rewriting.runs]) and len(lookup.runs) == 8
    assert all(min(lookup.score(split).values) >= 0.99 for split in HELD_OUT)
    assert min(lookup.at_length(100, oracle=True).values) >= 0.95
    assert min(rewriting.at_length(30, oracle=True).values) >= 0.95


@pytest.mark.parametrize("name", ["lookup-baseline", "lookup-guided"])
def test_the_seed_with_weights_has_the_median_score(name):
    runs = shipped(name)
    scores = runs.score(*HELD_OUT).values
    assert runs.runs[0].has_weights and median_low(scores) <= scores[0] <= median_high(scores)


def test_report_pools_every_seed():
    row = compare_runs(["lookup-baseline", "lookup-guided"])[0].on("heldout_tables").iloc[1]
    plain, guided = (shipped(f"lookup-{n}").score("heldout_tables") for n in ("baseline", "guided"))
    assert len(row.runs) == len(guided.values) >= 8
    assert row.difference == pytest.approx(guided.mean - plain.mean)


def test_longer_compositions_shows_the_rescue_in_one_click():
    app = visit("longer_compositions")
    said = words(widget(app.toggle, "Oracle").set_value(True).run())
    assert "The oracle lifts Guided from" in said
    assert f"keeps {SWAPPED} at 100% out to 100 tables" in said
