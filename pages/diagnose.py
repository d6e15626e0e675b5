"""Why did it fail?"""

import streamlit as st

from agmodel.analysis.inspection import examples_at_length, examples_of
from agmodel.analysis.labels import split_label
from agmodel.ui import controls, diagnosis, display

LONGEST = 100  # every failure is decoded again for each step that might repair it

available = controls.header("Diagnose", weights=True)
row = st.container(horizontal=True)
with row:
    groups = controls.choose_runs(available)
controls.require(groups)
run, task = groups[0].first, groups[0].first.task
slices: list[str | int] = [*run.record.data.digests, *(n for n in task.lengths() if n <= LONGEST)]
chosen = row.selectbox(
    "Split or length",
    slices,
    slices.index(run.headline_split),
    lambda name: split_label(name) if isinstance(name, str) else f"{name} {task.unit}",
    width=260,
)
tokens = run.record.data.source_vocabulary
token = row.selectbox("Holding the token", tokens, None, placeholder="Any", width=170)
short_outputs = run.record.data.length_ratio < 2
count = row.selectbox("At most", [50, 200, 1000], int(short_outputs), width=110)
with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
    view = st.segmented_control(
        "View",
        diagnosis.VIEWS,
        default="token",
        required=True,
        format_func=diagnosis.VIEWS.__getitem__,
        label_visibility="collapsed",
    )
    st.caption(
        "Each failure is classed by its first error. If looking in the wrong place is the cause, "
        "then the right attention, at every step or at just one, should repair it.",
        width=680,
    )

panels, colors = display.side_by_side(len(groups), most=2), controls.colors_of(groups)
for index, group in enumerate(groups):
    with panels[index]:
        controls.run_heading(group, colors[index])
        if isinstance(chosen, str):
            examples = examples_of(group.first, chosen, count, token)
        else:
            examples = examples_at_length(group.first, chosen, count, token)
        if not examples:
            st.info("No input here holds that token.")
        elif text := diagnosis.show(group.first, examples, view, str(index)):
            controls.open_on_attention(groups, text)
