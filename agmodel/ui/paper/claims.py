"""The paper's claims with their verdicts: the main ones as a scorecard, and all as a list."""

from collections import Counter
from collections.abc import Iterable

import streamlit as st

from agmodel.analysis.labels import listed
from agmodel.paper import CLAIMS, Finding, judge
from agmodel.paper.checks import RULE
from agmodel.paper.terms import Claim, Setup
from agmodel.runs.catalog import Catalog
from agmodel.ui import choices, controls, display
from agmodel.ui.paper import figures
from agmodel.ui.text import plain

VERDICTS = {  # a colour, and the words for one claim and for several
    "holds": ("green", "holds", "hold"),
    "holds in part": ("orange", "holds in part", "hold in part"),
    "does not hold": ("red", "does not hold", "do not hold"),
    "not settled": ("blue", "is not settled", "are not settled"),
    "not measured": ("gray", "is not measured", "are not measured"),
}
MARKS = {True: ":green[✓]", False: ":red[✕]", None: ":blue[?]"}
NUMBERED = dict(enumerate(CLAIMS, 1))


def scorecard() -> None:
    main = [number for number, claim in NUMBERED.items() if claim.is_main]
    number = choices.CLAIM.among(NUMBERED, main[1], "Claim")
    claim = NUMBERED[number]
    display.finding(_tally([NUMBERED[each] for each in main], "main claims"))
    left, right = st.columns(2, gap="medium")
    lines = {each: _line(NUMBERED[each]) for each in sorted({*main, number})}
    left.radio(
        "Claim",
        list(lines),
        format_func=lines.__getitem__,
        label_visibility="collapsed",
        **choices.CLAIM.bound(number),
    )
    with right:
        above = st.empty()
        shown = figures.draw(claim.figure)
    with above:
        display.note(_reason(claim) or shown)
    with (checks := choices.CHECKS.expander("How this claim was judged")):
        if checks.open:
            st.markdown(_checks(claim))
            display.note(f"{figures.FIGURES[claim.figure].about} {RULE}")


def every_claim() -> None:
    display.finding(
        _tally(CLAIMS, "claims"),
        "The rules are ours. A claim is judged in the setting nearest to the paper's, and the "
        "others show what a change does. We train for fewer updates than the authors did, so a "
        "claim that fails here is not refuted.",
    )
    wanted = choices.VERDICTS.pick_several(
        "Verdicts", list(VERDICTS), format_func=str.capitalize, placeholder="All", width=480
    )
    for number, claim in NUMBERED.items():
        if not wanted or _judged(claim).verdict in wanted:
            left, right = st.container(border=True).columns([2, 3])
            left.markdown(_line(claim))
            left.button("See its chart", f"chart-{number}", on_click=_open, args=(number,))
            right.markdown(_checks(claim))


def _open(number: int) -> None:
    choices.SECTION.set(None)
    choices.CLAIM.set(number)


def _judged(claim: Claim, setup: Setup | None = None) -> Finding:
    shipped = tuple(group for group in controls.catalog().groups if group.shipped)
    return judge(Catalog(shipped, ()), claim, setup)


def _tally(claims: Iterable[Claim], what: str) -> str:
    counts = Counter(_judged(claim).verdict for claim in claims)
    parts = [
        f"{counts[verdict]} {one if counts[verdict] == 1 else several}"
        for verdict, (_, one, several) in VERDICTS.items()
        if verdict in counts
    ]
    return f"Of the paper's {counts.total()} {what}, {listed(parts)}."


def _line(claim: Claim) -> str:
    verdict = _judged(claim).verdict
    return f":{VERDICTS[verdict][0]}-badge[{verdict.capitalize()}] {claim.statement}"


def _reason(claim: Claim) -> str:
    """The check that keeps a claim from holding."""
    checks = _judged(claim).checks
    against = [each for outcome in (False, None) for each in checks if each.passed is outcome]
    return f"Our rule: {claim.rule} Found: {against[0]}" if against else ""


def _checks(claim: Claim) -> str:
    parts = [f"**Our rule:** {claim.rule}"]
    for finding in (_judged(claim, setup) for setup in claim.setups):
        checks = (f"{MARKS[check.passed]} {plain(check)}" for check in finding.checks)
        parts.append("  \n".join([f"**{finding.setup.label}:** {finding.verdict}", *checks]))
    return "\n\n".join(parts)
