"""Choices outlast a reload, Back and other pages."""

import re

from playwright.sync_api import expect

from benchmarks.browser import cell, labels, settle, type_input
from tests.browser.conftest import choose, flip, go_to, has_in_url, is_forced, press, shows, switch


def test_a_hidden_answer_and_a_step_outlast_a_typo_a_reload_and_another_page(page, url):
    def is_as_it_was():
        expect(page.get_by_role("status")).to_have_text("Step 2")
        expect(switch(page, "Hide the answer")).to_be_checked()
        expect(labels(page)).to_have_text(["011", "t7", "t2", "<end>", *"????"])

    page.goto(f"{url}/attention?runs=lookup-two-part&input=011+t7+t2")
    flip(page, "Hide the answer")
    flip(page, "Step through")
    page.get_by_role("button", name="Next").dblclick()
    type_input(page, "011 t9")
    shows(page, "is not a token")
    type_input(page, "011 t7 t2")
    is_as_it_was()
    page.reload()
    is_as_it_was()
    press(page, "Back")
    go_to(page, "Paper")
    go_to(page, "Attention")
    press(page, "Next")
    is_as_it_was()
    cell(page, 2, 1).click()
    is_forced(page, 2, 1)
    expect(page.get_by_role("status")).to_have_text("Step 2")


def test_back_restores_each_choice_and_at_last_the_defaults(page, url):
    page.goto(f"{url}/learning_curves")
    press(page, "Other curves")
    choose(page, "Measure", "Task loss")
    has_in_url(page, "measure=task_loss")
    shows(page, "task loss ends at")
    page.keyboard.press("Escape")
    go_to(page, "Paper")
    choose(page, "Section", "All claims")
    has_in_url(page, "measure=task_loss", r"section=All\+claims")
    for text in "main claims", "task loss ends at", "accuracy ends at":
        settle(page)
        page.go_back()
        shows(page, text)
    expect(page).to_have_url(f"{url}/learning_curves")


def test_a_probed_input_outlasts_a_visit_to_attention(page, url):
    page.goto(f"{url}/longer_compositions?model=lookup-baseline&length=4")
    shows(page, "Baseline at 4 tables")
    tokens = labels(page).all_text_contents()
    press(page, "Open on Attention")
    expect(page.get_by_label("Input", exact=True)).to_have_value(" ".join(tokens[:5]))
    settle(page)
    page.go_back()
    shows(page, "Baseline at 4 tables")
    expect(labels(page)).to_have_text(tokens)


def test_the_choices_go_along_from_page_to_page(page, url):
    page.goto(f"{url}/diagnose?task=scan-jump&runs=scan-jump-guided")
    settle(page)
    page.get_by_role("radio", name="Failing inputs").click()
    failures = page.get_by_test_id("stDataFrame")
    expect(failures.locator("canvas").first).to_be_attached()
    failures.click(position={"x": 16, "y": 52})
    expect(page.get_by_label("Input", exact=True)).to_have_value(re.compile("jump"))
    expect(page).to_have_url(re.compile("/attention"))
    has_in_url(page, "task=scan-jump", "runs=scan-jump-guided", "view=inputs", "input=.*jump.*")
    page.go_back()
    expect(page.get_by_role("radio", name="Failing inputs")).to_be_checked()


def test_a_quick_click_on_a_new_page_chooses_no_models(page, url):
    for _ in range(3):  # the fault showed in most tries, but not in all
        page.goto(f"{url}/learning_curves")
        settle(page)
        press(page, "Play")
        go_to(page, "Attention")
        flip(page, "Hide the answer")
        has_in_url(page, "hide=1")
        assert "runs=" not in page.url
