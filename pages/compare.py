"""Is one model better than another?"""

import streamlit as st

from agmodel.analysis.labels import split_label
from agmodel.ui import choices, controls, display
from agmodel.ui.compare import uploads, views

models = views.choose_runs(controls.header("Compare"))
controls.require(models)
task = models[0].dataset
finding = st.container()  # it stands above the controls that it depends on
row = st.container(horizontal=True, vertical_alignment="bottom")
with row:
    compared, models_by_name = views.compare(models, task)
if not compared:
    with row:
        uploads.offer(task)
    st.info("None of these runs has scores for single rows yet.")
    st.stop()
default_split = compared.runs[0].headline_split
if default_split not in compared.splits:
    default_split = compared.splits[-1]
with row:
    split = choices.COMPARED_SPLIT.pick(
        st.selectbox,
        "Test",
        compared.splits,
        default_split,
        format_func=split_label,
        width=260,
    )
    uploads.offer(task)
sentence, cautions = views.finding(compared, split)
with finding:
    display.finding(sentence, cautions)
uploads.show_how_they_were_read(compared)
views.show_intervals(compared, split)

view = choices.COMPARED_VIEW.pick_view(views.offered(compared, split), views.VIEWS)
if view == "table":
    views.show_table(compared, split)
elif view == "rows":
    views.show_rows(compared, models_by_name, split)
elif view == "settings":
    views.show_settings(compared)
else:
    views.show_slices(compared, split, view)
