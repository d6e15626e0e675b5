"""What is attentive guidance, and does it work?"""

import streamlit as st

from agmodel import paths
from agmodel.ui import choices, controls
from agmodel.ui.overview import summary, views

NEXT_PAGES = {
    "learning_curves": "Watch them learn",
    "attention": "Try your own input",
    "longer_compositions": "Try longer inputs",
}

available = controls.header("Attentive guidance")
finished = [model for model in available if model.first.record.finished]
if not finished:
    st.info("No run on this task has finished yet. Learning curves shows how far they are.")
    st.stop()
models = controls.default_runs(finished)
controls.require(models)

shared_input = summary.telling_input(tuple(models[:2]))
views.show_finding(models, shared_input)
views.show_maps(models, shared_input)
with st.container(horizontal=True, horizontal_alignment="distribute"):
    for name, label in NEXT_PAGES.items():
        st.page_link(paths.page(name), label=label, icon=":material/arrow_forward:")

if tables := models[0].first.task.rules():
    rules = choices.RULES.expander("What each table does")
    if rules.open:
        with rules:
            views.show_rules(tables)

additions = choices.ADDITIONS.expander("Our additions, and the other tasks")
if additions.open:
    with additions:
        views.show_additions(models, finished)
        views.show_other_tasks()
