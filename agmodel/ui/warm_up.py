"""Loading torch, which takes seconds, before a page needs it."""

import threading
from functools import cache
from importlib import import_module

import streamlit as st

DELAY = 3  # seconds, in which the server is free to send the first page's scripts

_loading = threading.Lock()
_loaded = threading.Event()


@cache
def start() -> None:
    """Begin to load torch in the background, once for the whole server."""
    timer = threading.Timer(DELAY, _load)
    timer.daemon = True
    timer.start()


def wait() -> None:
    """Show a spinner until torch is loaded."""
    if not _loaded.is_set():
        with st.spinner("Loading the models"):
            _load()


def _load() -> None:
    with _loading:
        for name in ("agmodel.inference.metrics", "agmodel.runs.weights"):
            import_module(name)
        _loaded.set()
