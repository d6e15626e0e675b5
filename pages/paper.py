"""Do the paper's claims hold?"""

import streamlit as st

from agmodel.ui import choices, controls, display, screen
from agmodel.ui.paper import claims, figures

LISTS = {"Claims": claims.scorecard, "All claims": claims.every_claim}
CITATION = "Hupkes et al. 2018, “Learning compositionally through attentive guidance”"

on_phone = screen.width() == screen.PHONE
with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Paper", anchor=False, width="content")
    section = choices.SECTION.pick(
        st.selectbox, "Section", [*LISTS, *figures.FIGURES], label_visibility="collapsed", width=230
    )
    if not on_phone:
        display.note(CITATION)
if not any(model.shipped for model in controls.catalog().models):
    controls.no_runs()
if section in LISTS:
    LISTS[section]()
else:
    above = st.empty()
    finding = figures.draw(section)
    with above:
        display.finding(finding, figures.FIGURES[section].about)
if on_phone:  # above, it would push the chart off the screen
    display.note(CITATION)
