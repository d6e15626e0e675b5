"""Time the dashboard in Chromium, beside a bare page: `python -m benchmarks.page_speed [PAGE...]`.

An interaction lasts from its last key or click to the frame after the page's last change.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

from playwright.sync_api import Browser, Page

from benchmarks import browser as real

BARE = Path(__file__).with_name("bare_page.py")
WARM_UPS, REPEATS, COLD_REPEATS = 2, 10, 7
QUIET_MS = 400

WATCH = """
window.marks = {};
const onNextFrame = (name) => requestAnimationFrame(() => setTimeout(() => {
    marks[name] = performance.now();
}));
// A table keeps a late copy of its cells inside its canvas, for screen readers.
const shows = (node) => node.parentElement?.closest("[data-testid=stMain]")
    && !(node.closest ? node : node.parentElement).closest("canvas");
for (const kind of ["keydown", "click"])
    addEventListener(kind, () => { marks.acted = performance.now(); }, true);
new MutationObserver((changes) => {
    if (changes.some((change) => shows(change.target))) onNextFrame("changed");
    if (!window.drawn && document.querySelector("svg.marks .mark-rect path, .plot .trace")) {
        window.drawn = true;
        onNextFrame("drawn");
    }
}).observe(document, {subtree: true, childList: true, characterData: true});
"""
AT_REST = f"""
document.querySelector("[data-test-script-state=notRunning]") && marks.changed > marks.acted
    && performance.now() - marks.changed > {QUIET_MS}
"""

Action = Callable[[Page, int], None]


def new_input(page: Page, turn: int) -> None:
    real.type_input(page, f"{turn % 8:03b} t{turn // 8 + 1} t{turn % 5 + 1}")


def flip_oracle(page: Page, turn: int) -> None:
    page.get_by_text("Oracle", exact=True).click()


def click_cell(page: Page, turn: int) -> None:
    real.cell(page, turn % 3, turn // 3 % 3).click()


def change_task(page: Page, turn: int) -> None:
    page.get_by_label("Task", exact=True).click()
    page.get_by_role("option").nth((turn + 1) % 2).click()


def change_section(page: Page, turn: int) -> None:
    page.get_by_role("radio", name=["Figure 6", "Figure 5"][turn % 2]).click()


class Case(NamedTuple):
    page: str
    action: Action
    library: str  # Plotly, if the page has a chart of it


CASES = [
    Case("overview", change_task, "plotly"),
    Case("learning_curves", change_task, "plotly"),
    Case("attention", new_input, "altair"),
    Case("attention", flip_oracle, "altair"),
    Case("attention", click_cell, "altair"),
    Case("attention", change_task, "altair"),
    Case("longer_compositions", flip_oracle, "plotly"),
    Case("longer_compositions", change_task, "plotly"),
    Case("diagnose", change_task, "plotly"),
    Case("paper", change_section, "plotly"),
    Case("train", change_task, "altair"),
]


def opened(browser: Browser, url: str) -> Page:
    page = real.new_page(browser)
    page.add_init_script(WATCH)
    page.goto(url)
    real.settle(page)
    page.wait_for_timeout(3 * QUIET_MS)
    return page


def timed(page: Page, action: Action, turn: int) -> float:
    action(page, turn)
    page.wait_for_function(AT_REST, polling=250)
    return page.evaluate("marks.changed - marks.acted")


def warm(browser: Browser, case: Case, bare_url: str, url: str) -> list[float]:
    """The two pages take turns, so that a busy moment slows both."""
    alike = case.action if case.action in (change_task, flip_oracle) else new_input
    bare = opened(browser, f"{bare_url}/?library={case.library}&control={alike.__name__}")
    ours = opened(browser, f"{url}/{case.page}".removesuffix("overview"))
    turns = [
        (timed(bare, alike, turn), timed(ours, case.action, turn))
        for turn in range(WARM_UPS + REPEATS)
    ]
    bare.context.close()
    ours.context.close()
    return [median(times) for times in zip(*turns[WARM_UPS:], strict=True)]


def first_paint(browser: Browser, runs: Path, bare: bool) -> float:
    """From a new server's first request to its first chart."""
    with real.serve(runs, BARE if bare else real.DASHBOARD) as server:
        page = opened(browser, server.url)
        page.wait_for_function("marks.drawn")
        drawn = page.evaluate("marks.drawn")
        page.context.close()
    return drawn


def report(page: str, action: str, bare: float, ours: float) -> None:
    names = " | ".join(name.replace("_", " ").capitalize() for name in (page, action))
    print(f"| {names} | {bare:.0f} | {ours:.0f} | {ours / bare:.1f}× |", flush=True)


def main(pages: list[str]) -> None:
    print("| Page | Interaction | Bare, ms | agmodel, ms | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, real.chromium() as browser:
        runs = Path(scratch)
        with real.serve(runs, BARE) as bare, real.serve(runs) as ours:
            for case in CASES:
                if case.page in pages or not pages:
                    times = warm(browser, case, bare.url, ours.url)
                    report(case.page, case.action.__name__, *times)
        if "overview" in pages or not pages:
            turns = [
                (first_paint(browser, runs, bare=True), first_paint(browser, runs, bare=False))
                for _ in range(COLD_REPEATS)
            ]
            report("overview", "cold first paint", *map(median, zip(*turns, strict=True)))


if __name__ == "__main__":
    main(sys.argv[1:])
