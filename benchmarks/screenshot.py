"""Retake the manual's pictures: `python -m benchmarks.screenshot`.

The picture of heads needs the extra `pretrained`, and downloads t5-small once.
"""

import io
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page

import agmodel
from agmodel import paths
from agmodel.pretrained.download import EXAMPLE
from agmodel.pretrained.revision import has_extra
from benchmarks import browser
from benchmarks.measured import TINY

FADE = 4  # frames


def taken(page: Page) -> Image.Image:
    browser.heatmap(page).wait_for()
    browser.settle(page)
    page.wait_for_timeout(1000)  # a chart takes its size after the script has ended
    return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


def place(name: str) -> Path | io.BytesIO:
    return io.BytesIO() if TINY else paths.APP / "docs" / name


def oracle_animation(page: Page, url: str) -> None:
    page.goto(f"{url}/longer_compositions")
    off = taken(page)
    page.get_by_text("Oracle", exact=True).click()
    page.get_by_text("Faint lines").wait_for()
    page.mouse.move(0, 0)
    on = taken(page)
    fading = [Image.blend(off, on, frame / (FADE + 1)) for frame in range(1, FADE + 1)]
    timing = {"duration": [2500, *[80] * FADE, 4000], "loop": 0}
    off.save(place("oracle.gif"), "gif", save_all=True, append_images=[*fading, on], **timing)


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as runs,
        browser.serve(Path(runs)) as server,
        browser.chromium() as chromium,
    ):
        page = browser.new_page(chromium)
        oracle_animation(page, server.url)
        if has_extra() and not TINY:
            agmodel.import_model(EXAMPLE, out=Path(runs) / "t5-small")
            page.goto(f"{server.url}/attention?runs=my-t5-small&heads=1.7&words=1&all_heads=1")
            taken(page).quantize().save(place("heads.png"), "png", optimize=True)  # a third as big


if __name__ == "__main__":
    main()
