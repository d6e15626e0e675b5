"""A pretrained model on a page: it is slow to load and to decode, and may not be on the machine."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, suppress

import streamlit as st

from agmodel.analysis.inspection import has_subwords
from agmodel.data.example import Example
from agmodel.errors import InputError
from agmodel.pretrained.tokenizer import SubwordTokenizer
from agmodel.runs.catalog import Group
from agmodel.runs.run import Run
from agmodel.ui.text import plain

LONGEST = 256  # subwords; a trace grows with the square of this, for each of many heads


def under_way(run: Run, work: str) -> AbstractContextManager[object]:
    """Other models are too quick to need a spinner."""
    return st.spinner(plain(work)) if has_subwords(run) else nullcontext()


def load(run: Run, weights: bool = True) -> None:
    """Even the first tokenizer takes seconds, as it imports the library."""
    if isinstance(tokenizer := run.record.data.tokenizer, SubwordTokenizer):
        with under_way(run, f"Loading {tokenizer.pretrained.title}"):
            _ = run.predictor if weights else tokenizer.vocabulary()


def prepare(groups: Iterable[Group], weights: bool = False) -> None:
    """Load now what a page will need. If a model is missing, the part that needs it says so."""
    for group in groups:
        with suppress(InputError):
            load(group.first, weights)


def legend(words: bool) -> str:
    if not words:
        return "Rows and columns are the model's own subwords, which Whole words merges."
    return (
        "A word's column is the sum of its pieces, and its row the mean of its steps. A click "
        "forces the row's first step to the column's longest piece."
    )


def check_length(run: Run, example: Example) -> None:
    """A row of the run's own files is shown whatever its length."""
    if has_subwords(run) and not example.target and len(example.source) > LONGEST:
        raise InputError(
            f"This input has {len(example.source):,} subwords, and the page draws at most "
            f"{LONGEST}. Shorten it, or decode it with agmodel predict."
        )
