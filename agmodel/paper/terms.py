"""What a claim is made of: the test sets, the shipped runs that it is judged on, and its checks."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from agmodel.paper.checks import Check
from agmodel.paper.measures import Runs

HELD_OUT = ("heldout_inputs", "heldout_compositions", "heldout_tables")
INPUTS, COMPOSITIONS, TABLES = HELD_OUT
TESTS = ("standard", "repeat", "short", "long")
NEAR_PERFECT = 0.95


class Setup(NamedTuple):
    """The shipped experiments that stand for the paper's baseline and its guided model."""

    label: str
    baseline: str
    guided: str = ""


PAPERS_LOOKUP = Setup("In the paper's setting", "lookup-baseline-paper", "lookup-guided")
SAME_NETWORK = "With the guided network as the baseline"
STOP_TOKEN = Setup("With a stop token", "lookup-baseline-stop-token", "lookup-guided-stop-token")
LOOKUP = PAPERS_LOOKUP, Setup(SAME_NETWORK, "lookup-baseline", "lookup-guided"), STOP_TOKEN
LOOKUP_BASELINES = *LOOKUP, Setup("For 100 epochs at batch 1", "lookup-baseline-authors")
LOOKUP_GUIDED, LOOKUP_ALONE = (PAPERS_LOOKUP, STOP_TOKEN), (PAPERS_LOOKUP,)
GRID = (Setup("In a smaller grid than the paper's", "lookup-grid"),)
REWRITING = (
    Setup("On a shorter budget than the paper's", "rewriting-baseline-paper", "rewriting-guided"),
    Setup(SAME_NETWORK, "rewriting-baseline", "rewriting-guided"),
)
REWRITING_ALONE = REWRITING[:1]

Shipped = Callable[[str], Runs]  # by an experiment's name, or by "baseline" or "guided"
MakeChecks = Callable[[Shipped], list[Check]]


class Claim(NamedTuple):
    figure: str  # that bears on it
    statement: str
    rule: str
    setups: tuple[Setup, ...]  # the first is nearest to the paper's, and gives the verdict
    checks: MakeChecks
    is_main: bool


CLAIMS: list[Claim] = []


def claim(
    figure: str, statement: str, rule: str, setups: tuple[Setup, ...], is_main: bool = False
) -> Callable[[MakeChecks], None]:
    return lambda checks: CLAIMS.append(Claim(figure, statement, rule, setups, checks, is_main))


main_claim = partial(claim, is_main=True)
