"""The claims of §5.1, on lookup tables."""

from agmodel.config.settings import SUPERVISIONS, Supervision
from agmodel.paper.checks import Check, Measured, above, ahead, alike, below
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
    Claims,
    Shipped,
)

KINDS = [  # of attention: how it aligns, and where it is placed
    ("full-focus", "pre-rnn"),
    ("mlp", "pre-rnn"),
    ("mlp", "post-rnn"),
    ("dot", "pre-rnn"),
    ("dot", "post-rnn"),
]

claims = Claims()


def _grid_runs_of_size(runs: Shipped, supervision: Supervision, hidden: int) -> Runs:
    """Return the grid's runs with full focus and this hidden size."""
    label = f"{SUPERVISIONS[supervision].capitalize()}, {hidden} units"
    grid = runs("lookup-grid")
    return grid.where(label, supervision=supervision, alignment="full-focus", hidden=hidden)


def _scores_by_kind(runs: Shipped, supervision: Supervision) -> list[Measured]:
    """Return the held-out accuracy of each kind of attention, at the largest size that has all."""
    grid = runs("lookup-grid").where("", supervision=supervision)
    hidden = max(run.settings.hidden for run in grid.where("", alignment="dot").runs)
    kinds = []
    for alignment, placement in KINDS:
        label = f"{alignment} {placement}".capitalize()
        kinds.append(grid.where(label, alignment=alignment, placement=placement, hidden=hidden))
    return [kind.score(*HELD_OUT) for kind in kinds]


def _grid_scores(runs: Shipped, supervision: Supervision, label: str) -> list[Measured]:
    """Return the accuracy on held-out tables of each setting in the grid."""
    grid = runs("lookup-grid").where(label, supervision=supervision)
    return [point.score(TABLES) for point in grid.by_recipe()]


@claims.add(
    "Figure 6",
    "Baselines average no more than 30% on held-out data.",
    "Under 30% over the three sets.",
    LOOKUP_BASELINES,
    main=True,
)
def _baselines_average(runs: Shipped) -> list[Check]:
    return [below(runs("baseline").score(*HELD_OUT), 0.3)]


@claims.add(
    "Figure 5", "Baselines all but master the training rows.", "Over 95%.", LOOKUP_BASELINES
)
def _baselines_fit(runs: Shipped) -> list[Check]:
    return [above(runs("baseline").score("train"), NEAR_PERFECT)]


@claims.add(
    "Figure 6", "The chosen baseline does poorly on every test set.", "Under 50%.", LOOKUP_BASELINES
)
def _baseline_is_poor(runs: Shipped) -> list[Check]:
    return [below(runs("baseline").score(split), 0.5) for split in HELD_OUT]


@claims.add(
    "Figure 6",
    "Guided models are almost perfect on held-out inputs and compositions.",
    "Over 95%.",
    LOOKUP_GUIDED,
)
def _guided_is_near_perfect(runs: Shipped) -> list[Check]:
    return [above(runs("guided").score(split), NEAR_PERFECT) for split in (INPUTS, COMPOSITIONS)]


@claims.add(
    "Figure 6",
    "On held-out tables they slip a little.",
    "Lower than on held-out compositions, by under 15 points.",
    LOOKUP_GUIDED,
)
def _guided_slips(runs: Shipped) -> list[Check]:
    return [ahead(runs("guided").score(COMPOSITIONS), runs("guided").score(TABLES), at_most=0.15)]


@claims.add(
    "Figure 6",
    "On lookup, guided models are far ahead on every test set.",
    "By over 30 points.",
    LOOKUP,
    main=True,
)
def _guided_is_far_ahead(runs: Shipped) -> list[Check]:
    guided = runs("guided")
    baseline = runs("baseline")
    return [ahead(guided.score(split), baseline.score(split), by=0.3) for split in HELD_OUT]


@claims.add(
    "Figure 6",
    "Guided lookup runs vary little.",
    "On average a run lies under 3 points from their mean.",
    LOOKUP_GUIDED,
)
def _guided_varies_little(runs: Shipped) -> list[Check]:
    return [below(runs("guided").score(split).spread(), 0.03) for split in HELD_OUT]


@claims.add(
    "Figure 5",
    "Baselines overfit on held-out data.",
    "On held-out tables the task loss ends over 0.05 above its lowest.",
    LOOKUP_BASELINES,
    main=True,
)
def _baselines_overfit(runs: Shipped) -> list[Check]:
    return [above(runs("baseline").rise_in_loss(TABLES), 0.05)]


@claims.add(
    "Figure 5",
    "Guided models do not overfit.",
    "On held-out tables the task loss ends under 0.05 above its lowest.",
    LOOKUP_GUIDED,
)
def _guided_does_not_overfit(runs: Shipped) -> list[Check]:
    return [below(runs("guided").rise_in_loss(TABLES), 0.05)]


@claims.add(
    "Figure 5",
    "With guidance, held-out loss goes on falling after training loss has settled.",
    "It falls by over a tenth after training loss is down to a twentieth of its start.",
    LOOKUP_GUIDED,
)
def _loss_goes_on_falling(runs: Shipped) -> list[Check]:
    return [above(runs("guided").later_fall(split), 0.1) for split in HELD_OUT]


@claims.add(
    "LSTM", "On lookup, a GRU does better than an LSTM.", "Ahead, with guidance.", LOOKUP_ALONE
)
def _gru_beats_lstm(runs: Shipped) -> list[Check]:
    return [ahead(runs("guided").score(*HELD_OUT), runs("lookup-guided-lstm").score(*HELD_OUT))]


@claims.add(
    "Figure 4",
    "A larger hidden layer helps baselines a little.",
    "In the grid, 256 units beat 32, by under 20 points.",
    GRID,
)
def _size_helps_baselines(runs: Shipped) -> list[Check]:
    large = _grid_runs_of_size(runs, "none", 256).score(*HELD_OUT)
    small = _grid_runs_of_size(runs, "none", 32).score(*HELD_OUT)
    return [ahead(large, small, at_most=0.2)]


@claims.add(
    "Figure 4",
    "Guided models seem to need some size to generalise well.",
    "In the grid, 256 units beat 32 by over 10 points.",
    GRID,
)
def _guided_needs_size(runs: Shipped) -> list[Check]:
    large = _grid_runs_of_size(runs, "guided", 256).score(TABLES)
    small = _grid_runs_of_size(runs, "guided", 32).score(TABLES)
    return [ahead(large, small, by=0.1)]


@claims.add(
    "Figure 4",
    "The worst guided model beats the best baseline on held-out tables.",
    "Of the grid's settings, the guided one with the lowest mean beats the highest baseline.",
    GRID,
)
def _worst_guided_wins(runs: Shipped) -> list[Check]:
    guided = _grid_scores(runs, "guided", "Worst guided setting")
    baselines = _grid_scores(runs, "none", "Best baseline setting")
    worst_guided = min(guided, key=lambda scores: scores.mean)
    best_baseline = max(baselines, key=lambda scores: scores.mean)
    return [ahead(worst_guided, best_baseline)]


@claims.add(
    "Figure 4",
    "The kind of attention makes no difference to baselines.",
    "In the grid, each other kind is within 10 points of full focus.",
    GRID,
)
def _attention_kinds_are_alike(runs: Shipped) -> list[Check]:
    focus, *others = _scores_by_kind(runs, "none")
    return [alike(focus, other, within=0.1) for other in others]


@claims.add(
    "Figure 4",
    "Full focus before the cell is the best attention for guided models.",
    "In the grid, it is ahead of each other kind.",
    GRID,
)
def _full_focus_is_best(runs: Shipped) -> list[Check]:
    focus, *others = _scores_by_kind(runs, "guided")
    return [ahead(focus, other) for other in others]
