import os
import re
import shutil
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

import dashboard
from benchmarks import browser as real
from benchmarks.browser import cell, heatmap, settle, type_input

pytestmark = pytest.mark.skipif(
    not real.CHROMIUM and not os.environ.get("CI"), reason="there is no Chromium on the PATH"
)
expect.set_options(timeout=real.PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    with real.chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def url(tmp_path_factory, awkward_run):
    runs = tmp_path_factory.mktemp("served")
    shutil.copytree(awkward_run.path, runs / awkward_run.path.name)
    with real.serve(runs) as server:
        yield server.url


@pytest.fixture
def page(browser):
    page = real.new_page(browser)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    yield page
    expect(page.get_by_test_id("stException")).to_have_count(0)
    page.context.close()
    assert not [
        r for r in requests if r.startswith("http") and not r.startswith("http://127.0.0.1:")
    ]


def labels(page):
    """The last heatmap's column labels, then its row labels."""
    return heatmap(page).locator(".role-axis-label text")


@pytest.mark.parametrize("name", dashboard.PAGES)
def test_a_page_opens_as_a_fresh_servers_first_request(page, name, tmp_path):
    with real.serve(tmp_path) as server:
        page.goto(f"{server.url}/{name}".removesuffix("overview"))
        settle(page)
        expect(page.locator("h1")).to_have_text(
            dashboard.PAGES[name].replace("Overview", "Attentive guidance")
        )
        expect(page.get_by_role("link", name="Learning curves")).to_be_visible()
        expect(
            page.locator(".js-plotly-plot, .vega-embed svg.marks, .stMarkdownBadge").first
        ).to_be_visible()
        expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)
        expect(page.get_by_test_id("stException")).to_have_count(0)


def test_typing_and_the_oracle_change_the_heatmap(page, url, baseline):
    page.goto(f"{url}/attention?runs=lookup-baseline")
    type_input(page, "011 t1 t1")
    expect(labels(page)).to_have_text(
        ["011", "t1", "t1", "<end>", *baseline.predict("011 t1 t1").steps]
    )
    exact = re.compile("weight: 1;")
    expect(cell(page, 1, 1)).not_to_have_attribute("aria-label", exact)
    page.get_by_text("Oracle", exact=True).click()
    expect(cell(page, 1, 1)).to_have_attribute("aria-label", exact)
    expect(page.get_by_text("gives away when to stop").first).to_be_visible()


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
    assert all(f">{text}<" in svg for text in ("011", "t1", "t2", changed))

    page.keyboard.press("Escape")
    page.get_by_role("button", name="Undo").click()
    expect(labels(page).nth(5)).to_have_text(edited.answer[1])
    cell(page, 1, 2).click()  # the same cell again
    expect(labels(page).nth(5)).to_have_text(changed)


def test_an_edit_from_the_keyboard_adds_to_the_others(page, url):
    page.goto(f"{url}/attention?runs=lookup-two-part&input=011+t1+t2&edits=2-1")
    page.get_by_role("button", name="Edit").press("Enter")
    page.get_by_role("button", name="Force").press("Enter")
    expect(cell(page, 1, 0)).to_have_attribute("aria-label", re.compile("weight: 1;"))
    expect(page).to_have_url(re.compile("edits=2-1(,|%2C)1-0"))


def test_picking_an_example_by_its_outcome(page, url, baseline):
    page.goto(f"{url}/attention?runs=lookup-baseline")
    page.get_by_role("button", name="Pick an example").click()
    page.get_by_role("radio", name="Right").click()
    settle(page)
    page.get_by_label(re.compile(r"Input \(\d\d of")).click()
    option = page.get_by_role("option").nth(3)
    text = option.inner_text()
    option.click()
    expect(page.get_by_label("Input", exact=True)).to_have_value(text)
    assert baseline.predict(text).correct


def test_the_scene_goes_along_from_page_to_page(page, url):
    page.goto(f"{url}/diagnose?task=scan-jump&runs=scan-jump-guided")
    settle(page)
    page.get_by_role("radio", name="Failing inputs").click()
    failures = page.get_by_test_id("stDataFrame")
    expect(failures.locator("canvas").first).to_be_attached()
    failures.click(position={"x": 16, "y": 52})
    expect(page.get_by_label("Input", exact=True)).to_have_value(re.compile("jump"))
    expect(page).to_have_url(re.compile(r"/attention\?task=scan-jump&runs=scan-jump-guided&input="))


def test_a_click_on_a_curve_picks_its_examples(page, url):
    page.goto(f"{url}/longer_compositions?runs=lookup-guided")
    settle(page)
    page.locator(".scatterlayer .point").nth(2).click(force=True)
    expect(labels(page).nth(4)).to_have_text("<end>")  # after a bit string and three tables


def test_a_long_probe_shows_progress(page, url):
    page.goto(f"{url}/longer_compositions?runs=lookup-baseline")
    settle(page)
    for _ in range(3):
        page.get_by_role("slider").press("ArrowRight")
    expect(page.get_by_text(re.compile(r"decoding \d+ tables"))).to_be_visible()
    points = page.locator(".scatterlayer .point")
    expect(points).to_have_count(3 * 9)
    points.nth(8).click(force=True)
    expect(page.get_by_label("Tables", exact=True)).to_have_value("100")


def test_users_tokens_stay_text(page, url):
    tokens = "**b** <i> ![x](y) =SUM(A1) :smile:"
    markup = page.get_by_test_id("stMain").locator(
        "img, i, strong:text-is('b'), strong:text-is('odd'), a[href*='x.org']"
    )
    for name in ("", "learning_curves", "longer_compositions", "diagnose", "attention"):
        page.goto(f"{url}/{name}?" + urlencode({"runs": "my-__odd__", "input": tokens}))
        settle(page)
        expect(page.get_by_text("__odd__").first).to_be_visible()
        expect(markup).to_have_count(0)
    expect(labels(page)).to_contain_text(tokens.split())
    for token in ("![z](http://x.org/a.png)", ":tada:", "www.x.org", "->", ":red[a]", "$a$", "`a`"):
        type_input(page, token)
        unbroken = "\u2060?".join(map(re.escape, f"'{token}' is not a token"))
        expect(page.get_by_test_id("stAlert")).to_contain_text(re.compile(unbroken))
        expect(markup).to_have_count(0)
