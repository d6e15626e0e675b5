"""What a claim is made of: the test sets, the shipped runs that it is judged on, and its checks."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from agmodel.analysis.claims.checks import Check
from agmodel.analysis.claims.measures import Runs

HELD_OUT = ("heldout_inputs", "heldout_compositions", "heldout_tables")
INPUTS, COMPOSITIONS, TABLES = HELD_OUT
TESTS = ("standard", "repeat", "short", "long")
NEAR_PERFECT = 0.95
SPREAD = "That is the range, both of all the runs and of their closest half."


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


CLAIMS: list[Claim] = []


def claim(
    section: str, statement: str, rule: str, setups: Sequence[Setup]
) -> Callable[[MakeChecks], None]:
    return lambda checks: CLAIMS.append(Claim(section, statement, rule, setups, checks))
