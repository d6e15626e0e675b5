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
finished = [group for group in available if group.first.record.finished]
if not finished:
    st.info("No run on this task has finished yet. Learning curves shows how far they are.")
    st.stop()
groups = controls.default_groups(finished)
controls.require(groups)

shared_input = summary.telling_input(tuple(groups[:2]))
views.show_finding(groups, shared_input)
views.show_maps(groups, shared_input)
with st.container(horizontal=True, horizontal_alignment="distribute"):
    for name, label in NEXT_PAGES.items():
        st.page_link(paths.page(name), label=label, icon=":material/arrow_forward:")

if tables := groups[0].first.task.rules():
    rules = choices.RULES.expander("What each table does")
    if rules.open:
        with rules:
            views.show_rules(tables)

additions = choices.ADDITIONS.expander("Our additions, and the other tasks")
if additions.open:
    with additions:
        views.show_additions(groups, finished)
        views.show_other_tasks()
