"""The claims of the paper's §5 and §6, in our words, each judged on the shipped runs.

A claim is a list of checks. It holds if all pass, holds in part if some do, and else does not hold.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pandas as pd

from agmodel.analysis.claim_checks import (
    Check,
    Measured,
    NotMeasured,
    Runs,
    ahead,
    at_least,
    below,
    steadier,
)
from agmodel.analysis.labels import split_label
from agmodel.runs.catalog import Catalog
from agmodel.runs.run import Run

HELD_OUT = ("heldout_inputs", "heldout_compositions", "heldout_tables")
TABLES = "heldout_tables"
TESTS = ("standard", "repeat", "short", "long")
ATTENTION = "attention_accuracy"
KINDS = [("full-focus", "pre-rnn")] + [
    (a, p) for a in ("mlp", "dot") for p in ("pre-rnn", "post-rnn")
]

Shipped = Callable[[str], Runs]


class Claim(NamedTuple):
    section: str
    statement: str
    rule: str
    checks: Callable[[Shipped], list[Check]]


CLAIMS: list[Claim] = []


def claim(
    section: str, statement: str, rule: str
) -> Callable[[Callable[[Shipped], list[Check]]], None]:
    return lambda checks: CLAIMS.append(Claim(section, statement, rule, checks))


def judge(catalog: Catalog) -> pd.DataFrame:
    rows = []
    for section, statement, rule, make_checks in CLAIMS:
        try:
            checks = make_checks(partial(Runs.shipped, catalog))
        except NotMeasured:
            checks = []
        rows.append((section, statement, rule, verdict(checks), checks))
    return pd.DataFrame(rows, columns=["section", "claim", "rule", "verdict", "checks"])


def verdict(checks: list[Check]) -> str:
    passed = [check.passed for check in checks]
    if not passed:
        return "not measured"
    return "holds" if all(passed) else "holds in part" if any(passed) else "does not hold"


def _grid(runs: Shipped, condition: str) -> Runs:
    return runs("lookup-grid").where(f"Grid's {condition} models", condition=condition)


def _sized(runs: Shipped, condition: str, hidden: int) -> Runs:
    label = f"{condition.capitalize()} at {hidden}"
    return _grid(runs, condition).where(label, hidden=hidden, alignment="full-focus")


def _by_kind(runs: Shipped, condition: str) -> list[Runs]:
    """The grid's runs by kind of attention, at the sizes that every kind was tried at."""
    grid = _grid(runs, condition)
    sizes = {run.settings.hidden for run in grid.where("", alignment="dot").runs}
    shared = Runs("", [run for run in grid.runs if run.settings.hidden in sizes])
    return [shared.where(f"{a} {p}".capitalize(), alignment=a, placement=p) for a, p in KINDS]


def _rise(losses: pd.Series) -> float:
    return float(losses.iloc[-1] - losses.min())


def _later_fall(run: Run, split: str) -> float:
    """The share of a split's task loss that goes after the training loss has settled."""
    losses = run.history.pivot(index="step", columns="split", values="task_loss")
    settled = _first_step(losses["train"] <= 0.05 * losses["train"].iloc[0])
    return float(1 - losses[split].iloc[-1] / losses[split][int(settled)])


def _reaches(accuracies: pd.Series) -> float:
    return _first_step(accuracies >= 0.9)


def _first_step(reached: pd.Series) -> float:
    """A run that never gets there counts as getting there at its last step."""
    return float(min(reached.index[reached], default=reached.index[-1]))


def _worst_test(runs: Runs) -> Measured:
    by_run = zip(*(runs.score(test).values for test in TESTS), strict=True)
    return Measured(f"{runs.label}, worst test set", [min(scores) for scores in by_run])


@claim(
    "5.1", "No lookup baseline gets past 30% on held-out data.", "Every run averages 30% or less."
)
def _(runs: Shipped) -> list[Check]:
    sets = runs("lookup-baseline"), runs("lookup-baseline-paper"), _grid(runs, "baseline")
    scores = [baseline.score(*HELD_OUT) for baseline in sets]
    return [Check(all(max(score.values) <= 0.3 for score in scores), scores)]


@claim("5.1", "Baselines all but master the training rows.", "A mean of 95% or more.")
def _(runs: Shipped) -> list[Check]:
    sets = runs("lookup-baseline"), runs("lookup-baseline-paper"), _grid(runs, "baseline")
    return [at_least(baseline.score("train"), 0.95) for baseline in sets]


@claim(
    "5.1",
    "A larger hidden layer helps baselines a little.",
    "512 units beat 32, by under 20 points.",
)
def _(runs: Shipped) -> list[Check]:
    large, small = (_sized(runs, "baseline", hidden).score(*HELD_OUT) for hidden in (512, 32))
    return [Check(0 < large.mean - small.mean < 0.2, [large, small])]


@claim("5.1", "Guided models need some size to generalise.", "512 units beat 32 by 10 points.")
def _(runs: Shipped) -> list[Check]:
    large, small = (_sized(runs, "guided", hidden).score(TABLES) for hidden in (512, 32))
    return [ahead(large, small, 0.1)]


@claim(
    "5.1",
    "The worst guided model beats the best baseline on held-out tables.",
    "Over the grid, the lowest guided score tops the highest baseline.",
)
def _(runs: Shipped) -> list[Check]:
    guided, baseline = (_grid(runs, c).score(TABLES) for c in ("guided", "baseline"))
    return [Check(min(guided.values) > max(baseline.values), [guided, baseline])]


@claim(
    "5.1",
    "Baselines overfit, and guided models never do.",
    "On held-out tables the task loss ends over 0.05 above its lowest in every baseline, "
    "and in no guided run.",
)
def _(runs: Shipped) -> list[Check]:
    baseline, guided = (
        runs(name).curve("rise in loss", TABLES, "task_loss", _rise, ".2f")
        for name in ("lookup-baseline", "lookup-guided")
    )
    return [
        Check(min(baseline.values) > 0.05, [baseline]),
        Check(max(guided.values) <= 0.05, [guided]),
    ]


@claim(
    "5.1",
    "With guidance, held-out loss goes on falling after training loss has settled.",
    "It falls by a tenth or more after training loss is down to a twentieth of its start.",
)
def _(runs: Shipped) -> list[Check]:
    guided = runs("lookup-guided")
    falls = [
        guided.each(f"later fall on {split_label(s).lower()}", partial(_later_fall, split=s))
        for s in HELD_OUT
    ]
    return [at_least(fall, 0.1) for fall in falls]


@claim(
    "5.1",
    "The kind of attention makes no difference to baselines.",
    "All kinds' means lie within 10 points.",
)
def _(runs: Shipped) -> list[Check]:
    scores = [kind.score(*HELD_OUT) for kind in _by_kind(runs, "baseline")]
    return [Check(max(s.mean for s in scores) - min(s.mean for s in scores) < 0.1, scores)]


@claim(
    "5.1",
    "Full focus before the cell is the best attention for guided models.",
    "It beats each other kind.",
)
def _(runs: Shipped) -> list[Check]:
    focus, *others = (kind.score(*HELD_OUT) for kind in _by_kind(runs, "guided"))
    return [ahead(focus, other) for other in others]


@claim("5.1", "On lookup, a GRU does better than an LSTM.", "A higher mean for the guided model.")
def _(runs: Shipped) -> list[Check]:
    return [
        ahead(runs("lookup-guided").score(*HELD_OUT), runs("lookup-guided-lstm").score(*HELD_OUT))
    ]


@claim(
    "5.1",
    "The chosen baseline does poorly on every test set.",
    "A mean under 50%, for the paper's network and for the guided model's.",
)
def _(runs: Shipped) -> list[Check]:
    names = "lookup-baseline-paper", "lookup-baseline"
    return [below(runs(name).score(split), 0.5) for name in names for split in HELD_OUT]


@claim(
    "5.1",
    "Guided models are almost perfect on held-out inputs and compositions.",
    "A mean of 98% or more.",
)
def _(runs: Shipped) -> list[Check]:
    return [at_least(runs("lookup-guided").score(split), 0.98) for split in HELD_OUT[:2]]


@claim(
    "5.1",
    "On held-out tables they slip a little, yet stay far ahead.",
    "A mean from 85% up to but not 100%, and 30 points over the baseline.",
)
def _(runs: Shipped) -> list[Check]:
    guided = runs("lookup-guided").score(TABLES)
    return [
        Check(0.85 <= guided.mean < 1, [guided]),
        ahead(guided, runs("lookup-baseline").score(TABLES), 0.3),
    ]


@claim("5.1", "Guided lookup runs vary little.", "Their range is no wider than the baseline's.")
def _(runs: Shipped) -> list[Check]:
    return [
        steadier(runs("lookup-guided").score(s), runs("lookup-baseline").score(s)) for s in HELD_OUT
    ]


@claim(
    "5.2",
    "No rewriting baseline copes with all four test sets.",
    "Every run is under 90% on one of them.",
)
def _(runs: Shipped) -> list[Check]:
    worst = [_worst_test(runs(name)) for name in ("rewriting-baseline-paper", "rewriting-baseline")]
    return [Check(max(score.values) < 0.9, [score]) for score in worst]


@claim(
    "5.2",
    "A baseline as large as the guided model does about as well as the small one.",
    "Means within 10 points.",
)
def _(runs: Shipped) -> list[Check]:
    pairs = [
        (runs("rewriting-baseline").score(t), runs("rewriting-baseline-paper").score(t))
        for t in TESTS
    ]
    return [Check(abs(large.mean - small.mean) < 0.1, [large, small]) for large, small in pairs]


@claim(
    "5.2",
    "Guided models are ahead on every rewriting test set.",
    "A higher mean than both baselines.",
)
def _(runs: Shipped) -> list[Check]:
    names = "rewriting-guided", "rewriting-baseline", "rewriting-baseline-paper"
    scores = [[runs(name).score(test) for name in names] for test in TESTS]
    return [Check(row[0].mean > max(row[1].mean, row[2].mean), row) for row in scores]


@claim(
    "5.2",
    "Guided rewriting runs vary less.",
    "Their range is no wider than that of the paper's baseline.",
)
def _(runs: Shipped) -> list[Check]:
    return [
        steadier(runs("rewriting-guided").score(t), runs("rewriting-baseline-paper").score(t))
        for t in TESTS
    ]


@claim(
    "5.2",
    "Guided models converge sooner.",
    "They reach 90% on the standard set at an earlier evaluation than each baseline.",
)
def _(runs: Shipped) -> list[Check]:
    guided, *baselines = (
        runs(f"rewriting-{name}").curve(
            "step of reaching 90%", "standard", "sequence_accuracy", _reaches, ".0f"
        )
        for name in ("guided", "baseline-paper", "baseline")
    )
    return [ahead(baseline, guided) for baseline in baselines]


@claim("5.2", "Guidance does not wholly solve rewriting.", "The worst test set averages under 99%.")
def _(runs: Shipped) -> list[Check]:
    return [below(_worst_test(runs("rewriting-guided")), 0.99)]


@claim(
    "6.1",
    "Guided models look where they should, and baselines do not.",
    "Attention accuracy of 95% or more, against under 75%.",
)
def _(runs: Shipped) -> list[Check]:
    checks = []
    for task, split in (("lookup", "heldout_compositions"), ("rewriting", "standard")):
        checks.append(at_least(runs(f"{task}-guided").score(split, measure=ATTENTION), 0.95))
        checks.append(below(runs(f"{task}-baseline").score(split, measure=ATTENTION), 0.75))
    return checks


@claim(
    "6.2",
    "Sharp attention alone does not do what guidance does.",
    "Guided beats Gumbel by 10 points.",
)
def _(runs: Shipped) -> list[Check]:
    return [
        ahead(runs("lookup-guided").score(s), runs("lookup-gumbel").score(s), 0.1) for s in HELD_OUT
    ]


@claim(
    "6.3",
    "On longer compositions, guided models lose their attention and their accuracy.",
    "Both are 30 points lower at 10 tables than at 2.",
)
def _(runs: Shipped) -> list[Check]:
    guided = runs("lookup-guided")
    return [ahead(guided.at_length(2, m), guided.at_length(10, m), 0.3) for m in (ATTENTION, None)]


@claim(
    "6.3",
    "With oracle guidance, both tasks are solved almost every time.",
    "Oracle-trained runs average 98% or more on every test set.",
)
def _(runs: Shipped) -> list[Check]:
    lookup = [runs("lookup-oracle").score(split) for split in HELD_OUT]
    return [at_least(s, 0.98) for s in lookup + [runs("rewriting-oracle").score(t) for t in TESTS]]


@claim(
    "6.3",
    "With oracle guidance, even very long compositions are solved.",
    "A mean of 90% or more at 10 and 20 tables.",
)
def _(runs: Shipped) -> list[Check]:
    names = "lookup-oracle", "lookup-guided"
    return [at_least(runs(name).at_length(n, oracle=True), 0.9) for name in names for n in (10, 20)]
