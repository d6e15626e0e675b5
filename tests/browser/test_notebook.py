"""The teaching notebook runs at a tiny size, its checks can pass and fail, and its maps draw."""

import re

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell
from playwright.sync_api import expect

from tests.conftest import ROOT, TINY

NOTEBOOK = ROOT / "examples" / "attentive_guidance.ipynb"
MISTAKES = [  # one for each exercise, as a reader might make it
    "def my_guidance_loss(w, links): return -sum(w[t, i].log() for i, t in links) / len(w)",
    "def attention_accuracy(trace): return 1.0",
    "def breaking_input(): return random_input(9)",
    "def my_oracle(text): return {step: step + 1 for step in range(len(text.split()))}",
    "my_links = [(1, 0), (2, 1), (3, 2), (3, 3), (4, 4)]",
    "def skipped_words(trace): return []",
]


def tagged(cells, tag):
    return [cell for cell in cells if tag in cell.metadata.get("tags", ())]


@pytest.fixture(scope="module")
def executed():
    """The notebook's cells, with each check run as it comes, after a mistake, and once solved."""
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    solutions = tagged(notebook.cells, "solution")
    assert len(solutions) == len(tagged(notebook.cells, "exercise"))
    attempts = zip(MISTAKES, solutions, strict=True)
    cells = []
    for cell in notebook.cells:
        cells.append(cell)
        if tagged([cell], "parameters"):
            cells.append(new_code_cell(f"settings |= {TINY}"))
        if tagged([cell], "check"):
            mistake, solution = next(attempts)
            solved = re.search(r"<details>.*```python\n(.*?)```", solution.source, re.DOTALL)[1]
            for code in mistake, solved:
                cells += [new_code_cell(code), new_code_cell(cell.source, metadata=cell.metadata)]
    notebook.cells = cells
    NotebookClient(notebook, resources={"metadata": {"path": NOTEBOOK.parent}}).execute()
    return cells


def test_each_check_tells_a_blank_a_mistake_and_the_solution_apart(executed):
    said = [re.split("[.:]", cell.outputs[0].text)[0] for cell in tagged(executed, "check")]
    assert said == ["Not done yet", "Not quite", "Right"] * len(MISTAKES)


def test_no_cell_warns(executed):
    for cell in executed:
        assert "Warning" not in str(cell.get("outputs")), cell.source


def test_every_map_draws(executed, page):
    shown = []
    for cell in executed:
        shown += [output.get("data", {}) for output in cell.get("outputs", ())]
    maps = [data for data in shown if data.get("text/plain", "").startswith("Trace(")]
    assert maps
    for data in maps:
        assert "<svg" in data["image/svg+xml"]  # for viewers that run no scripts
        page.set_content(data["text/html"])
        first_cell = page.frame_locator("iframe").locator("rect", has_text="Step 0, position 0:")
        expect(first_cell.last).to_be_visible()
