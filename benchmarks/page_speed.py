"""Time the dashboard in Chromium, beside a bare page: `python -m benchmarks.page_speed`.

Name pages, `frames` or `cold` to time only those.
An interaction lasts from its last key or click to the frame after the page's last change.
With --cpu, it is the processor time of the page and the server, which a busy machine disturbs less.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil
from playwright.sync_api import Browser, Page

from benchmarks import browser as real
from benchmarks.measured import TINY, as_markdown

BARE = Path(__file__).with_name("bare_page.py")
WARM_UPS, REPEATS, COLD_REPEATS, FRAMES = (0, 1, 1, 2) if TINY else (2, 6, 3, 20)
QUIET_MS = 300

WATCH = """
window.marks = {};
const onNextFrame = (name) => requestAnimationFrame(() => setTimeout(() => {
    marks[name] = performance.now();
}));
// A table keeps a late copy of its cells inside its canvas, for screen readers.
const shows = (node) => node.getRootNode() instanceof ShadowRoot
    || node.parentElement?.closest("[data-testid=stMain]")
    && !(node.closest ? node : node.parentElement).closest("canvas");
for (const kind of ["keydown", "click"])
    addEventListener(kind, () => { marks.acted = performance.now(); }, true);
const watch = (root) => new MutationObserver((changes) => {
    if (changes.some((change) => shows(change.target))) onNextFrame("changed");
    if (!window.drawn && root.querySelector("svg.marks .mark-rect path, .plot .trace, .map")) {
        window.drawn = true;
        onNextFrame("drawn");
    }
}).observe(root, {subtree: true, childList: true, characterData: true});
watch(document);
const attachShadow = Element.prototype.attachShadow;
Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    watch(root);
    return root;
};
"""
# From moving a player to the frame after it is drawn.
PLAY = """async (slider, frames) => {
    const times = [];
    for (let frame = 1; frame <= frames; frame++) {
        const began = performance.now();
        slider.value = frame % (+slider.max + 1);
        slider.dispatchEvent(new Event("input"));
        await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
        times.push(performance.now() - began);
    }
    return times;
}"""
AT_REST = f"""
document.querySelector("[data-test-script-state=notRunning]") && marks.changed > marks.acted
    && performance.now() - marks.changed > {QUIET_MS}
"""

Action = Callable[[Page, int], None]
Timer = Callable[[Page, Action, int], float]


def new_input(page: Page, turn: int) -> None:
    real.type_input(page, f"{turn % 8:03b} t{turn // 8 + 1} t{turn % 5 + 1}")


def flip_oracle(page: Page, turn: int) -> None:
    page.get_by_text("Oracle", exact=True).click()


def change_control(page: Page, turn: int) -> None:
    page.get_by_role("radio", name=["Oracle", "Own attention"][turn % 2]).click()


def click_cell(page: Page, turn: int) -> None:
    real.cell(page, turn % 3, turn // 3 % 3).click()


def change_task(page: Page, turn: int) -> None:
    page.get_by_role("combobox").first.click()
    page.get_by_role("option").nth((turn + 1) % 2).click()


def change_claim(page: Page, turn: int) -> None:
    page.get_by_test_id("stRadio").locator("label:visible").nth([-1, 1][turn % 2]).click()


class Case(NamedTuple):
    page: str
    action: Action
    library: str  # Plotly, if the page has a chart of it


CASES = [
    Case("overview", change_task, "altair"),
    Case("learning_curves", change_task, "plotly"),
    Case("attention", new_input, "altair"),
    Case("attention", change_control, "altair"),
    Case("attention", click_cell, "altair"),
    Case("attention", change_task, "altair"),
    Case("longer_compositions", flip_oracle, "plotly"),
    Case("longer_compositions", change_task, "plotly"),
    Case("diagnose", change_task, "altair"),
    Case("compare", change_task, "altair"),
    Case("paper", change_claim, "plotly"),
    Case("train", change_task, "altair"),
]

PLAYERS = {
    "Step through 2 tables": "attention?stepping=1",
    "Step through 200 tables": "attention?stepping=1&input=011" + "+t1+t2" * 100,
    "Scrub through training": "learning_curves",
}


def opened(browser: Browser, url: str) -> Page:
    page = real.new_page(browser)
    page.add_init_script(WATCH)
    page.goto(url)
    real.settle(page)
    page.wait_for_timeout(2 * QUIET_MS)
    return page


def timed(page: Page, action: Action, turn: int) -> float:
    action(page, turn)
    page.wait_for_function(AT_REST, polling=100)
    return page.evaluate("marks.changed - marks.acted")


def cpu_timed(server: real.Server, page: Page) -> Timer:
    """Return a timer that counts the CPU milliseconds of the page and of its server."""
    tools = page.context.new_cdp_session(page)
    process = psutil.Process(server.pid)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def spent() -> float:
        metrics = {m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]}
        return 1000 * (metrics["TaskDuration"] + sum(process.cpu_times()[:2]))

    def timer(page: Page, action: Action, turn: int) -> float:
        before = spent()
        timed(page, action, turn)
        return spent() - before

    return timer


def warm(browser: Browser, case: Case, servers: list[real.Server], cpu: bool) -> list[float]:
    """Return an action's median milliseconds on the bare page and on ours.

    The two pages take turns, so that a busy moment slows both.
    """
    alike = case.action if case.action in (change_task, flip_oracle) else new_input
    bare = opened(browser, f"{servers[0].url}/?library={case.library}&control={alike.__name__}")
    ours = opened(browser, f"{servers[1].url}/{case.page}".removesuffix("overview"))
    timers = list(map(cpu_timed, servers, (bare, ours))) if cpu else [timed, timed]
    turns = [
        (timers[0](bare, alike, turn), timers[1](ours, case.action, turn))
        for turn in range(WARM_UPS + REPEATS)
    ]
    bare.context.close()
    ours.context.close()
    return [median(times) for times in zip(*turns[WARM_UPS:], strict=True)]


def frames(browser: Browser, url: str) -> tuple[float, float, int]:
    """Return the median and slowest frame of a page's player, and the messages that it sent."""
    page = real.new_page(browser)
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda _: sent.append(1)))
    page.goto(url)
    real.settle(page)
    page.wait_for_timeout(3 * QUIET_MS)
    sent.clear()
    times = page.get_by_role("slider").evaluate(PLAY, FRAMES)
    page.context.close()
    return median(times), max(times), len(sent)


def first_paint(browser: Browser, runs: Path, bare: bool) -> float:
    """Return the milliseconds from a new server's first request to its first chart."""
    with real.serve(runs, BARE if bare else real.DASHBOARD) as server:
        page = opened(browser, server.url)
        page.wait_for_function("marks.drawn")
        drawn = page.evaluate("marks.drawn")
        page.context.close()
    return drawn


def row(page: str, action: str, bare: float, ours: float) -> list[object]:
    names = (name.replace("_", " ").capitalize() for name in (page, action))
    return [*names, round(bare), round(ours), f"{ours / bare:.1f}×"]


def main(pages: list[str], cpu: bool) -> None:
    with tempfile.TemporaryDirectory() as scratch, real.chromium() as browser:
        runs = Path(scratch)
        with real.serve(runs, BARE) as bare, real.serve(runs) as ours:
            opened(browser, f"{ours.url}/attention").context.close()  # loads torch
            rows = [
                row(case.page, case.action.__name__, *warm(browser, case, [bare, ours], cpu))
                for case in CASES
                if case.page in pages or not pages
            ]
            played = [
                [name, *map(round, frames(browser, f"{ours.url}/{path}"))]
                for name, path in PLAYERS.items()
                if "frames" in pages or not pages
            ]
        if "cold" in pages or not pages:
            turns = [
                (first_paint(browser, runs, bare=True), first_paint(browser, runs, bare=False))
                for _ in range(COLD_REPEATS)
            ]
            rows.append(row("overview", "cold first paint", *map(median, zip(*turns, strict=True))))
    print(as_markdown(["Page", "Interaction", "Bare, ms", "agmodel, ms", "Ratio"], rows))
    columns = ["Player", "Median frame, ms", "Slowest, ms", "Messages to the server"]
    print(as_markdown(columns, played))


if __name__ == "__main__":
    main([name for name in sys.argv[1:] if not name.startswith("--")], "--cpu" in sys.argv)
