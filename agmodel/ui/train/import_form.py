"""Naming a pretrained model on the Train page, and importing one as it is."""

from pathlib import Path

import streamlit as st

from agmodel.jobs.background import submit
from agmodel.pretrained.download import EXAMPLE
from agmodel.pretrained.revision import NO_EXTRA, has_extra
from agmodel.pretrained.settings import import_settings, run_name
from agmodel.training.plan import Plan
from agmodel.ui.text import plain
from agmodel.ui.train.data_form import kept, persisted

OPEN, FIELD = "import-model", "Model to import"
LANGUAGES = {"source_language": "Source language", "target_language": "Target language"}


def choose_model(label: str) -> str:
    explained = (
        "A name on the Hugging Face Hub, such as openai-community/gpt2, or a folder here. "
        "It is downloaded when you start, unless it is here already."
    )
    return st.text_input(label, EXAMPLE, help=explained, width=420, **persisted(label)).strip()


def choose_languages(label: str) -> dict[str, str]:
    """The settings for the model that was chosen under this label."""
    explained = "Only for a multilingual model such as NLLB: its own code, such as eng_Latn."
    for place, (name, title) in zip(st.columns(2), LANGUAGES.items(), strict=True):
        place.text_input(title, help=explained, **persisted(f"{label}-{name}"))
    return _languages(label)


def _languages(label: str) -> dict[str, str]:
    return {name: kept(f"{label}-{name}") for name in LANGUAGES}


def show() -> None:
    label, icon = "Import a pretrained model", ":material/download:"
    with st.popover(label, icon=icon, key=OPEN, on_change="rerun"):
        if not has_extra():
            st.markdown(plain(NO_EXTRA))
            return
        st.caption("Look at a published model's attention, and steer it, with no training.")
        choose_model(FIELD)
        choose_languages(FIELD)
        st.button("Import the model", type="primary", on_click=_start)


def _start() -> None:
    if name := kept(FIELD):
        submit([Plan(Path(run_name(name)), import_settings(name).changed(**_languages(FIELD)))])
        st.session_state[OPEN] = False  # it would cover the job's progress
