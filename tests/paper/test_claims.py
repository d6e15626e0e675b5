import json
from dataclasses import replace

import pytest

from agmodel import paper
from agmodel.comparison.existing_runs import compare_runs
from agmodel.paper import evidence
from agmodel.paper.checks import Check, Measured, above, ahead, alike, below, deciding, verdict
from agmodel.paper.measures import ATTENTION, Runs, bits
from agmodel.runs.catalog import Catalog, ModelRuns, read_catalog
from tests.ui.test_pages import charts, visit, words


def measured(*values):
    return Measured("Guided", "loss", "on test rows", list(values), len(values), is_share=False)


def scoring(name, *scores, seeds=(1, 2, 3)):
    """An experiment whose runs have these scores on every split, and no results by row."""
    run = read_catalog().shipped("lookup-baseline-authors")[0].first

    def changed(score, seed):
        accuracies = dict.fromkeys(["sequence_accuracy", "length_given_accuracy"], score)
        rows = [s.model_copy(update=accuracies) for s in run.record.scores]
        changes = {"scores": rows, "settings": run.settings.changed(seed=seed)}
        return replace(run, path=run.path / "empty", record=run.record.model_copy(update=changes))

    return ModelRuns(name, tuple(map(changed, scores, seeds)), True)


def judged(start, *models, setup=0):
    (claim,) = (claim for claim in paper.CLAIMS if claim.statement.startswith(start))
    return paper.judge(Catalog(models, ()), claim, claim.setups[setup] if setup else None)


@pytest.mark.parametrize(
    ("check", "passed"),
    [
        # Three runs that lie 1 apart give ±2.48, and two such sets a difference of ±2.27.
        (above(measured(7, 8, 9), 5), True),
        (above(measured(6, 7, 8), 5), None),
        (above(measured(1, 2, 3), 5), False),
        (above(measured(9, 9), 5), None),
        (below(measured(1, 2, 3), 5), True),
        (below(measured(7, 8, 9), 5), False),
        (ahead(measured(5, 6, 7), measured(2, 3, 4)), True),
        (ahead(measured(5, 6, 7), measured(2, 3, 4), by=2), None),
        (ahead(measured(5, 6, 7), measured(2, 3, 4), by=6), False),
        (ahead(measured(5, 6, 7), measured(2, 3, 4), at_most=0.5), False),
        (ahead(measured(5, 6, 7), measured(1)), None),
        (ahead(measured(1, 1, 1), measured(1, 1, 1)), False),
        (alike(measured(1, 2, 3), measured(2, 3, 4), 4), True),
        (alike(measured(1, 2, 3), measured(8, 9, 10), 4), False),
    ],
)
def test_a_check_is_settled_only_by_an_interval_over_enough_runs(check, passed):
    assert check.passed is passed


@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        ([True, True], "holds"),
        ([False, False], "does not hold"),
        ([True, False, None], "holds in part"),
        ([True, None], "not settled"),
        ([False, None], "does not hold"),
        ([], "not measured"),
    ],
)
def test_checks_make_a_verdict(outcomes, expected):
    assert verdict([Check(outcome, []) for outcome in outcomes]) == expected


@pytest.mark.parametrize(
    ("scores", "seeds", "expected"),
    [
        ((0.1, 0.2, 0.3), (1, 2, 3), "holds"),
        ((0.8, 0.9, 1.0), (1, 2, 3), "does not hold"),
        ((0.1, 0.2, 0.6), (1, 2, 3), "not settled"),
        ((0.1, 0.2, 0.3), (1, 2, 1), "not settled"),
    ],
)
def test_verdicts_follow_the_runs(scores, seeds, expected):
    guided = scoring("lookup-guided", 0.5, 0.6, 0.7)
    gumbel = scoring("lookup-gumbel", *scores, seeds=seeds)
    assert judged("Sharp attention", guided, gumbel).verdict == expected


def test_other_setups_give_findings_and_never_the_verdict():
    other = scoring("lookup-baseline", 0.9, 0.95, 1)
    papers, start = scoring("lookup-baseline-paper", 0.1, 0.1, 0.15), "Baselines average"
    assert judged(start, papers, other).verdict == "holds"
    assert judged(start, papers, other, setup=1).verdict == "does not hold"
    assert judged(start, other).verdict == "not measured"


def test_the_shipped_runs_measure_every_claim():
    catalog = read_catalog()
    assert all(paper.judge(catalog, c, setup).checks for c in paper.CLAIMS for setup in c.setups)


def test_a_gap_is_judged_by_the_interval_that_report_gives():
    names = "lookup-baseline", "lookup-guided"
    plain, guided = (Runs.shipped(read_catalog(), n).score("heldout_tables") for n in names)
    row = compare_runs(names)[0].on("heldout_tables").iloc[1]
    expected = row.difference, row.difference_low, row.difference_high
    assert ahead(guided, plain).interval == pytest.approx(expected)


def test_every_shipped_lookup_run_has_a_seed_of_its_own():
    for model in read_catalog().models:
        if model.name.startswith("lookup") and not model.is_grid:
            assert len({run.settings.seed for run in model.runs}) == len(model.runs), model.name


def test_oracle_on_figures_have_the_oracle_on():
    guided = Runs.shipped(read_catalog(), "lookup-guided")
    assert guided.at_length(10, ATTENTION, oracle=True).mean == 1
    assert max(guided.at_length(10, ATTENTION).values) < 1


def test_entropy_is_in_bits_and_forgives_rounding():
    assert [bits(row) for row in ([0, 1], [0.49, 0, 0.49], [0.25] * 4)] == [0, 1, 2]


def test_an_end_of_an_interval_is_never_rounded_onto_its_bound():
    check = above(replace(measured(0.07, 0.08, 0.094), decimals=2), 0.05)
    assert "0.051 to 0.111, and the claim needs it over 0.050" in evidence.reasoning(check)


def test_spread_is_each_runs_distance_from_the_mean():
    assert measured(0.4, 0.6).spread().values == pytest.approx([0.1 * 2**0.5] * 2)


def test_every_chart_and_sentence_is_its_verdicts_evidence():
    catalog = read_catalog()
    for claim in paper.CLAIMS:
        checks = paper.judge(catalog, claim).checks
        for check, (_, rows) in zip(checks, evidence.table(checks).groupby("check"), strict=True):
            assert list(rows.value) == [value for side in check.measured for value in side.values]
            row = rows.iloc[0]
            assert (row.least < row.low and row.high < row.most) == bool(check.passed)
            assert all(side.label in evidence.figures(check) for side in check.measured)
        assert bool(deciding(checks).passed) == (verdict(checks) == "holds")


def test_every_section_of_the_paper_page():
    app = visit("paper")
    assert charts(app) and "main claims" in words(app)
    app.selectbox[0].set_value("All claims").run()
    assert all(claim.statement in words(app) for claim in paper.CLAIMS)
    assert {claim.figure for claim in paper.CLAIMS} <= set(app.selectbox[0].options)
    for section in app.selectbox[0].options[2:]:
        app.selectbox[0].set_value(section).run()
        assert not app.exception and not app.info and charts(app), section


def test_a_claim_opens_a_chart_of_only_the_runs_that_it_was_judged_on():
    app = visit("paper", section="All claims")
    app.button(f"chart-{len(paper.CLAIMS)}").click().run()
    traces = json.loads(app.get("plotly_chart")[0].proto.spec)["data"]
    assert {trace["name"] for trace in traces if "name" in trace} == {"Oracle-trained, oracle on"}
    assert "at 10 tables for Oracle-trained, oracle on" in words(app)
