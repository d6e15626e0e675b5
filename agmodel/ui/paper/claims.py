"""The paper's claims with their verdicts: the main ones as a scorecard, and all as a list."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import streamlit as st

from agmodel.analysis.labels import listed
from agmodel.charts.evidence import evidence_chart
from agmodel.paper import CLAIMS, Finding, evidence, judge
from agmodel.paper.checks import RULE, deciding
from agmodel.paper.terms import Claim, Setup
from agmodel.runs.catalog import Catalog
from agmodel.ui import choices, controls, display, screen
from agmodel.ui.text import plain


class Wording(NamedTuple):
    """A verdict's colour, and its words after a count of claims."""

    color: str
    of_one: str
    of_several: str


VERDICTS = {
    "holds": Wording("green", "holds", "hold"),
    "holds in part": Wording("orange", "holds in part", "hold in part"),
    "does not hold": Wording("red", "does not hold", "do not hold"),
    "not settled": Wording("blue", "is not settled", "are not settled"),
    "not measured": Wording("gray", "is not measured", "are not measured"),
}
SYMBOL_COLORS = {True: "green", False: "red", None: "blue"}
NUMBERED = dict(enumerate(CLAIMS, 1))


def scorecard() -> None:
    """Show the main claims, and beside them the evidence for the chosen one."""
    main = [number for number, claim in NUMBERED.items() if claim.is_main]
    chosen = choices.CLAIM.among(NUMBERED, main[1], "Claim")
    claim = NUMBERED[chosen]
    tally = _tally([NUMBERED[number] for number in main], "main claims")
    numbers = sorted({*main, chosen})
    options: dict[str, Any] = {"label_visibility": "collapsed", **choices.CLAIM.bound(chosen)}
    if screen.width() == screen.PHONE:  # a list would push the chart off the screen
        st.selectbox("Claim", numbers, format_func=lambda n: NUMBERED[n].statement, **options)
        st.markdown(_line(claim))
        _show_evidence(claim)
        _explain_evidence(claim)
        display.note(tally)
    else:
        display.finding(tally)
        left, right = st.columns([5, 6], gap="medium")
        lines = {number: _line(NUMBERED[number]) for number in numbers}
        left.radio("Claim", numbers, format_func=lines.__getitem__, **options)
        with left:
            _explain_evidence(claim)
        with right:
            _show_evidence(claim)
    fold = choices.CHECKS.expander("How this claim was judged")
    if fold.open:
        with fold:
            st.markdown(_all_checks(claim))
            display.note(RULE)


def every_claim() -> None:
    """Show every claim with its checks, in each setup."""
    display.finding(
        _tally(CLAIMS, "claims"),
        "The rules are ours. A claim is judged in the setting nearest to the paper's, and the "
        "others show what a change does. We train fewer runs than the authors did, and most for "
        "fewer updates, so a claim that fails here is not refuted.",
    )
    wanted = choices.VERDICTS.pick_several(
        "Verdicts", list(VERDICTS), format_func=str.capitalize, placeholder="All", width=480
    )
    for number, claim in NUMBERED.items():
        if not wanted or _judged(claim).verdict in wanted:
            left, right = st.container(border=True).columns([2, 3])
            left.markdown(_line(claim))
            left.button("See its chart", f"chart-{number}", on_click=_open_claim, args=(number,))
            right.markdown(_all_checks(claim))


def _show_evidence(claim: Claim) -> None:
    """Show the checks that gave the verdict, with the deciding one in words."""
    checks = _judged(claim).checks
    if not checks:
        st.info("The runs for this claim are not here.")
        return
    check = deciding(checks)
    reasons = [evidence.reasoning(check)]
    if evidence.seeds_overlap(check):
        reasons.append("Single seeds overlap: the verdict is on the means.")
    display.finding(evidence.figures(check), " ".join(reasons))

    table = evidence.table(checks)
    chart = evidence_chart(table, check.measured[0].is_share)
    with display.show_figure(chart, table, "evidence", main=True):
        st.button(
            claim.figure,
            key="figure-of-claim",
            on_click=choices.SECTION.set,
            args=(claim.figure,),
            type="tertiary",
            icon=":material/arrow_forward:",
        )


def _explain_evidence(claim: Claim) -> None:
    """Show the finding's cause if it is known, the claim's rule, and how to read its chart."""
    setup = claim.setups[0].label.lower()
    compares = any(check.is_gap for check in _judged(claim).checks)
    bar = "the gap's interval, counted from the other mean" if compares else "the mean's interval"
    if claim.cause:
        display.note(claim.cause)
    display.note(
        f"Our rule: {claim.rule} It is judged {setup}. Rings are seeds, and solid marks their "
        f"means. A bar is {bar}, and must lie wholly in the blue."
    )


def _open_claim(number: int) -> None:
    choices.SECTION.set(None)
    choices.CLAIM.set(number)


def _judged(claim: Claim, setup: Setup | None = None) -> Finding:
    """Return the finding on the shipped runs alone, so that a new run does not empty the cache."""
    shipped = tuple(model for model in controls.catalog().models if model.shipped)
    return judge(Catalog(shipped, ()), claim, setup)


def _tally(claims: Iterable[Claim], what: str) -> str:
    """Return a sentence that counts the claims by their verdicts."""
    counts = Counter(_judged(claim).verdict for claim in claims)
    parts = []
    for verdict, wording in VERDICTS.items():
        if count := counts[verdict]:
            parts.append(f"{count} {wording.of_one if count == 1 else wording.of_several}")
    return f"Of the paper's {counts.total()} {what}, {listed(parts)}."


def _line(claim: Claim) -> str:
    """Return Markdown with the claim's verdict as a badge, and then its statement."""
    verdict = _judged(claim).verdict
    return f":{VERDICTS[verdict].color}-badge[{verdict.capitalize()}] {claim.statement}"


def _all_checks(claim: Claim) -> str:
    """Return Markdown with the claim's rule, and every check in each of its setups."""
    paragraphs = [f"**Our rule:** {claim.rule}"]
    for setup in claim.setups:
        finding = _judged(claim, setup)
        lines = [f"**{setup.label}:** {finding.verdict}"]
        for check in finding.checks:
            symbol = f":{SYMBOL_COLORS[check.passed]}[{evidence.SYMBOLS[check.passed]}]"
            sentences = f"{evidence.figures(check)} {evidence.reasoning(check)}"
            lines.append(f"{symbol} {plain(sentences)}")
        paragraphs.append("  \n".join(lines))
    return "\n\n".join(paragraphs)
