"""Pages open, draw and fit the screen."""

import itertools
import re
import time
from urllib.parse import urlencode

import psutil
import pytest
from playwright.sync_api import expect

import dashboard
from benchmarks import browser as real
from benchmarks.browser import cell, labels, settle, type_input
from tests.browser.conftest import choose, flip, go_to, has_in_url, press, shows
from tests.conftest import ROOT


@pytest.mark.parametrize("name", ["longer_compositions", "train"])
def test_a_page_opens_as_a_fresh_servers_first_request(page, name, tmp_path):
    with real.serve(tmp_path) as server:
        page.goto(f"{server.url}/{name}")
        settle(page)
        expect(page.locator("h1")).to_have_text(dashboard.PAGES[name])
        expect(page.get_by_role("link", name="Learning curves")).to_be_visible()
        expect(page.locator(".js-plotly-plot, .stCheckbox").first).to_be_visible()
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


def test_the_lecture_in_the_manual_needs_no_scrolling(page, url, two_part):
    def all_is_in_view():
        parts = page.locator(".map:visible, .js-plotly-plot, .finding")
        lowest = "all => Math.max(...all.map(part => part.getBoundingClientRect().bottom))"
        deadline = time.monotonic() + 20  # parts come and go while a page is drawn
        while not 400 < parts.evaluate_all(lowest) <= 720:
            assert time.monotonic() < deadline
            page.wait_for_timeout(200)
        assert page.get_by_test_id("stMain").evaluate("main => main.scrollTop") == 0

    lecture = (ROOT / "docs" / "demo.md").read_text(encoding="utf-8").split("minute lecture")[1]
    text = re.search(r"such as `(.*?)`", lecture)[1]
    answer = two_part.predict(text).answer
    page.goto(url)
    shows(page, "The baseline memorises")
    expect(labels(page).first).to_be_visible()
    all_is_in_view()
    go_to(page, "Learning curves")
    press(page, "Play")
    all_is_in_view()
    go_to(page, "Attention")
    flip(page, "Hide the answer")
    type_input(page, text)
    flip(page, "Step through")
    press(page, "Next")
    shows(page, re.compile(f"Step 1 looks at {text.split()[1]}"))
    flip(page, "Hide the answer")
    expect(labels(page)).to_have_text([*text.split(), "<end>", *answer[:2], "?", "?"])
    all_is_in_view()
    flip(page, "Step through")
    expect(labels(page).last).to_have_text("<stop>")
    assert labels(page).first.evaluate("token => parseInt(getComputedStyle(token).fontSize)") >= 18
    cell(page, 1, 2).click()
    in_its_place = two_part.task.tables[text.split()[2]][answer[0]]
    expect(labels(page).nth(5)).to_have_text(f"» {in_its_place} ≠ {answer[1]}")
    all_is_in_view()
    press(page, "Reset")
    go_to(page, "Longer compositions")
    flip(page, "Oracle")
    shows(page, re.compile("lifts Guided from .* at 100% out to 100 tables"))
    all_is_in_view()
    flip(page, "Oracle")
    go_to(page, "Train")
    press(page, "Watch a pair train")
    shows(page, "accuracy is now")
    shows(page, re.compile(r"accuracy ends at \d+% for live-guided"))
    all_is_in_view()
    go_to(page, "Overview")
    choose(page, "Task", "Requests (generated)")
    shows(page, "attachments")
    all_is_in_view()
    for title in "Attention", "Longer compositions":
        go_to(page, title)
        all_is_in_view()


def test_a_swipe_over_a_chart_scrolls_the_page(browser, url):
    phone = browser.new_page(viewport={"width": 390, "height": 700}, has_touch=True, is_mobile=True)
    phone.goto(f"{url}/longer_compositions")
    settle(phone)
    expect(phone.locator(".js-plotly-plot .legend")).to_be_visible()  # as drawn anew for a phone
    settle(phone)
    chart = phone.get_by_test_id("stPlotlyChart")
    chart.evaluate("chart => chart.scrollIntoView({block: 'center'})")
    box, tools = chart.bounding_box(), phone.context.new_cdp_session(phone)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    for kind, up in ("Start", 0), *(("Move", up) for up in range(10, 120, 10)), ("End", None):
        points = [] if up is None else [{"x": x, "y": y - up}]
        tools.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        phone.wait_for_timeout(20)
    assert chart.bounding_box()["y"] < box["y"] - 50
    phone.context.close()


def test_labels_follow_the_theme_and_panels_the_width(page, url):
    page.goto(f"{url}/learning_curves")
    light = labels(page).first.evaluate("label => getComputedStyle(label).color")
    page.emulate_media(color_scheme="dark")
    expect(labels(page).first).to_have_css("color", re.compile(r"rgb\(2[2-5]\d, "))
    expect(page.locator(".xtick text").first).to_have_css("fill", re.compile(r"rgb\(2[2-5]\d, "))
    assert re.match(r"rgb\(\d\d, ", light)

    page.set_viewport_size({"width": 390, "height": 800})
    panels = page.locator(".panels section")
    expect(panels.last).to_have_css("width", re.compile(r"3\d\d"))
    assert len({panel.bounding_box()["x"] for panel in panels.all()}) == 1


def test_diagnoses_labels_do_not_overlap_at_1024_pixels(page, url):
    page.set_viewport_size({"width": 1024, "height": 768})
    page.goto(f"{url}/diagnose?runs=scan-length-baseline&runs=scan-length-guided&view=length")
    expect(page.locator(".js-plotly-plot .xtitle")).to_have_count(4)
    boxes = page.locator(".xtick text, .ytick text, .xtitle, .ytitle, .legendtext").evaluate_all(
        "all => all.map(label => label.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) > 30
    for a, b in itertools.combinations(boxes, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
        assert min(across, down) < 2


def test_a_click_on_a_curve_picks_its_examples(page, url):
    page.goto(f"{url}/longer_compositions?runs=lookup-guided")
    settle(page)
    page.locator(".scatterlayer .point").nth(3).click(force=True)
    expect(labels(page).nth(5)).to_have_text("<end>")  # after a bit string and four tables
    has_in_url(page, "length=4")
    settle(page)
    expect(page.locator(".textpoint text")).to_have_css("fill-opacity", "1")
    page.go_back()
    page.wait_for_url(lambda url: "length=4" not in url)
    settle(page)
    page.locator(".scatterlayer .point").nth(3).click(force=True)
    has_in_url(page, "length=4")


def test_lengths_that_were_not_recorded_are_drawn_as_they_arrive(page, url):
    page.goto(f"{url}/longer_compositions?runs=my-many&reach=2")
    settle(page)
    # A frame may be gone before a test can look, so the page itself keeps watch.
    page.evaluate("""new MutationObserver(() => {
        const points = document.querySelectorAll(".scatterlayer .point").length;
        window.partial ||= /Decoding \\d+ tables/.test(document.body.textContent) && points > 3;
    }).observe(document.body, {subtree: true, childList: true, characterData: true})""")
    choose(page, "Reach", "Up to 100 tables")
    expect(page.locator(".scatterlayer .point")).to_have_count(10)  # nine lengths and the ring
    assert page.evaluate("window.partial")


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


def test_a_mended_test_file_keeps_its_group_column_and_brings_no_notice(page, url):
    def upload(group):
        rows = f"011 t1\t011 000\t\t{group}\n".encode()
        file = {"name": "test.tsv", "mimeType": "text/plain", "buffer": rows}
        page.locator("input[type=file]").first.set_input_files(file)
        expect(page.locator(".st-key-comparison-table")).to_contain_text(group)

    page.goto(f"{url}/compare?runs=lookup-guided")
    settle(page)
    press(page, "Your files")
    page.get_by_label("Group column", exact=True).fill("4")
    page.keyboard.press("Enter")
    upload("mistyped")
    upload("mended")
    expect(page.get_by_test_id("stAlertContentWarning")).to_have_count(0)
