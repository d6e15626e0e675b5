from dataclasses import replace

import pytest

from agmodel import paper
from agmodel.paper.checks import Check, Measured, above, ahead, alike, below, verdict
from agmodel.paper.measures import ATTENTION, Runs, bits
from agmodel.runs.catalog import Catalog, Group, read_catalog
from tests.conftest import ROOT
from tests.ui.test_pages import charts, visit, words


def measured(*values):
    return Measured("Score", list(values), seeds=len(values))


def scoring(name, *scores, seeds=(1, 2, 3)):
    """An experiment whose runs have these scores on every split."""
    run = read_catalog().shipped("lookup-guided")[0].first

    def changed(score, seed):
        rows = [s.model_copy(update={"length_given_accuracy": score}) for s in run.record.scores]
        changes = {"scores": rows, "settings": run.settings.changed(seed=seed)}
        return replace(run, record=run.record.model_copy(update=changes))

    return Group(name, tuple(map(changed, scores, seeds)), True)


def judged(start, *groups):
    table = paper.judge(Catalog(groups, ()))
    (row,) = table[table.claim.str.startswith(start)].itertuples()
    return row


@pytest.mark.parametrize(
    ("check", "passed"),
    [
        (above(measured(6, 7, 8), 5), True),
        (above(measured(2, 3, 4), 5), False),
        (above(measured(4, 9, 9), 5), None),
        (above(measured(9, 9), 5), None),
        (below(measured(2, 3, 4), 5), True),
        (below(measured(6, 7, 8), 5), False),
        (ahead(measured(5, 6, 7), measured(2, 3, 4)), True),
        (ahead(measured(5, 6, 7), measured(2, 3, 4), by=2), None),
        (ahead(measured(5, 6, 7), measured(2, 3, 4), by=6), False),
        (ahead(measured(5, 6, 7), measured(2, 3, 4), at_most=0.5), False),
        (ahead(measured(5, 6, 7), measured(1)), None),
        (ahead(measured(1, 1, 1), measured(1, 1, 1)), None),
        (alike(measured(1, 2, 3), measured(2, 3, 4), 4), True),
        (alike(measured(1, 2, 3), measured(8, 8, 9), 4), False),
    ],
)
def test_a_check_is_settled_only_if_enough_runs_all_agree(check, passed):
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


def test_our_recipe_gives_findings_and_never_the_verdict_on_the_papers_baseline():
    ours = scoring("lookup-baseline-paper", 0.2, 0.3, 0.4), scoring("lookup-baseline", 1, 1, 1)
    row = judged("Baselines stay", scoring("lookup-baseline-authors", 0.1, 0.1, 0.2), *ours)
    assert row.verdict == "holds"
    assert [finding.verdict for finding in row.findings] == ["not settled", "does not hold"]
    assert judged("Baselines stay", *ours).verdict == "not measured"


def test_the_shipped_runs_measure_every_claim():
    table = paper.judge(read_catalog())
    assert all(table.checks) and all(f.checks for row in table.findings for f in row)


def test_every_shipped_lookup_run_has_a_seed_of_its_own():
    for group in read_catalog().groups:
        if group.name.startswith("lookup") and not group.is_grid:
            assert len({run.settings.seed for run in group.runs}) == len(group.runs), group.name


def test_oracle_on_figures_have_the_oracle_on():
    guided = Runs.shipped(read_catalog(), "lookup-guided")
    assert guided.at_length(10, ATTENTION, oracle=True).low == 1
    assert guided.at_length(10, ATTENTION).high < 1


def test_entropy_is_in_bits_and_forgives_rounding():
    assert [bits(row) for row in ([0, 1], [0.49, 0, 0.49], [0.25] * 4)] == [0, 1, 2]


def test_a_figure_shows_its_range_and_its_seeds():
    assert str(measured(0.5, 1.0)) == "Score: 75% (50% to 100%, 2 seeds)"
    assert str(measured(0.5)) == "Score: 50% (1 seed)"
    assert str(measured(0.1, 0.9, 0.2).spread()) == "Score, spread: 80% (10% to 80%, 3 seeds)"


def test_every_section_of_the_paper_page():
    app = visit("paper")
    assert all(claim.statement in words(app) for claim in paper.CLAIMS)
    for section in app.segmented_control[0].options[1:]:
        app.segmented_control[0].set_value(section).run()
        assert not app.exception and not app.info and charts(app), section
        assert all((ROOT / line.split()[2]).is_file() for line in app.code[0].value.splitlines())
