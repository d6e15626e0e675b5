"""What a claim is made of: the test sets, the shipped runs that it is judged on, and its checks."""

from collections.abc import Callable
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
    baseline: str = ""
    guided: str = ""


SAME_NETWORK = "With the guided network as the baseline"

PAPERS_LOOKUP = Setup("In the paper's setting", "lookup-baseline-paper", "lookup-guided")
STOP_TOKEN = Setup("With a stop token", "lookup-baseline-stop-token", "lookup-guided-stop-token")
LOOKUP = (PAPERS_LOOKUP, Setup(SAME_NETWORK, "lookup-baseline", "lookup-guided"), STOP_TOKEN)
LOOKUP_BASELINES = (*LOOKUP, Setup("For 100 epochs at batch 1", "lookup-baseline-authors"))
LOOKUP_GUIDED = (PAPERS_LOOKUP, STOP_TOKEN)
LOOKUP_ALONE = (PAPERS_LOOKUP,)
GRID = (Setup("In a smaller grid than the paper's", "lookup-grid"),)

# Every claim and figure on rewriting takes its runs from these lines.
PAPERS_REWRITING = Setup(
    "In the paper's setting", "rewriting-paper-baseline", "rewriting-paper-guided"
)
SHORT_REWRITING = Setup(
    "On a shorter budget than the paper's", "rewriting-baseline-paper", "rewriting-guided"
)
SAME_NETWORK_REWRITING = Setup(
    f"{SAME_NETWORK}, on that budget", "rewriting-baseline", "rewriting-guided"
)
ORACLE_REWRITING = "rewriting-oracle"
REWRITING = (PAPERS_REWRITING, SHORT_REWRITING, SAME_NETWORK_REWRITING)
REWRITING_GUIDED = (PAPERS_REWRITING, SHORT_REWRITING)
BOTH_TASKS = (Setup("In the paper's setting"),)
BOTH_ORACLES = (Setup("In the paper's setting, with a shorter budget on rewriting"),)

Shipped = Callable[[str], Runs]  # by an experiment's name, or by "baseline" or "guided"
MakeChecks = Callable[[Shipped], list[Check]]


class Claim(NamedTuple):
    """One statement of the paper, and how we judge it."""

    figure: str  # the section of the Paper page that shows the same runs
    statement: str
    rule: str  # the checks, in words
    setups: tuple[Setup, ...]  # the first is nearest to the paper's, and gives the verdict
    checks: MakeChecks
    is_main: bool
    cause: str  # why our runs disagree with the paper, if that is known


class Claims(list[Claim]):
    """The claims of one section of the paper, in its order."""

    def add(
        self,
        figure: str,
        statement: str,
        rule: str,
        setups: tuple[Setup, ...],
        main: bool = False,
        cause: str = "",
    ) -> Callable[[MakeChecks], None]:
        """Return a decorator that adds the claim whose checks a function makes."""

        def add_claim(checks: MakeChecks) -> None:
            self.append(Claim(figure, statement, rule, setups, checks, main, cause))

        return add_claim
