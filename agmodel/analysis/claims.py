"""The claims of the paper's §5 and §6, in our words, each judged on the shipped runs.

The verdict comes from the setup that is nearest to the paper's. Other setups give findings.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import pandas as pd

from agmodel.analysis.claim_checks import Check, above, ahead, alike, below, verdict
from agmodel.analysis.claim_measures import ATTENTION, NotMeasured, Runs
from agmodel.runs.catalog import Catalog

HELD_OUT = ("heldout_inputs", "heldout_compositions", "heldout_tables")
INPUTS, COMPOSITIONS, TABLES = HELD_OUT
TESTS = ("standard", "repeat", "short", "long")
NEAR_PERFECT = 0.95
ASTRAY = "Attention accuracy under 75%."
DIFFUSE = (
    "On the few test examples that a run records, the entropy is over 1 bit a step, "
    "which is that of an even split between two positions."
)
SPREAD = "That is the range, both of all the runs and of their closest half."
KINDS = [("full-focus", "pre-rnn")] + [
    (a, p) for a in ("mlp", "dot") for p in ("pre-rnn", "post-rnn")
]


class Setup(NamedTuple):
    """The shipped experiments that stand for the paper's baseline and its guided model."""

    label: str
    baseline: str
    guided: str = ""


OURS, SAME_NETWORK = "On our recipe", "On our recipe, with the guided network as the baseline"
LOOKUP = (
    Setup(OURS, "lookup-baseline-paper", "lookup-guided"),
    Setup(SAME_NETWORK, "lookup-baseline", "lookup-guided"),
)
REWRITING = (
    Setup(OURS, "rewriting-baseline-paper", "rewriting-guided"),
    Setup(SAME_NETWORK, "rewriting-baseline", "rewriting-guided"),
)
LOOKUP_BASELINES = (Setup("In the authors' setting", "lookup-baseline-authors"), *LOOKUP)
OUR_LOOKUP, OUR_REWRITING = LOOKUP[:1], REWRITING[:1]

Shipped = Callable[[str], Runs]  # by an experiment's name, or by "baseline" or "guided"
MakeChecks = Callable[[Shipped], list[Check]]


class Claim(NamedTuple):
    section: str
    statement: str
    rule: str
    setups: Sequence[Setup]
    checks: MakeChecks


class Finding(NamedTuple):
    setup: str
    verdict: str
    checks: list[Check]


CLAIMS: list[Claim] = []


def claim(
    section: str, statement: str, rule: str, setups: Sequence[Setup]
) -> Callable[[MakeChecks], None]:
    return lambda checks: CLAIMS.append(Claim(section, statement, rule, setups, checks))


def judge(catalog: Catalog) -> pd.DataFrame:
    rows = []
    for section, statement, rule, setups, make_checks in CLAIMS:
        nearest, *others = (_finding(catalog, setup, make_checks) for setup in setups)
        rows.append((section, statement, rule, *nearest, others))
    return pd.DataFrame(rows, columns=["section", "claim", "rule", *Finding._fields, "findings"])


def _finding(catalog: Catalog, setup: Setup, make_checks: MakeChecks) -> Finding:
    roles = {"baseline": setup.baseline, "guided": setup.guided}
    try:
        checks = make_checks(lambda name: Runs.shipped(catalog, roles.get(name, name)))
    except NotMeasured:
        checks = []
    return Finding(setup.label, verdict(checks), checks)


def _sized(runs: Shipped, supervision: str, hidden: int) -> Runs:
    where = partial(runs("lookup-grid").where, supervision=supervision, alignment="full-focus")
    return where(f"{hidden} units", hidden=hidden)


def _by_kind(runs: Shipped, supervision: str) -> list[Runs]:
    """The grid's runs by kind of attention, at the largest size that every kind was tried at."""
    grid = runs("lookup-grid").where("", supervision=supervision)
    hidden = max(run.settings.hidden for run in grid.where("", alignment="dot").runs)
    return [
        grid.where(f"{a} {p}".capitalize(), alignment=a, placement=p, hidden=hidden)
        for a, p in KINDS
    ]


@claim(
    "5.1",
    "Baselines stay under 30% on held-out data.",
    "Under 30% over the three sets.",
    LOOKUP_BASELINES,
)
def _(runs: Shipped) -> list[Check]:
    return [below(runs("baseline").score(*HELD_OUT), 0.3)]


@claim("5.1", "Baselines all but master the training rows.", "Over 95%.", LOOKUP_BASELINES)
def _(runs: Shipped) -> list[Check]:
    return [above(runs("baseline").score("train"), NEAR_PERFECT)]


@claim("5.1", "The chosen baseline does poorly on every test set.", "Under 50%.", LOOKUP_BASELINES)
def _(runs: Shipped) -> list[Check]:
    return [below(runs("baseline").score(split), 0.5) for split in HELD_OUT]


@claim(
    "5.1",
    "Guided models are almost perfect on held-out inputs and compositions.",
    "Over 95%.",
    OUR_LOOKUP,
)
def _(runs: Shipped) -> list[Check]:
    return [above(runs("guided").score(split), NEAR_PERFECT) for split in (INPUTS, COMPOSITIONS)]


@claim(
    "5.1",
    "On held-out tables they slip a little.",
    "Lower than on held-out compositions, by under 15 points.",
    OUR_LOOKUP,
)
def _(runs: Shipped) -> list[Check]:
    return [ahead(runs("guided").score(COMPOSITIONS), runs("guided").score(TABLES), at_most=0.15)]


@claim("5.1", "Guided models are far ahead on every test set.", "By over 30 points.", LOOKUP)
def _(runs: Shipped) -> list[Check]:
    return [ahead(runs("guided").score(s), runs("baseline").score(s), 0.3) for s in HELD_OUT]


@claim(
    "5.1",
    "Guided lookup runs vary little.",
    f"A spread under 10 points. {SPREAD}",
    OUR_LOOKUP,
)
def _(runs: Shipped) -> list[Check]:
    return [below(runs("guided").score(split).spread(), 0.1) for split in HELD_OUT]


@claim(
    "5.1",
    "Baselines overfit.",
    "On held-out tables the task loss ends over 0.05 above its lowest.",
    LOOKUP_BASELINES,
)
def _(runs: Shipped) -> list[Check]:
    return [above(runs("baseline").rise_in_loss(TABLES), 0.05)]


@claim(
    "5.1",
    "Guided models do not overfit.",
    "On held-out tables the task loss ends under 0.05 above its lowest.",
    OUR_LOOKUP,
)
def _(runs: Shipped) -> list[Check]:
    return [below(runs("guided").rise_in_loss(TABLES), 0.05)]


@claim(
    "5.1",
    "With guidance, held-out loss goes on falling after training loss has settled.",
    "It falls by over a tenth after training loss is down to a twentieth of its start.",
    OUR_LOOKUP,
)
def _(runs: Shipped) -> list[Check]:
    return [above(runs("guided").later_fall(split), 0.1) for split in HELD_OUT]


@claim("5.1", "On lookup, a GRU does better than an LSTM.", "Ahead, with guidance.", OUR_LOOKUP)
def _(runs: Shipped) -> list[Check]:
    return [ahead(runs("guided").score(*HELD_OUT), runs("lookup-guided-lstm").score(*HELD_OUT))]


@claim(
    "5.1",
    "A larger hidden layer helps baselines a little.",
    "In the grid, 512 units beat 32, by under 20 points.",
    OUR_LOOKUP,
)
def _(runs: Shipped) -> list[Check]:
    large, small = (_sized(runs, "none", hidden).score(*HELD_OUT) for hidden in (512, 32))
    return [ahead(large, small, at_most=0.2)]


@claim(
    "5.1",
    "Guided models need some size to generalise.",
    "In the grid, 512 units beat 32 by over 10 points.",
    OUR_LOOKUP,
)
def _(runs: Shipped) -> list[Check]:
    large, small = (_sized(runs, "guided", hidden).score(TABLES) for hidden in (512, 32))
    return [ahead(large, small, 0.1)]


@claim(
    "5.1",
    "The worst guided model beats the best baseline on held-out tables.",
    "In the grid, the guided model with the lowest mean is ahead of the baseline with the highest.",
    OUR_LOOKUP,
)
def _(runs: Shipped) -> list[Check]:
    guided, baselines = (
        [
            point.score(TABLES)
            for point in runs("lookup-grid").where(label, supervision=s).by_recipe()
        ]
        for label, s in (("Worst guided", "guided"), ("Best baseline", "none"))
    )
    return [ahead(min(guided, key=lambda m: m.mean), max(baselines, key=lambda m: m.mean))]


@claim(
    "5.1",
    "The kind of attention makes no difference to baselines.",
    "In the grid, each other kind is within 10 points of full focus.",
    OUR_LOOKUP,
)
def _(runs: Shipped) -> list[Check]:
    focus, *others = (kind.score(*HELD_OUT) for kind in _by_kind(runs, "none"))
    return [alike(focus, other, 0.1) for other in others]


@claim(
    "5.1",
    "Full focus before the cell is the best attention for guided models.",
    "In the grid, it is ahead of each other kind.",
    OUR_LOOKUP,
)
def _(runs: Shipped) -> list[Check]:
    focus, *others = (kind.score(*HELD_OUT) for kind in _by_kind(runs, "guided"))
    return [ahead(focus, other) for other in others]


@claim("5.2", "No baseline copes with all four test sets.", "Under 90% on one of them.", REWRITING)
def _(runs: Shipped) -> list[Check]:
    return [below(runs("baseline").worst(*TESTS), 0.9)]


@claim(
    "5.2",
    "A baseline as large as the guided model does about as well as the small one.",
    "Within 10 points.",
    OUR_REWRITING,
)
def _(runs: Shipped) -> list[Check]:
    return [
        alike(runs("rewriting-baseline").score(t), runs("baseline").score(t), 0.1) for t in TESTS
    ]


@claim("5.2", "Guided models are ahead on every rewriting test set.", "By any margin.", REWRITING)
def _(runs: Shipped) -> list[Check]:
    return [ahead(runs("guided").score(test), runs("baseline").score(test)) for test in TESTS]


@claim(
    "5.2",
    "Guided rewriting runs vary less.",
    f"The baseline has the wider spread. {SPREAD}",
    REWRITING,
)
def _(runs: Shipped) -> list[Check]:
    baseline, guided = runs("baseline"), runs("guided")
    return [ahead(baseline.score(test).spread(), guided.score(test).spread()) for test in TESTS]


@claim(
    "5.2",
    "Guided models converge sooner.",
    "The baseline reaches 90% on the standard set at a later evaluation.",
    REWRITING,
)
def _(runs: Shipped) -> list[Check]:
    baseline, guided = (runs(n).step_of_reaching(0.9, "standard") for n in ("baseline", "guided"))
    return [ahead(baseline, guided)]


@claim(
    "5.2", "Guidance does not wholly solve rewriting.", "Under 99% on one test set.", OUR_REWRITING
)
def _(runs: Shipped) -> list[Check]:
    return [below(runs("guided").worst(*TESTS), 0.99)]


@claim("6.1", "Guided models look where they should.", "Attention accuracy over 95%.", OUR_LOOKUP)
def _(runs: Shipped) -> list[Check]:
    tasks = ("lookup-guided", COMPOSITIONS), ("rewriting-guided", "standard")
    return [above(runs(name).score(s, measure=ATTENTION), NEAR_PERFECT) for name, s in tasks]


@claim("6.1", "On lookup, baselines do not look where they should.", ASTRAY, LOOKUP_BASELINES)
def _(runs: Shipped) -> list[Check]:
    return [below(runs("baseline").score(COMPOSITIONS, measure=ATTENTION), 0.75)]


@claim("6.1", "On lookup, a baseline's attention is diffuse.", DIFFUSE, LOOKUP_BASELINES)
def _(runs: Shipped) -> list[Check]:
    return [above(runs("baseline").entropy(*HELD_OUT), 1)]


@claim("6.1", "On rewriting, baselines do not look where they should.", ASTRAY, REWRITING)
def _(runs: Shipped) -> list[Check]:
    return [below(runs("baseline").score("standard", measure=ATTENTION), 0.75)]


@claim("6.1", "On rewriting, a baseline's attention is diffuse.", DIFFUSE, REWRITING)
def _(runs: Shipped) -> list[Check]:
    return [above(runs("baseline").entropy(*TESTS), 1)]


@claim(
    "6.2",
    "Sharp attention alone does not do what guidance does.",
    "Guided is ahead of Gumbel over the three held-out sets.",
    OUR_LOOKUP,
)
def _(runs: Shipped) -> list[Check]:
    return [ahead(runs("guided").score(*HELD_OUT), runs("lookup-gumbel").score(*HELD_OUT))]


@claim(
    "6.3",
    "On longer compositions, guided models lose their place and their accuracy.",
    "Attention accuracy and accuracy are both over 30 points lower at 10 tables than at 2.",
    OUR_LOOKUP,
)
def _(runs: Shipped) -> list[Check]:
    guided = runs("guided")
    return [ahead(guided.at_length(2, m), guided.at_length(10, m), 0.3) for m in (ATTENTION, None)]


@claim(
    "6.3",
    "On longer compositions, their attention grows more diffuse.",
    "More entropy on the one longer example that a run records than on its held-out ones.",
    OUR_LOOKUP,
)
def _(runs: Shipped) -> list[Check]:
    return [ahead(runs("guided").entropy("longer"), runs("guided").entropy(*HELD_OUT))]


@claim(
    "6.3",
    "With oracle guidance, both tasks are solved almost every time.",
    "Oracle-trained runs are over 95% on every test set.",
    OUR_LOOKUP,
)
def _(runs: Shipped) -> list[Check]:
    tasks = ("lookup-oracle", HELD_OUT), ("rewriting-oracle", TESTS)
    return [above(runs(name).score(s), NEAR_PERFECT) for name, splits in tasks for s in splits]


@claim(
    "6.3",
    "With oracle guidance, even very long compositions are solved.",
    "Over 90% at 10 and 20 tables.",
    OUR_LOOKUP,
)
def _(runs: Shipped) -> list[Check]:
    names = "lookup-oracle", "guided"
    return [above(runs(name).at_length(n, oracle=True), 0.9) for name in names for n in (10, 20)]
