"""Open an installed dashboard in Chromium: `python -m tests.installed AGMODEL FOLDER`."""

import sys
from pathlib import Path

from playwright.sync_api import expect

from benchmarks import browser as real

if __name__ == "__main__":
    command, folder = sys.argv[1], Path(sys.argv[2])
    port = real.free_port()
    with (
        real.started([command, "dashboard", "--port", str(port)], port, folder) as server,
        real.chromium() as browser,
    ):
        page = real.new_page(browser)
        page.goto(f"{server.url}/attention?runs=lookup-guided&runs=my-lookup-two-part-seed1")
        real.settle(page)
        expect(page.locator(".map:not(.whole)")).to_have_count(2, timeout=real.PATIENCE * 1000)
        print("The installed dashboard shows a shipped run and a new one.")
