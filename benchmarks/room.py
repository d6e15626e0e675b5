"""Twenty visitors at once, while a job trains: `python -m benchmarks.room`."""

import contextlib
import itertools
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil
from playwright.sync_api import Page

from benchmarks import browser as real
from benchmarks.measured import TINY

VISITORS, ROUNDS = (2, 1) if TINY else (20, 3)
MOST_BYTES = 1.5e9
TRAINING = ": training"
TASKS = ["lookup", "rewriting", "scan-jump", "lookup-reversed", "lookup-noisy"]
PAGES = ["longer_compositions", "diagnose", "learning_curves", ""]

# Every cell of every heatmap with its weight, once they all show this input.
CELLS = """(tokens) => {
    const maps = [...document.querySelectorAll("[data-testid=stBidiComponentIsolated]")]
        .flatMap((view) => [...view.shadowRoot?.querySelectorAll(".map") ?? []]);
    const shows = (map) => [...map.querySelectorAll(".columns bdi")]
        .map((label) => label.textContent).join() == tokens.join();
    return maps.length == 3 && maps.every(shows) && maps.flatMap((map) =>
        [...map.querySelectorAll("rect title")].map((cell) => cell.textContent));
}"""


def input_of(visitor: int, turn: int) -> str:
    return f"{visitor % 8:03b} t{visitor // 8 + 1}" + f" t{turn + 4}" * (turn + 1)


def answer(page: Page, text: str) -> list[str]:
    return page.wait_for_function(CELLS, arg=[*text.split(), "<end>"], polling=500).json_value()


def errors(page: Page) -> int:
    return page.locator("[data-testid=stException], [data-testid=stAlertContentError]").count()


def alone(page: Page, url: str) -> dict[str, list[str]]:
    page.goto(f"{url}/attention")
    answers = {}
    for text in itertools.starmap(input_of, itertools.product(range(VISITORS), range(ROUNDS))):
        real.type_input(page, text)
        answers[text] = answer(page, text)
    return answers


def start_job(page: Page, url: str) -> None:
    page.goto(f"{url}/train")
    real.settle(page)
    page.get_by_label("Data", exact=True).click()
    page.get_by_role("option", name="Lookup tables").click()
    page.get_by_text("Baseline.", exact=True).wait_for()
    page.get_by_label("Steps").fill("100000")
    page.get_by_label("Steps").press("Enter")
    page.get_by_label("Number of seeds").fill("1")
    page.get_by_text("Baseline.", exact=True).click()
    real.settle(page)
    page.get_by_role("button", name="Start training").click()
    page.get_by_text(TRAINING).first.wait_for()


def together(pages: list[Page], url: str, expected: dict[str, list[str]]) -> tuple[int, int]:
    """The number of answers that differ, and of errors shown."""
    differing = shown = 0
    for page in pages:
        page.goto(f"{url}/attention")
    for turn in range(ROUNDS):
        texts = [input_of(visitor, turn) for visitor in range(VISITORS)]
        for page, text in zip(pages, texts, strict=True):
            page.get_by_label("Input", exact=True).fill(text)
        for page in pages:
            page.keyboard.press("Enter")
        for page, text in zip(pages, texts, strict=True):
            differing += answer(page, text) != expected[text]
            shown += errors(page)
    # Then everyone wanders off, which loads every task's models.
    for page, (name, task) in zip(pages, itertools.product(PAGES, TASKS), strict=False):
        page.goto(f"{url}/{name}?task={task}")
    for page in pages:
        real.settle(page)
        shown += errors(page)
    return differing, shown


def watch_memory(server: psutil.Process, readings: list[int]) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        while True:
            readings.append(server.memory_info().rss)
            time.sleep(0.05)


def main() -> None:
    readings: list[int] = []
    with tempfile.TemporaryDirectory() as scratch, real.chromium() as browser:
        host = real.new_page(browser)
        with real.serve(Path(scratch)) as server:
            expected = alone(host, server.url)
        with real.serve(Path(scratch)) as server:
            process = psutil.Process(server.pid)
            threading.Thread(target=watch_memory, args=(process, readings), daemon=True).start()
            try:
                start_job(host, server.url)
                pages = [real.new_page(browser) for _ in range(VISITORS)]
                differing, shown = together(pages, server.url, expected)
                host.get_by_text(TRAINING).first.wait_for()
            finally:
                for job in process.children(recursive=True):
                    job.kill()
    print(f"{differing} of {len(expected)} answers differ, and {shown} errors were shown.")
    print(f"The server's memory peaked at {max(readings) / 1e9:.2f} GB.")
    sys.exit(bool(differing or shown or max(readings) > MOST_BYTES))


if __name__ == "__main__":
    main()
