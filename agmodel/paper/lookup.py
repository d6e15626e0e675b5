"""The claims of §5.1, on lookup tables."""

from functools import partial

from agmodel.paper.checks import Check, above, ahead, alike, below
from agmodel.paper.measures import Runs
from agmodel.paper.terms import (
    COMPOSITIONS,
    GRID,
    HELD_OUT,
    INPUTS,
    LOOKUP,
    LOOKUP_ALONE,
    LOOKUP_BASELINES,
    LOOKUP_GUIDED,
    NEAR_PERFECT,
    TABLES,
    Shipped,
    claim,
    main_claim,
)

KINDS = [("full-focus", "pre-rnn")] + [
    (a, p) for a in ("mlp", "dot") for p in ("pre-rnn", "post-rnn")
]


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


@main_claim(
    "Figure 6",
    "Baselines average no more than 30% on held-out data.",
    "Under 30% over the three sets.",
    LOOKUP_BASELINES,
)
def _(runs: Shipped) -> list[Check]:
    return [below(runs("baseline").score(*HELD_OUT), 0.3)]


@claim("Figure 5", "Baselines all but master the training rows.", "Over 95%.", LOOKUP_BASELINES)
def _(runs: Shipped) -> list[Check]:
    return [above(runs("baseline").score("train"), NEAR_PERFECT)]


@claim(
    "Figure 6", "The chosen baseline does poorly on every test set.", "Under 50%.", LOOKUP_BASELINES
)
def _(runs: Shipped) -> list[Check]:
    return [below(runs("baseline").score(split), 0.5) for split in HELD_OUT]


@claim(
    "Figure 6",
    "Guided models are almost perfect on held-out inputs and compositions.",
    "Over 95%.",
    LOOKUP_GUIDED,
)
def _(runs: Shipped) -> list[Check]:
    return [above(runs("guided").score(split), NEAR_PERFECT) for split in (INPUTS, COMPOSITIONS)]


@claim(
    "Figure 6",
    "On held-out tables they slip a little.",
    "Lower than on held-out compositions, by under 15 points.",
    LOOKUP_GUIDED,
)
def _(runs: Shipped) -> list[Check]:
    return [ahead(runs("guided").score(COMPOSITIONS), runs("guided").score(TABLES), at_most=0.15)]


@main_claim(
    "Figure 6",
    "On lookup, guided models are far ahead on every test set.",
    "By over 30 points.",
    LOOKUP,
)
def _(runs: Shipped) -> list[Check]:
    return [ahead(runs("guided").score(s), runs("baseline").score(s), 0.3) for s in HELD_OUT]


@claim(
    "Figure 6",
    "Guided lookup runs vary little.",
    "On average a run lies under 3 points from their mean.",
    LOOKUP_GUIDED,
)
def _(runs: Shipped) -> list[Check]:
    return [below(runs("guided").score(split).spread(), 0.03) for split in HELD_OUT]


@main_claim(
    "Figure 5",
    "Baselines overfit on held-out data.",
    "On held-out tables the task loss ends over 0.05 above its lowest.",
    LOOKUP_BASELINES,
)
def _(runs: Shipped) -> list[Check]:
    return [above(runs("baseline").rise_in_loss(TABLES), 0.05)]


@claim(
    "Figure 5",
    "Guided models do not overfit.",
    "On held-out tables the task loss ends under 0.05 above its lowest.",
    LOOKUP_GUIDED,
)
def _(runs: Shipped) -> list[Check]:
    return [below(runs("guided").rise_in_loss(TABLES), 0.05)]


@claim(
    "Figure 5",
    "With guidance, held-out loss goes on falling after training loss has settled.",
    "It falls by over a tenth after training loss is down to a twentieth of its start.",
    LOOKUP_GUIDED,
)
def _(runs: Shipped) -> list[Check]:
    return [above(runs("guided").later_fall(split), 0.1) for split in HELD_OUT]


@claim("LSTM", "On lookup, a GRU does better than an LSTM.", "Ahead, with guidance.", LOOKUP_ALONE)
def _(runs: Shipped) -> list[Check]:
    return [ahead(runs("guided").score(*HELD_OUT), runs("lookup-guided-lstm").score(*HELD_OUT))]


@claim(
    "Figure 4",
    "A larger hidden layer helps baselines a little.",
    "In the grid, 256 units beat 32, by under 20 points.",
    GRID,
)
def _(runs: Shipped) -> list[Check]:
    large, small = (_sized(runs, "none", hidden).score(*HELD_OUT) for hidden in (256, 32))
    return [ahead(large, small, at_most=0.2)]


@claim(
    "Figure 4",
    "Guided models seem to need some size to generalise well.",
    "In the grid, 256 units beat 32 by over 10 points.",
    GRID,
)
def _(runs: Shipped) -> list[Check]:
    large, small = (_sized(runs, "guided", hidden).score(TABLES) for hidden in (256, 32))
    return [ahead(large, small, 0.1)]


@claim(
    "Figure 4",
    "The worst guided model beats the best baseline on held-out tables.",
    "In the grid, the guided model with the lowest mean is ahead of the baseline with the highest.",
    GRID,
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
    "Figure 4",
    "The kind of attention makes no difference to baselines.",
    "In the grid, each other kind is within 10 points of full focus.",
    GRID,
)
def _(runs: Shipped) -> list[Check]:
    focus, *others = (kind.score(*HELD_OUT) for kind in _by_kind(runs, "none"))
    return [alike(focus, other, 0.1) for other in others]


@claim(
    "Figure 4",
    "Full focus before the cell is the best attention for guided models.",
    "In the grid, it is ahead of each other kind.",
    GRID,
)
def _(runs: Shipped) -> list[Check]:
    focus, *others = (kind.score(*HELD_OUT) for kind in _by_kind(runs, "guided"))
    return [ahead(focus, other) for other in others]
