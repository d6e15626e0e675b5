"""The claims of the paper's §5 and §6, in our words, each judged on the shipped runs."""

from functools import lru_cache
from typing import NamedTuple

from agmodel.paper import attention, lookup, rewriting, terms
from agmodel.paper.checks import Check, verdict
from agmodel.paper.measures import NotMeasured, Runs
from agmodel.paper.terms import Claim, Setup
from agmodel.runs.catalog import Catalog

_ORDER = [module.__name__ for module in (lookup, rewriting, attention)]  # the paper's
CLAIMS = sorted(terms.CLAIMS, key=lambda claim: _ORDER.index(claim.checks.__module__))


class Finding(NamedTuple):
    setup: Setup
    verdict: str
    checks: list[Check]


@lru_cache(maxsize=256)
def judge(catalog: Catalog, claim: Claim, setup: Setup | None = None) -> Finding:
    """By default in the setup that is nearest to the paper's."""
    setup = setup or claim.setups[0]
    roles = {"baseline": setup.baseline, "guided": setup.guided}
    try:
        checks = claim.checks(lambda name: Runs.shipped(catalog, roles.get(name, name)))
    except NotMeasured:
        checks = []
    return Finding(setup, verdict(checks), checks)
