"""Do the paper's claims hold?"""

import streamlit as st

from agmodel.ui import choices, controls, display
from agmodel.ui.paper import claims, figures

LISTS = {"Claims": claims.scorecard, "All claims": claims.every_claim}

with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Paper", anchor=False, width="content")
    section = choices.SECTION.pick(
        st.selectbox, "Section", [*LISTS, *figures.FIGURES], label_visibility="collapsed", width=280
    )
    display.note("Hupkes et al. 2018, “Learning compositionally through attentive guidance”")
if not any(group.shipped for group in controls.catalog().groups):
    controls.no_runs()
if section in LISTS:
    LISTS[section]()
else:
    above = st.empty()
    finding = figures.draw(section)
    with above:
        display.finding(finding, figures.FIGURES[section].about)
