"""Is one model better than another?"""

import streamlit as st

from agmodel.analysis.labels import split_label
from agmodel.ui import choices, controls, display
from agmodel.ui.compare import uploads, views

groups = views.choose_runs(controls.header("Compare"))
controls.require(groups)
finding, task = st.container(), groups[0].dataset
row = st.container(horizontal=True, vertical_alignment="bottom")
with row:
    compared, named = views.of(groups, task)
if not compared:
    with row:
        uploads.offer(task)
    st.info("None of these runs has scores for single rows yet.")
    st.stop()
splits, usual = compared.splits, compared.runs[0].headline_split
with row:
    split = choices.COMPARED_SPLIT.pick(
        st.selectbox,
        "Test",
        splits,
        usual if usual in splits else splits[-1],
        format_func=split_label,
        width=260,
    )
    uploads.offer(task)
with finding:
    display.finding(*views.finding(compared, split))
uploads.show_how_they_were_read(compared)
views.show_intervals(compared, split)

view = choices.COMPARED_VIEW.pick_view(views.offered(compared, split), views.VIEWS)
if view == "table":
    views.show_table(compared, split)
elif view == "rows":
    views.show_rows(compared, named, split)
elif view == "settings":
    views.show_settings(compared)
else:
    views.show_slices(compared, split, view)
