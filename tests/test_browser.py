import itertools
import os
import re
import shutil
import time
from urllib.parse import urlencode

import psutil
import pytest
from playwright.sync_api import expect

import dashboard
from agmodel.charts.head_grid import DARKER
from benchmarks import browser as real
from benchmarks.browser import cell, heatmap, labels, settle, type_input
from tests.conftest import ROOT

pytestmark = pytest.mark.skipif(
    not real.CHROMIUM and not os.environ.get("CI"), reason="there is no Chromium on the PATH"
)
expect.set_options(timeout=real.PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    with real.chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def url(tmp_path_factory, awkward_run, many_heads):
    runs = tmp_path_factory.mktemp("served")
    for run in awkward_run, many_heads:
        shutil.copytree(run.path, runs / run.path.name)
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


def switch(page, name):
    return page.get_by_label(name, exact=True)


def flip(page, name):
    page.get_by_text(name, exact=True).click()


def press(page, name):
    page.get_by_role("button", name=name).click()


def choose(page, label, option):
    page.get_by_label(label, exact=True).click()
    page.get_by_role("option", name=option, exact=True).click()


def go_to(page, title):
    page.get_by_test_id("stTopNavLink").filter(has_text=title).last.click()
    expect(page.locator("h1")).to_have_text(title)
    settle(page)


def shows(page, text):
    expect(page.get_by_text(text).filter(visible=True).first).to_be_visible()


def has_in_url(page, *parts):
    for part in parts:
        expect(page).to_have_url(re.compile(f"[?&]{part}(&|$)"))


def is_forced(page, step, position):
    expect(cell(page, step, position)).to_have_attribute("fill-opacity", "1.000")


@pytest.mark.parametrize("name", dashboard.PAGES)
def test_a_page_opens_as_a_fresh_servers_first_request(page, name, tmp_path):
    with real.serve(tmp_path) as server:
        page.goto(f"{server.url}/{name}".removesuffix("overview"))
        settle(page)
        expect(page.locator("h1")).to_have_text(
            dashboard.PAGES[name].replace("Overview", "Attentive guidance")
        )
        expect(page.get_by_role("link", name="Learning curves")).to_be_visible()
        expect(page.locator(".js-plotly-plot, .map, .stMarkdownBadge").first).to_be_visible()
        expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)
        expect(page.get_by_test_id("stException")).to_have_count(0)


def test_torch_loads_behind_the_overview_and_under_a_spinner(page, tmp_path):
    with real.serve(tmp_path) as server:
        page.goto(f"{server.url}/attention")
        shows(page, "Loading the models")
    with real.serve(tmp_path) as server:
        page.goto(server.url)
        process, deadline = psutil.Process(server.pid), time.monotonic() + real.PATIENCE
        while not any("libtorch" in part.path for part in process.memory_maps()):
            assert time.monotonic() < deadline
            time.sleep(0.5)


def test_typing_and_the_oracle_change_the_heatmap(page, url, baseline):
    page.goto(f"{url}/attention?runs=lookup-baseline")
    type_input(page, "011 t1 t1")
    expect(labels(page)).to_have_text(
        ["011", "t1", "t1", "<end>", *baseline.predict("011 t1 t1").steps]
    )
    expect(cell(page, 1, 1)).not_to_have_attribute("fill-opacity", "1.000")
    flip(page, "Oracle")
    is_forced(page, 1, 1)
    shows(page, "gives away when to stop")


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
    assert download.value.suggested_filename == "two-part-011-t1-t2.svg"

    page.keyboard.press("Escape")
    page.get_by_role("button", name="Undo").click()
    expect(labels(page).nth(5)).to_have_text(edited.answer[1])
    cell(page, 1, 2).click()  # the same cell again
    expect(labels(page).nth(5)).to_have_text(changed)


def test_the_edit_form_replaces_a_steps_edit_and_keeps_the_focus(page, url):
    page.goto(f"{url}/attention?runs=lookup-two-part&input=011+t1+t2&edits=1-1,2-1")
    page.get_by_role("button", name="Edit").press("Enter")
    force = page.get_by_role("button", name="Force")
    force.press("Enter")
    is_forced(page, 1, 0)
    has_in_url(page, "edits=2-1%2C1-0")
    settle(page)
    expect(force).to_be_focused()
    page.get_by_label("Step", exact=True).click()
    steps = heatmap(page).locator(".rows small").all_text_contents()
    expect(page.get_by_role("option")).to_have_text(steps)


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
    choose(page, "Measure", "Task loss")
    has_in_url(page, "measure=task_loss")
    choose(page, "Splits", "Validation")
    page.keyboard.press("Escape")
    expect(page.locator(".annotation-text")).to_have_text(["Validation"])
    go_to(page, "Paper")
    page.get_by_role("radio", name="Figure 5").click()
    has_in_url(page, "measure=task_loss", "splits=validation", r"section=Figure\+5")
    page.go_back()
    expect(page.get_by_role("radio", name="Claims")).to_be_checked()
    page.go_back()
    expect(page.locator(".annotation-text")).to_have_text(["Validation"])
    page.go_back()
    page.go_back()
    expect(page.get_by_label("Measure", exact=True)).to_have_value("Sequence accuracy")
    expect(page.locator(".annotation-text")).to_have_count(6)
    expect(page).to_have_url(f"{url}/learning_curves")


def test_scrubbing_needs_no_server_and_names_the_step_that_it_shows(page, url, guided):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    page.goto(f"{url}/learning_curves?runs=lookup-guided&runs=lookup-two-part&training_step=0")
    settle(page)
    press(page, "Next")
    sent.clear()
    steps = [shot.step for shot in guided.snapshots]
    press(page, "Play")
    expect(page.get_by_role("slider")).not_to_have_value("1")
    page.get_by_role("slider").press("End")
    has_in_url(page, f"training_step={steps[-1]}")
    page.get_by_role("slider").fill("3")
    assert not sent

    named = int(page.get_by_role("status").inner_text().split()[-1])
    panel = page.locator("section", has_text="Guided").last
    shown = max(step for step in steps if step <= named)
    expect(panel.locator(".badge:visible").first).to_have_text(f"Training step {shown}")
    tokens = labels(page).all_text_contents()[:4]
    trace = next(s.trace for s in guided.snapshots if (s.step, s.trace.source) == (shown, tokens))
    drawn = panel.locator(".map:visible g").first.locator("rect")
    assert [float(cell.get_attribute("fill-opacity")) for cell in drawn.all()] == trace.attention[0]
    expect(page.locator('.shapelayer path[data-index="3"]')).to_have_css("opacity", "1")
    expect(page.locator('.shapelayer path[data-index="4"]')).to_have_css("opacity", "0")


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

    page.goto(f"{url}/attention?runs=my-many&input=011+t1+t2")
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
    expect(page).not_to_have_url(re.compile("heads="))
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

    page.goto(f"{url}/attention?runs=my-many&input=011+t1+t2&stepping=1")
    flip(page, "Which heads matter?")
    page.locator(".ranking").last.get_by_title("Head 0.3").click()
    shows(page, re.compile("^Head 0.3$"))
    expect(heatmap(page)).to_be_in_viewport()
    assert painted_rows() == pytest.approx(1, abs=0.02)
    press(page, "Next")
    assert painted_rows() == pytest.approx(2, abs=0.02)
    cell(page, 1, 3).click()
    is_forced(page, 1, 3)
    for name, drawn in ("Download", "Head 0.3"), (None, "Agreement with the guidance"):
        press(page, name) if name else page.keyboard.press("Escape")
        within = page.get_by_test_id("stPopoverBody" if name else "stExpander")
        with page.expect_download() as download:
            within.get_by_role("button", name="SVG").click()
        assert f">{drawn}<" in download.value.path().read_text(encoding="utf-8")
        assert download.value.suggested_filename.endswith("-head-0-3.svg") == bool(name)


def test_the_lecture_in_the_manual(page, url, two_part):
    lecture = (ROOT / "docs" / "pages.md").read_text(encoding="utf-8").split("minute lecture")[1]
    text = re.search(r"such as `(.*?)`", lecture)[1]
    answer = two_part.predict(text).answer
    page.goto(url)
    shows(page, "guidance helps")
    shows(page, re.compile("Input: .*t7"))
    go_to(page, "Attention")
    flip(page, "Hide the answer")
    type_input(page, text)
    flip(page, "Step through")
    press(page, "Next")
    shows(page, re.compile(f"Step 1 looks at {text.split()[1]}"))
    flip(page, "Hide the answer")
    expect(labels(page)).to_have_text([*text.split(), "<end>", *answer[:2], "?", "?"])
    flip(page, "Step through")
    expect(labels(page).last).to_have_text("<stop>")
    cell(page, 1, 2).click()
    in_its_place = two_part.task.tables[text.split()[2]][answer[0]]
    expect(labels(page).nth(5)).to_have_text(f"» {in_its_place} ≠ {answer[1]}")
    go_to(page, "Longer compositions")
    flip(page, "Oracle")
    shows(page, re.compile("Guided left to itself first falls below"))


def test_labels_follow_the_theme_and_panels_the_width(page, url):
    page.goto(f"{url}/learning_curves")
    light = labels(page).first.evaluate("label => getComputedStyle(label).color")
    page.emulate_media(color_scheme="dark")
    expect(labels(page).first).to_have_css("color", re.compile(r"rgb\(2[2-5]\d, "))
    assert re.match(r"rgb\(\d\d, ", light)

    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.locator(".js-plotly-plot")).to_have_count(3)
    boxes = [panel.bounding_box() for panel in page.locator(".panels section").all()]
    assert len({box["x"] for box in boxes}) == 1 and all(300 < box["width"] < 390 for box in boxes)


def test_diagnoses_labels_do_not_overlap_at_1024_pixels(page, url):
    page.set_viewport_size({"width": 1024, "height": 768})
    page.goto(f"{url}/diagnose?runs=lookup-baseline&runs=lookup-guided")
    expect(page.locator(".js-plotly-plot .xtitle")).to_have_count(2)
    boxes = page.locator(".xtick text, .ytick text, .xtitle, .ytitle, .legendtext").evaluate_all(
        "all => all.map(label => label.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) > 30
    for a, b in itertools.combinations(boxes, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
        assert min(across, down) < 2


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
    expect(page).to_have_url(re.compile("/attention"))
    has_in_url(page, "task=scan-jump", "runs=scan-jump-guided", "view=inputs", "input=.*jump.*")
    page.go_back()
    expect(page.get_by_role("radio", name="Failing inputs")).to_be_checked()


def test_a_click_on_a_curve_picks_its_examples(page, url):
    page.goto(f"{url}/longer_compositions?runs=lookup-guided")
    settle(page)
    page.locator(".scatterlayer .point").nth(2).click(force=True)
    expect(labels(page).nth(4)).to_have_text("<end>")  # after a bit string and three tables
    has_in_url(page, "length=3")


def test_a_long_probe_shows_progress(page, url):
    page.goto(f"{url}/longer_compositions?runs=lookup-baseline")
    settle(page)
    # The bar may be gone before a test can look, so the page itself keeps watch.
    page.evaluate("""new MutationObserver(() => {
        window.decoding ||= /decoding \\d+ tables/.test(document.body.textContent);
    }).observe(document.body, {subtree: true, childList: true, characterData: true})""")
    points = page.locator(".scatterlayer .point")
    for lengths in (7, 8, 9):
        page.get_by_role("slider").press("ArrowRight")
        expect(points).to_have_count(3 * lengths)
        settle(page)
    assert page.evaluate("window.decoding")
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


def test_one_table_stands_clear_of_the_next(page, url):
    page.goto(f"{url}/diagnose?runs=lookup-guided&count=50&view=edits")
    tables = page.locator("section table")
    expect(tables).to_have_count(2)
    upper, lower = (table.bounding_box() for table in tables.all())
    assert lower["y"] - upper["y"] - upper["height"] >= 12
