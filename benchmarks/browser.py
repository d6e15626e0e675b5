"""A Streamlit server on 127.0.0.1 and a real Chromium, for browser tests and benchmarks."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Browser, Locator, Page, sync_playwright

from agmodel import paths

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
DASHBOARD = paths.APP / "dashboard.py"
PATIENCE = 90  # seconds


class Server(NamedTuple):
    url: str
    pid: int


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def serve(runs: Path, script: Path = DASHBOARD) -> contextlib.AbstractContextManager[Server]:
    port = free_port()
    command = [sys.executable, "-m", "streamlit", "run", str(script)]
    command += ["--server.address=127.0.0.1", f"--server.port={port}"]
    return started(command, port, paths.APP, AGMODEL_RUNS=str(runs))


@contextlib.contextmanager
def started(command: list[str], port: int, folder: Path, **variables: str) -> Iterator[Server]:
    """Yields once the port is open, before any request has been made."""
    environment = os.environ | variables | {"STREAMLIT_SERVER_HEADLESS": "true"}
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.DEVNULL
    ) as process:
        try:
            while not _listens(port):
                if process.poll() is not None:
                    raise RuntimeError("The server did not start.")
                time.sleep(0.1)
            yield Server(f"http://127.0.0.1:{port}", process.pid)
        finally:
            process.kill()


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    quiet = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


def new_page(browser: Browser) -> Page:
    """In a context of its own, as another person's would be."""
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.set_default_timeout(PATIENCE * 1000)
    return page


def settle(page: Page) -> None:
    """Wait for the page's script to have run to its end, and for its parts to have loaded."""
    page.wait_for_selector("h1")
    page.wait_for_selector("[data-test-script-state=notRunning]")
    page.get_by_test_id("stSkeleton").first.wait_for(state="detached")


def type_input(page: Page, text: str) -> None:
    box = page.get_by_label("Input", exact=True)
    box.fill(text)
    box.press("Enter")


def heatmap(page: Page) -> Locator:
    """The last one on show that has its tokens."""
    return page.locator(".map:not(.whole):visible").last


def labels(page: Page) -> Locator:
    """That heatmap's column labels, then its row labels."""
    return heatmap(page).locator("bdi:visible")


def cell(page: Page, step: int, position: int) -> Locator:
    return heatmap(page).locator("rect", has_text=f"Step {step}, position {position}:")


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
