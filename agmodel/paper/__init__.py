"""The claims of the paper's §5 and §6, in our words, each judged on the shipped runs.

The verdict comes from the setup that is nearest to the paper's text. Other setups give findings.
"""

from typing import NamedTuple

import pandas as pd

from agmodel.paper import attention, lookup, rewriting  # noqa: F401  (they fill CLAIMS)
from agmodel.paper.checks import Check, verdict
from agmodel.paper.measures import NotMeasured, Runs
from agmodel.paper.terms import CLAIMS, MakeChecks, Setup
from agmodel.runs.catalog import Catalog


class Finding(NamedTuple):
    setup: str
    verdict: str
    checks: list[Check]


def judge(catalog: Catalog) -> pd.DataFrame:
    rows = []
    for section, statement, rule, setups, make_checks in sorted(CLAIMS, key=lambda c: c.section):
        nearest, *others = (_finding(catalog, setup, make_checks) for setup in setups)
        rows.append((section, statement, rule, *nearest, others))
    return pd.DataFrame(rows, columns=["section", "claim", "rule", *Finding._fields, "findings"])


def _finding(catalog: Catalog, setup: Setup, make_checks: MakeChecks) -> Finding:
    roles = {"baseline": setup.baseline, "guided": setup.guided}
    try:
        checks = make_checks(lambda name: Runs.shipped(catalog, roles.get(name, name)))
    except NotMeasured:
        checks = []
    return Finding(setup.label, verdict(checks), checks)
