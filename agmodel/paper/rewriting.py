"""The claims of §5.2, on symbol rewriting."""

from agmodel.paper.checks import Check, ahead, alike, below
from agmodel.paper.terms import (
    REWRITING,
    REWRITING_GUIDED,
    SAME_NETWORK_REWRITING,
    SHORT_REWRITING,
    TESTS,
    Claims,
    Shipped,
)
from agmodel.tasks.rewriting import Rewriting

claims = Claims()


@claims.add(
    "Figure 7", "No baseline copes with all four test sets.", "Under 90% on one of them.", REWRITING
)
def _no_baseline_copes(runs: Shipped) -> list[Check]:
    return [below(runs("baseline").worst(*TESTS), 0.9)]


@claims.add(
    "Figure 7",
    "A baseline as large as the guided model does about as well as the small one.",
    "Within 10 points.",
    (SHORT_REWRITING,),
)
def _size_does_not_matter(runs: Shipped) -> list[Check]:
    large = runs(SAME_NETWORK_REWRITING.baseline)
    small = runs("baseline")
    return [alike(large.score(test), small.score(test), within=0.1) for test in TESTS]


@claims.add(
    "Figure 7",
    "On rewriting, guided models are ahead on every test set.",
    "By any margin.",
    REWRITING,
    main=True,
    cause=Rewriting.cause,
)
def _guided_is_ahead(runs: Shipped) -> list[Check]:
    return [ahead(runs("guided").score(test), runs("baseline").score(test)) for test in TESTS]


@claims.add(
    "Figure 7",
    "Guided rewriting runs vary less.",
    "The baseline's runs lie further from their mean.",
    REWRITING,
)
def _guided_varies_less(runs: Shipped) -> list[Check]:
    baseline = runs("baseline")
    guided = runs("guided")
    return [ahead(baseline.score(test).spread(), guided.score(test).spread()) for test in TESTS]


@claims.add(
    "Figure 8",
    "Guided models converge sooner.",
    "The baseline reaches 90% on the standard set at a later evaluation.",
    REWRITING,
)
def _guided_converges_sooner(runs: Shipped) -> list[Check]:
    baseline = runs("baseline").step_of_reaching(0.9, "standard")
    guided = runs("guided").step_of_reaching(0.9, "standard")
    return [ahead(baseline, guided)]


@claims.add(
    "Figure 7",
    "Guidance does not wholly solve rewriting.",
    "Under 99% on one test set.",
    REWRITING_GUIDED,
)
def _guidance_is_not_enough(runs: Shipped) -> list[Check]:
    return [below(runs("guided").worst(*TESTS), 0.99)]
