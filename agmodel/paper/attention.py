"""The claims of §6, on where models look, on sparse attention and on the oracle."""

from agmodel.paper.checks import Check, above, ahead, below
from agmodel.paper.measures import ACCURACY, ATTENTION
from agmodel.paper.terms import (
    COMPOSITIONS,
    HELD_OUT,
    LOOKUP_ALONE,
    LOOKUP_BASELINES,
    NEAR_PERFECT,
    REWRITING,
    TESTS,
    Shipped,
    claim,
)

ASTRAY = "Attention accuracy under 75%."
DIFFUSE = (
    "On the few test examples that a run records, the entropy is over 1 bit a step, "
    "which is that of an even split between two positions."
)


@claim("6.1", "Guided models look where they should.", "Attention accuracy over 95%.", LOOKUP_ALONE)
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
    LOOKUP_ALONE,
)
def _(runs: Shipped) -> list[Check]:
    return [ahead(runs("guided").score(*HELD_OUT), runs("lookup-gumbel").score(*HELD_OUT))]


@claim(
    "6.3",
    "On longer compositions, guided models lose their place and their accuracy.",
    "Attention accuracy and accuracy are both over 30 points lower at 10 tables than at 2.",
    LOOKUP_ALONE,
)
def _(runs: Shipped) -> list[Check]:
    guided = runs("guided")
    return [
        ahead(guided.at_length(2, m), guided.at_length(10, m), 0.3) for m in (ATTENTION, ACCURACY)
    ]


@claim(
    "6.3",
    "On longer compositions, their attention grows more diffuse.",
    "More entropy on the one longer example that a run records than on its held-out ones.",
    LOOKUP_ALONE,
)
def _(runs: Shipped) -> list[Check]:
    return [ahead(runs("guided").entropy("longer"), runs("guided").entropy(*HELD_OUT))]


@claim(
    "6.3",
    "With oracle guidance, both tasks are solved almost every time.",
    "Oracle-trained runs are over 95% on every test set.",
    LOOKUP_ALONE,
)
def _(runs: Shipped) -> list[Check]:
    tasks = ("lookup-oracle", HELD_OUT), ("rewriting-oracle", TESTS)
    return [above(runs(name).score(s), NEAR_PERFECT) for name, splits in tasks for s in splits]


@claim(
    "6.3",
    "With oracle guidance, even very long compositions are solved.",
    "Over 90% at 10 and 20 tables.",
    LOOKUP_ALONE,
)
def _(runs: Shipped) -> list[Check]:
    names = "lookup-oracle", "guided"
    return [above(runs(name).at_length(n, oracle=True), 0.9) for name in names for n in (10, 20)]
