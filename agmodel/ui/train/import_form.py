"""Naming a pretrained model on the Train page, and importing one as it is."""

from pathlib import Path
from typing import Any

import streamlit as st

from agmodel.config import Settings
from agmodel.jobs.background import submit
from agmodel.pretrained.download import EXAMPLE
from agmodel.pretrained.revision import NO_EXTRA, check_extra, has_extra
from agmodel.pretrained.settings import PretrainedSettings, folder_name, import_settings
from agmodel.training.plan import Plan
from agmodel.ui.text import plain
from agmodel.ui.train.data_form import kept, persisted

OPEN = "import-model"  # the key of the menu
FIELD = "Model to import"
LANGUAGES = {"source_language": "Source language", "target_language": "Target language"}


def choose_model(label: str) -> dict[str, Any]:
    """Draw the fields that name a model and say how to address it, and return their settings."""
    about_name = (
        "A name on the Hugging Face Hub, such as openai-community/gpt2, or a folder here. "
        "It is downloaded when you start, unless it is here already."
    )
    st.text_input(label, EXAMPLE, help=about_name, width=420, **persisted(label))
    about_code = "Only for a multilingual model such as NLLB: its own code, such as eng_Latn."
    for place, (name, title) in zip(st.columns(2), LANGUAGES.items(), strict=True):
        place.text_input(title, help=about_code, **persisted(f"{label}-{name}"))
    about_template = "For a base language model that comes with one, but was not trained on it."
    st.checkbox("No chat template", help=about_template, **persisted(f"{label}-plain"))
    return _chosen(label)


def with_chosen_model(recipes: dict[str, Settings]) -> dict[str, Settings]:
    """Ask which model to fine-tune if any recipe needs one, and return the recipes with it."""
    tuning = [name for name, recipe in recipes.items() if isinstance(recipe, PretrainedSettings)]
    if not tuning:
        return recipes
    model = choose_model("Model to fine-tune")
    return recipes | {name: recipes[name].changed(**model) for name in tuning}


def check_installed(settings: Settings) -> None:
    """Raise an InputError if these settings need the extra, and it is missing."""
    if isinstance(settings, PretrainedSettings):
        check_extra()


def _chosen(label: str) -> dict[str, Any]:
    """Return the settings in the fields that were drawn under this label."""
    languages = {name: kept(f"{label}-{name}") for name in LANGUAGES}
    return {"pretrained": kept(label), "chat_template": not kept(f"{label}-plain"), **languages}


def show() -> None:
    """Draw the menu that imports a model."""
    label, icon = "Import a pretrained model", ":material/download:"
    with st.popover(label, icon=icon, key=OPEN, on_change="rerun"):
        if not has_extra():
            st.markdown(plain(NO_EXTRA))
            return
        st.caption("Look at a published model's attention, and steer it, with no training.")
        choose_model(FIELD)
        st.button("Import the model", type="primary", on_click=_start)


def _start() -> None:
    if name := kept(FIELD):
        submit([Plan(Path(folder_name(name)), import_settings(name, **_chosen(FIELD)))])
        st.session_state[OPEN] = False  # it would cover the job's progress
