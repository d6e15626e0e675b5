"""Typing, editing and choosing heads on the Attention page."""

import re

import pytest
from playwright.sync_api import expect

from agmodel.charts.head_grid import DARKER
from benchmarks import browser as real
from benchmarks.browser import cell, heatmap, labels, settle, type_input
from tests.browser.conftest import flip, has_in_url, is_forced, press, shows


def test_typing_and_the_oracle_change_the_heatmap(page, url, baseline):
    page.goto(f"{url}/attention?runs=lookup-baseline")
    type_input(page, "011 t1 t1")
    expect(labels(page)).to_have_text(
        ["011", "t1", "t1", "<end>", *baseline.predict("011 t1 t1").steps]
    )
    expect(cell(page, 1, 1)).not_to_have_attribute("fill-opacity", "1.000")
    page.get_by_role("radio", name="Oracle").click()
    is_forced(page, 1, 1)
    shows(page, "give away when to stop")


def test_a_click_changes_the_output_and_the_url_and_downloads_keep_it(page, browser, url, two_part):
    page.goto(f"{url}/attention?runs=lookup-two-part&input=011+t1+t2")
    cell(page, 1, 2).click()
    edited = two_part.predict("011 t1 t2", attend={1: 2})
    assert edited.output[1] != edited.answer[1]
    changed = f"» {edited.output[1]} ≠ {edited.answer[1]}"
    expect(labels(page).nth(5)).to_have_text(changed)

    elsewhere = real.new_page(browser)
    elsewhere.goto(page.url)
    expect(labels(elsewhere)).to_have_text(labels(page).all_text_contents())
    elsewhere.context.close()

    page.get_by_role("button", name="Download").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="SVG").click()
    svg = download.value.path().read_text(encoding="utf-8")
    assert all(f">{text}<" in svg for text in ("Two-part", "011 t1 t2", "t2", changed, "100%"))
    assert download.value.suggested_filename == "two-part-011-t1-t2-edited-step-1-to-2.svg"

    page.keyboard.press("Escape")
    page.get_by_role("button", name="Undo").click()
    expect(labels(page).nth(5)).to_have_text(edited.answer[1])
    cell(page, 1, 2).click()  # the same cell again
    expect(labels(page).nth(5)).to_have_text(changed)


def test_undo_takes_back_one_click_though_two_were_in_one_row(page, url):
    page.goto(f"{url}/attention?runs=lookup-two-part&input=011+t1+t2")
    for position in 2, 3:
        cell(page, 1, position).click()
        is_forced(page, 1, position)
    press(page, "Undo")
    is_forced(page, 1, 2)
    press(page, "Reset")
    expect(page).not_to_have_url(re.compile("edits="))


def test_a_long_map_stays_where_it_was_after_a_click(page, url):
    page.goto(f"{url}/attention?runs=lookup-two-part&input=011" + "+t1+t2" * 40)
    settle(page)
    cell(page, 60, 60).scroll_into_view_if_needed()
    before = cell(page, 60, 60).bounding_box()
    page.mouse.click(before["x"] - before["width"] / 2, before["y"] + before["height"] / 2)
    is_forced(page, 60, 59)
    after = cell(page, 59, 59).bounding_box()
    assert abs(after["x"] - before["x"]) < 100 and abs(after["y"] - before["y"]) < 60


def test_a_saved_map_works_offline(page, tmp_path, many_heads):
    many_heads.predict("011 t1 t2").save(tmp_path / "map.html")
    page.goto((tmp_path / "map.html").as_uri())
    page.get_by_title("Head 0.2").click()
    weight = many_heads.predict("011 t1 t2", heads=[(0, 2)]).attention[0][0]
    shown = float(cell(page, 0, 0).get_attribute("fill-opacity"))
    assert shown == pytest.approx(weight, abs=0.01)
    press(page, "Back")
    expect(page.get_by_role("status")).to_contain_text("Step")


def test_the_whole_map_of_a_long_input_takes_clicks(page, url):
    page.goto(f"{url}/attention?runs=lookup-two-part&input=011" + "+t1+t2" * 40)
    whole = page.locator(".whole svg")
    whole.scroll_into_view_if_needed()
    box = whole.bounding_box()
    whole.click(position={"x": box["width"] * 10.5 / 82, "y": box["height"] * 60.5 / 82})
    has_in_url(page, "edits=60-10")
    expect(whole.get_by_text("◆")).to_be_visible()


def framed(page):
    return page.locator(".head-grid .head[aria-pressed=true]")


def test_heads_are_chosen_by_click_and_key_and_outlast_a_reload_and_back(page, url, many_heads):
    def shows_heads(*heads):
        expect(framed(page)).to_contain_text([f"{layer}.{head}" for layer, head in heads])
        expect(framed(page)).to_have_count(len(heads))
        weight = many_heads.predict("011 t1 t2", heads=heads).attention[0][0]
        expect(cell(page, 0, 0)).to_have_attribute("fill-opacity", f"{weight:.3f}")

    page.goto(f"{url}/attention?runs=my-many&input=011+t1+t2&all_heads=1")
    page.get_by_title("Head 0.2").click()
    shows_heads((0, 2))
    for key in ("ArrowDown", "ArrowRight", "Shift+Enter"):  # the focus has outlasted the redrawing
        page.keyboard.press(key)
    has_in_url(page, "heads=my-many%3A0.2%2C1.3")
    page.reload()
    shows_heads((0, 2), (1, 3))
    press(page, "Choose several")
    page.get_by_title("Head 0.2").click()
    shows_heads((1, 3))
    page.get_by_title("All of layer 0").click()
    shows_heads((0, 0), (0, 1), (0, 2), (0, 3), (1, 3))
    press(page, "Default heads")
    shows_heads((1, 0), (1, 1))
    expect(page).not_to_have_url(re.compile("[?&]heads="))
    page.go_back()
    shows(page, "Mean of 5 heads: all of layer 0 and 1.3")


def test_a_ranked_head_is_stepped_through_edited_and_saved(page, url, many_heads):
    def painted_rows():
        alphas = (
            framed(page)
            .locator("canvas")
            .evaluate("""canvas => [
            ...canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
        ].filter((_, index) => index % 4 == 3)""")
        )
        return sum((alpha / 255) ** (1 / DARKER) for alpha in alphas)

    page.goto(f"{url}/attention?runs=my-many&input=011+t1+t2&stepping=1&all_heads=1")
    flip(page, "Which heads matter?")
    page.locator(".ranking").last.get_by_title("Head 0.3").click()
    shows(page, re.compile("^Head 0.3$"))
    expect(heatmap(page)).to_be_in_viewport()
    assert painted_rows() == pytest.approx(1, abs=0.02)
    press(page, "Next")
    assert painted_rows() == pytest.approx(2, abs=0.02)
    cell(page, 1, 3).click()
    is_forced(page, 1, 3)
    for place, drawn in enumerate(["Head 0.3", "Agreement with the guidance"]):
        page.get_by_role("button", name="Download").nth(place).click()
        with page.expect_download() as download:
            page.get_by_role("button", name="SVG").click()
        page.keyboard.press("Escape")
        expect(page.get_by_test_id("stPopoverBody")).to_have_count(0)
        assert f">{drawn}<" in download.value.path().read_text(encoding="utf-8")
        assert download.value.suggested_filename.endswith("-head-0-3.svg") == (not place)


def test_picking_an_example_by_its_outcome(page, url, baseline):
    page.goto(f"{url}/attention?runs=lookup-baseline")
    page.get_by_role("button", name="Examples").click()
    page.get_by_role("radio", name="Right").click()
    settle(page)
    page.get_by_label(re.compile(r"Input \(\d\d of")).click()
    option = page.get_by_role("option").nth(3)
    text = option.inner_text()
    option.click()
    expect(page.get_by_label("Input", exact=True)).to_have_value(text)
    assert baseline.predict(text).correct
