"""The claims of §5.2, on symbol rewriting."""

from agmodel.paper.checks import Check, ahead, alike, below
from agmodel.paper.terms import REWRITING, REWRITING_ALONE, TESTS, Shipped, claim, main_claim


@claim(
    "Figure 7", "No baseline copes with all four test sets.", "Under 90% on one of them.", REWRITING
)
def _(runs: Shipped) -> list[Check]:
    return [below(runs("baseline").worst(*TESTS), 0.9)]


@claim(
    "Figure 7",
    "A baseline as large as the guided model does about as well as the small one.",
    "Within 10 points.",
    REWRITING_ALONE,
)
def _(runs: Shipped) -> list[Check]:
    return [
        alike(runs("rewriting-baseline").score(t), runs("baseline").score(t), 0.1) for t in TESTS
    ]


@main_claim(
    "Figure 7",
    "On rewriting, guided models are ahead on every test set.",
    "By any margin.",
    REWRITING,
)
def _(runs: Shipped) -> list[Check]:
    return [ahead(runs("guided").score(test), runs("baseline").score(test)) for test in TESTS]


@claim(
    "Figure 7",
    "Guided rewriting runs vary less.",
    "The baseline's runs lie further from their mean.",
    REWRITING,
)
def _(runs: Shipped) -> list[Check]:
    baseline, guided = runs("baseline"), runs("guided")
    return [ahead(baseline.score(test).spread(), guided.score(test).spread()) for test in TESTS]


@claim(
    "Figure 8",
    "Guided models converge sooner.",
    "The baseline reaches 90% on the standard set at a later evaluation.",
    REWRITING,
)
def _(runs: Shipped) -> list[Check]:
    baseline, guided = (runs(n).step_of_reaching(0.9, "standard") for n in ("baseline", "guided"))
    return [ahead(baseline, guided)]


@claim(
    "Figure 7",
    "Guidance does not wholly solve rewriting.",
    "Under 99% on one test set.",
    REWRITING_ALONE,
)
def _(runs: Shipped) -> list[Check]:
    return [below(runs("guided").worst(*TESTS), 0.99)]
