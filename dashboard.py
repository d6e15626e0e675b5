"""The dashboard: `streamlit run dashboard.py`."""

import os

import streamlit as st

from agmodel import paths, plugins
from agmodel.errors import InputError
from agmodel.runs.catalog import read_catalog
from agmodel.ui import (
    choices,  # noqa: F401  (it declares the URL's names)
    screen,
    url_state,
    warm_up,
)
from agmodel.ui.text import complain

# One thread a visitor: decodings this small lose more to sharing out the work than they gain.
os.environ.setdefault("OMP_NUM_THREADS", "1")

PAGES = {
    "overview": "Overview",
    "learning_curves": "Learning curves",
    "attention": "Attention",
    "longer_compositions": "Longer compositions",
    "diagnose": "Diagnose",
    "compare": "Compare",
    "paper": "Paper",
    "train": "Train",
}


def no_training() -> None:
    """Stand in for the Train page on a read-only server, for links that lead there."""
    st.title("Train", anchor=False)
    st.info("This server is read-only, so it takes no files and trains nothing.")


def main() -> None:
    """Draw the menu of pages, and run the page that the visitor is on."""
    st.set_page_config("Attentive guidance", "🎯", layout="wide")
    pages = [
        st.Page(paths.page(name), title=title, url_path=name)
        for name, title in PAGES.items()
        if name != "train" or not paths.read_only()
    ]
    if paths.read_only():
        pages.append(st.Page(no_training, title="Train", url_path="train", visibility="hidden"))
    screen.take_report()
    url_state.keep_in_url()
    page = st.navigation(pages, position="top")
    screen.watch()
    url_state.begin_page(page.title)
    try:
        plugins.load(plugins.in_environment())
        catalog = read_catalog()
        st.session_state["catalog"] = catalog
        for problem in catalog.problems:
            url_state.notice(problem.message)
        page.run()
    except InputError as error:
        complain(error)
    finally:
        warm_up.start()


# As an App, this file also runs first when a server's first request is a link to another page.
app = st.App(main)
