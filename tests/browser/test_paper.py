"""Each main claim can be checked from its first screen."""

import pytest
from playwright.sync_api import expect

from agmodel.paper import CLAIMS
from benchmarks.browser import settle
from tests.browser.conftest import choose

MAIN = {number: claim for number, claim in enumerate(CLAIMS, 1) if claim.is_main}


@pytest.mark.parametrize("on_phone", [False, True])
def test_each_main_claims_evidence_is_on_screen(page, url, on_phone):
    if on_phone:
        page.set_viewport_size({"width": 390, "height": 700})
    page.goto(f"{url}/paper?claim={max(MAIN)}")
    for claim in MAIN.values():
        if on_phone:
            choose(page, "Claim", claim.statement)
        else:
            page.get_by_text(claim.statement).click()
        expect(page.get_by_text(f"Our rule: {claim.rule}")).to_be_visible()
        settle(page)
        expect(page.locator(".js-plotly-plot")).to_be_in_viewport(ratio=1)
        expect(page.locator(".finding").last).to_be_in_viewport(ratio=1)
        if not on_phone:
            expect(page.get_by_text("Our rule:")).to_be_in_viewport(ratio=1)
        assert page.get_by_test_id("stMain").evaluate("main => main.scrollTop") == 0
