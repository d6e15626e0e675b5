"""A model of subwords on a page: it is slow to load and to decode, and may not be here at all."""

import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

import streamlit as st

from agmodel.analysis.inspection import has_subwords
from agmodel.data.example import Example
from agmodel.errors import InputError
from agmodel.progress import Progress
from agmodel.runs.catalog import ModelRuns
from agmodel.runs.run import Run
from agmodel.ui.text import plain

LONGEST = 256  # subwords; a trace grows with the square of this, for each of many heads
REPORT_SECONDS = 0.5


def under_way(run: Run, work: str) -> AbstractContextManager[object]:
    """Return a spinner for this work, unless the model is too quick to need one."""
    return st.spinner(plain(work)) if has_subwords(run) else nullcontext()


@contextmanager
def decoding(run: Run) -> Iterator[Progress]:
    """Show that a model is decoding, and yield what reports the steps of its search.

    Streamlit ends a script only where it draws, so a report also stops work that nobody waits for.
    """
    with under_way(run, "Decoding"):
        status = None
        last_report = time.monotonic()

        def report(done: int, total: int) -> None:
            nonlocal status, last_report
            if time.monotonic() - last_report >= REPORT_SECONDS:
                status = status or st.empty()
                status.caption(f"Step {done} of at most {total}")
                last_report = time.monotonic()

        try:
            yield report
        finally:
            if status:
                status.empty()


def load(run: Run, weights: bool = True) -> None:
    """Load the model, or only its tokenizer, which takes seconds too as it imports the library."""
    if has_subwords(run):
        with under_way(run, "Loading the model"):
            _ = run.predictor if weights else run.record.data.tokenizer.vocabulary()


def prepare(models: Iterable[ModelRuns], weights: bool = False) -> None:
    """Load now what a page will need. If a model is missing, the part that needs it says so."""
    for model in models:
        with suppress(InputError):
            load(model.first, weights)


def legend(words: bool) -> str:
    """Say how to read a map of subwords, or of the words that they were merged into."""
    if not words:
        return "Rows and columns are the model's own subwords, which Whole words merges."
    return (
        "A word's column is the sum of its pieces, and its row the mean of its steps. A click "
        "forces the row's first step to the column's longest piece."
    )


def check_length(run: Run, example: Example) -> None:
    """Refuse an input that is too long to draw, unless it is a row of the run's own files."""
    if has_subwords(run) and not example.target and len(example.source) > LONGEST:
        raise InputError(
            f"This input has {len(example.source):,} subwords, and the page draws at most "
            f"{LONGEST}. Shorten it, or decode it with agmodel predict."
        )
