"""A served dashboard, a page in Chromium, and what a visitor does there."""

import contextlib
import os
import re
import shutil

import pytest
from playwright.sync_api import TimeoutError as TimedOut
from playwright.sync_api import expect

from benchmarks import browser as real
from benchmarks.browser import cell, settle

expect.set_options(timeout=real.PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    if not real.CHROMIUM and not os.environ.get("CI"):
        pytest.skip("there is no Chromium on the PATH")
    with real.chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def url(tmp_path_factory, awkward_run, many_heads):
    runs = tmp_path_factory.mktemp("served")
    for run in awkward_run, many_heads:
        shutil.copytree(run.path, runs / run.path.name)
    with real.serve(runs) as server:
        yield server.url


@pytest.fixture
def page(browser):
    page = real.new_page(browser)
    # While a fold slides open its contents move, and a click on one of them can miss.
    devtools = page.context.new_cdp_session(page)
    devtools.send("Animation.enable")
    devtools.send("Animation.setPlaybackRate", {"playbackRate": 1000})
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
    """A list closes when a part above it loads and moves the page, so it may need opening again."""
    for _ in range(20):
        page.get_by_role("combobox", name=label, exact=True).click()
        with contextlib.suppress(TimedOut):
            return page.get_by_role("option", name=option, exact=True).click(timeout=3000)
    pytest.fail(f"{label} never offered {option}")


def go_to(page, title):
    settle(page)
    page.get_by_test_id("stTopNavLink").filter(has_text=title).last.click()
    expect(page.locator("h1")).to_have_text("Attentive guidance" if title == "Overview" else title)
    settle(page)


def shows(page, text):
    expect(page.get_by_text(text).filter(visible=True).first).to_be_visible()


def has_in_url(page, *parts):
    for part in parts:
        expect(page).to_have_url(re.compile(f"[?&]{part}(&|$)"))


def is_forced(page, step, position):
    expect(cell(page, step, position)).to_have_attribute("fill-opacity", "1.000")
