"""Do the paper's claims hold?"""

import streamlit as st

from agmodel.ui import choices, controls, paper

SECTIONS = {
    "Claims": paper.claims,
    "Figure 4": paper.grid,
    "Figure 5": paper.lookup_losses,
    "Figure 6": paper.lookup_scores,
    "Figure 7": paper.rewriting_scores,
    "Figure 8": paper.rewriting_curves,
    "Attention plots": paper.attention_plots,
    "Stop token": paper.stop_token,
    "State swapping": paper.state_swapping,
    "Two-part ablation": paper.ablation,
    "How little guidance": paper.guidance_share,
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
