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
    main_claim,
)

ASTRAY = "Attention accuracy under 75%."
DIFFUSE = (
    "On the few test examples that a run records, the entropy is over 1 bit a step, "
    "which is that of an even split between two positions."
)


@main_claim(
    "Attention plots",
    "Guided models almost always look where they should.",
    "Attention accuracy over 95%.",
    LOOKUP_ALONE,
)
def _(runs: Shipped) -> list[Check]:
    tasks = ("lookup-guided", COMPOSITIONS), ("rewriting-guided", "standard")
    return [above(runs(name).score(s, measure=ATTENTION), NEAR_PERFECT) for name, s in tasks]


@claim(
    "Attention plots", "On lookup, baselines do not aim their attention.", ASTRAY, LOOKUP_BASELINES
)
def _(runs: Shipped) -> list[Check]:
    return [below(runs("baseline").score(COMPOSITIONS, measure=ATTENTION), 0.75)]


@claim(
    "Attention plots", "On lookup, a baseline's attention is diffuse.", DIFFUSE, LOOKUP_BASELINES
)
def _(runs: Shipped) -> list[Check]:
    return [above(runs("baseline").entropy(*HELD_OUT), 1)]


@claim(
    "Attention on rewriting",
    "On rewriting, baselines do not aim their attention.",
    ASTRAY,
    REWRITING,
)
def _(runs: Shipped) -> list[Check]:
    return [below(runs("baseline").score("standard", measure=ATTENTION), 0.75)]


@claim(
    "Attention on rewriting", "On rewriting, a baseline's attention is diffuse.", DIFFUSE, REWRITING
)
def _(runs: Shipped) -> list[Check]:
    return [above(runs("baseline").entropy(*TESTS), 1)]


@main_claim(
    "Sparse attention",
    "Sharp attention alone does not bring the same gains.",
    "Guided is ahead of Gumbel over the three held-out sets.",
    LOOKUP_ALONE,
)
def _(runs: Shipped) -> list[Check]:
    return [ahead(runs("guided").score(*HELD_OUT), runs("lookup-gumbel").score(*HELD_OUT))]


@main_claim(
    "Longer inputs",
    "On longer compositions, guided models soon fail.",
    "Attention accuracy and accuracy are both over 30 points lower at 10 tables than at 2.",
    LOOKUP_ALONE,
)
def _(runs: Shipped) -> list[Check]:
    guided = runs("guided")
    return [
        ahead(guided.at_length(2, m), guided.at_length(10, m), 0.3) for m in (ATTENTION, ACCURACY)
    ]


@claim(
    "Longer inputs",
    "On longer compositions, their attention grows more diffuse.",
    "More entropy on the one longer example that a run records than on its held-out ones.",
    LOOKUP_ALONE,
)
def _(runs: Shipped) -> list[Check]:
    return [ahead(runs("guided").entropy("longer"), runs("guided").entropy(*HELD_OUT))]


@main_claim(
    "Oracle guidance",
    "Trained with the oracle, models nearly always solve both tasks.",
    "Oracle-trained runs are over 95% on every test set.",
    LOOKUP_ALONE,
)
def _(runs: Shipped) -> list[Check]:
    tasks = ("lookup-oracle", HELD_OUT), ("rewriting-oracle", TESTS)
    return [above(runs(name).score(s), NEAR_PERFECT) for name, splits in tasks for s in splits]


@main_claim(
    "Oracle on longer inputs",
    "Trained with the oracle, they do about as well on very long compositions.",
    "Oracle-trained runs are over 90% at 10 and 20 tables.",
    LOOKUP_ALONE,
)
def _(runs: Shipped) -> list[Check]:
    return [above(runs("lookup-oracle").at_length(n), 0.9) for n in (10, 20)]
