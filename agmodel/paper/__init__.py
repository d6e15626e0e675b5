"""The claims of the paper's §5 and §6, in our words, each judged on the shipped runs."""

from functools import lru_cache
from typing import NamedTuple

from agmodel.paper import attention, lookup, rewriting
from agmodel.paper.checks import Check, verdict
from agmodel.paper.measures import NotMeasured, Runs
from agmodel.paper.terms import Claim, Setup
from agmodel.runs.catalog import Catalog

CLAIMS = [*lookup.claims, *rewriting.claims, *attention.claims]


class Finding(NamedTuple):
    """A claim's verdict in one setup, and the checks that it rests on."""

    setup: Setup
    verdict: str
    checks: list[Check]


@lru_cache(maxsize=256)
def judge(catalog: Catalog, claim: Claim, setup: Setup | None = None) -> Finding:
    """Run a claim's checks in a setup, by default the one that is nearest to the paper's."""
    setup = setup or claim.setups[0]
    roles = {"baseline": setup.baseline, "guided": setup.guided}

    def runs(name: str) -> Runs:
        return Runs.shipped(catalog, roles.get(name, name))

    try:
        checks = claim.checks(runs)
    except NotMeasured:
        checks = []
    return Finding(setup, verdict(checks), checks)
