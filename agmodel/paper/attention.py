"""The claims of §6, on where models look, on sparse attention and on the oracle."""

from dataclasses import replace

from agmodel.paper.checks import Check, Measured, above, ahead, below
from agmodel.paper.measures import ATTENTION
from agmodel.paper.terms import (
    BOTH_ORACLES,
    BOTH_TASKS,
    COMPOSITIONS,
    HELD_OUT,
    LOOKUP_ALONE,
    LOOKUP_BASELINES,
    NEAR_PERFECT,
    ORACLE_REWRITING,
    PAPERS_REWRITING,
    REWRITING,
    TESTS,
    Claims,
    Shipped,
)

ASTRAY = "Attention accuracy under 75%."
DIFFUSE = (
    "On the few test examples that a run records, the entropy is over 1 bit a step, "
    "which is that of an even split between two positions."
)

claims = Claims()


def _on_rewriting(measured: Measured) -> Measured:
    """Name the task beside the split, for a claim that covers both tasks."""
    return replace(measured, where=f"{measured.where} of rewriting")


@claims.add(
    "Attention plots",
    "Guided models almost always look where they should.",
    "Attention accuracy over 95%.",
    BOTH_TASKS,
    main=True,
)
def _guided_looks_right(runs: Shipped) -> list[Check]:
    lookup = runs("lookup-guided").score(COMPOSITIONS, measure=ATTENTION)
    rewriting = runs(PAPERS_REWRITING.guided).score("standard", measure=ATTENTION)
    return [above(lookup, NEAR_PERFECT), above(_on_rewriting(rewriting), NEAR_PERFECT)]


@claims.add(
    "Attention plots", "On lookup, baselines do not aim their attention.", ASTRAY, LOOKUP_BASELINES
)
def _lookup_baselines_stray(runs: Shipped) -> list[Check]:
    return [below(runs("baseline").score(COMPOSITIONS, measure=ATTENTION), 0.75)]


@claims.add(
    "Attention plots", "On lookup, a baseline's attention is diffuse.", DIFFUSE, LOOKUP_BASELINES
)
def _lookup_baselines_are_diffuse(runs: Shipped) -> list[Check]:
    return [above(runs("baseline").entropy(*HELD_OUT), 1)]


@claims.add(
    "Attention on rewriting",
    "On rewriting, baselines do not aim their attention.",
    ASTRAY,
    REWRITING,
)
def _rewriting_baselines_stray(runs: Shipped) -> list[Check]:
    return [below(runs("baseline").score("standard", measure=ATTENTION), 0.75)]


@claims.add(
    "Attention on rewriting", "On rewriting, a baseline's attention is diffuse.", DIFFUSE, REWRITING
)
def _rewriting_baselines_are_diffuse(runs: Shipped) -> list[Check]:
    return [above(runs("baseline").entropy(*TESTS), 1)]


@claims.add(
    "Sparse attention",
    "Sharp attention alone does not bring the same gains.",
    "Guided is ahead of Gumbel over the three held-out sets.",
    LOOKUP_ALONE,
    main=True,
)
def _sharpness_is_not_enough(runs: Shipped) -> list[Check]:
    return [ahead(runs("guided").score(*HELD_OUT), runs("lookup-gumbel").score(*HELD_OUT))]


@claims.add(
    "Longer inputs",
    "On longer compositions, guided models soon fail.",
    "Attention accuracy and accuracy are both over 30 points lower at 10 tables than at 2.",
    LOOKUP_ALONE,
    main=True,
)
def _guided_fails_on_longer_inputs(runs: Shipped) -> list[Check]:
    guided = runs("guided")
    attention = ahead(guided.at_length(2, ATTENTION), guided.at_length(10, ATTENTION), by=0.3)
    accuracy = ahead(guided.at_length(2), guided.at_length(10), by=0.3)
    return [attention, accuracy]


@claims.add(
    "Longer inputs",
    "On longer compositions, their attention grows more diffuse.",
    "More entropy on the one longer example that a run records than on its held-out ones.",
    LOOKUP_ALONE,
)
def _attention_grows_diffuse(runs: Shipped) -> list[Check]:
    return [ahead(runs("guided").entropy("longer"), runs("guided").entropy(*HELD_OUT))]


@claims.add(
    "Oracle guidance",
    "Trained with the oracle, models nearly always solve both tasks.",
    "Oracle-trained runs are over 95% on every test set.",
    BOTH_ORACLES,
    main=True,
)
def _oracle_solves_both(runs: Shipped) -> list[Check]:
    lookup = [runs("lookup-oracle").score(split) for split in HELD_OUT]
    rewriting = [_on_rewriting(runs(ORACLE_REWRITING).score(split)) for split in TESTS]
    return [above(scores, NEAR_PERFECT) for scores in lookup + rewriting]


@claims.add(
    "Oracle on longer inputs",
    "Trained with the oracle, they do about as well on very long compositions.",
    "Oracle-trained runs are over 90% at 10 and 20 tables.",
    LOOKUP_ALONE,
    main=True,
)
def _oracle_solves_longer_inputs(runs: Shipped) -> list[Check]:
    return [above(runs("lookup-oracle").at_length(n), 0.9) for n in (10, 20)]
