"""Naming a pretrained model on the Train page, and importing one as it is."""

import streamlit as st

from agmodel.hub.fetching import EXAMPLE
from agmodel.hub.origin import NO_EXTRA, has_extra
from agmodel.jobs.background import submit
from agmodel.tasks.imported import import_settings, run_name
from agmodel.ui.text import plain
from agmodel.ui.train_data import kept


def choose_model(label: str) -> str:
    explained = (
        "An encoder-decoder's name on the Hugging Face Hub, or its folder on this machine. "
        "It is downloaded when you start, unless it is here already."
    )
    return st.text_input(label, EXAMPLE, help=explained, width=420, **kept(label)).strip()


def show() -> None:
    st.subheader("Import a pretrained model", anchor=False)
    if not has_extra():
        st.caption(plain(NO_EXTRA))
        return
    st.caption("Look at a published model's attention heads, and steer them, without any training.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = choose_model("Model to import")
        if st.button("Import the model", disabled=not name) and name:
            started = submit([(run_name(name), import_settings(name))])
            st.toast(plain(f"Importing {name}." if started else "This import is under way."))
