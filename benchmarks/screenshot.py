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


def save(page: Page, url: str, name: str, height: int) -> None:
    page.set_viewport_size({"width": 1280, "height": height})
    page.goto(url)
    browser.heatmap(page).wait_for()
    browser.settle(page)
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    # A palette makes the file a third of the size.
    picture.quantize().save(
        io.BytesIO() if TINY else paths.APP / "docs" / name, "png", optimize=True
    )


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as runs,
        browser.serve(Path(runs)) as server,
        browser.chromium() as chromium,
    ):
        page = browser.new_page(chromium)
        save(page, server.url, "overview.png", height=640)
        if has_extra():
            agmodel.import_model(EXAMPLE, out=Path(runs) / "t5-small")
            url = f"{server.url}/attention?runs=my-t5-small&heads=1.7&words=1"
            save(page, url, "heads.png", height=812)


if __name__ == "__main__":
    main()
