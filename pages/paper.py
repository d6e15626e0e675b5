"""Do the paper's claims hold?"""

import streamlit as st

from agmodel.ui import choices, controls
from agmodel.ui.paper import sections

SECTIONS = {
    "Claims": sections.claims,
    "Figure 4": sections.grid,
    "Figure 5": sections.lookup_losses,
    "Figure 6": sections.lookup_scores,
    "Figure 7": sections.rewriting_scores,
    "Figure 8": sections.rewriting_curves,
    "Attention plots": sections.attention_plots,
    "Stop token": sections.stop_token,
    "State swapping": sections.state_swapping,
    "Two-part ablation": sections.ablation,
    "How little guidance": sections.guidance_share,
}

st.title("Paper", anchor=False)
if not any(group.shipped for group in controls.catalog().groups):
    controls.no_runs()
st.markdown(
    "Hupkes, Singh, Korrel, Kruszewski and Bruni (2018), *Learning compositionally through "
    "attentive guidance*, set against our runs."
)
section = choices.SECTION.pick(
    st.segmented_control, "Section", list(SECTIONS), required=True, label_visibility="collapsed"
)
SECTIONS[section]()
