"""Where did it look?"""

from dataclasses import replace

import streamlit as st

from agmodel.analysis.inspection import as_python, trace_of
from agmodel.analysis.overview import telling_input
from agmodel.errors import InputError
from agmodel.links import END
from agmodel.ui import controls, display, lab
from agmodel.ui.scene import EXTRA_CONTROLS, bound, current
from agmodel.ui.text import complain

CONTROL_LABELS = {"uniform": "Uniform", "shifted": "Shifted by one"}

available, scene = controls.header("Attention", weights=True), current()
text = telling_input(controls.story_groups(available))[1] if scene.input is None else scene.input
with st.container(horizontal=True, vertical_alignment="bottom"):
    st.text_input("Input", **bound("input", text))
    lab.example_picker(controls.chosen_runs(available))
    groups = controls.choose_runs(available)
controls.require(groups)
example = groups[0].first.example(text)

row = st.container(horizontal=True, vertical_alignment="center")
with row:
    oracle, oracle_note = controls.oracle_toggle(groups, has_guidance=bool(example.guidance))
    offered = EXTRA_CONTROLS if example.guidance else EXTRA_CONTROLS[:1]
    control = scene.control if scene.control in offered else None
    st.segmented_control(
        "In place of the oracle",
        offered,
        format_func=CONTROL_LABELS.__getitem__,
        label_visibility="collapsed",
        **bound("control", control),
    )
    stepping = st.toggle("Step through")
    hidden = st.toggle("Hide the answer")
steering = replace(scene, oracle=oracle, control=control).steering

lengths, refusals = [], {}
for index, group in enumerate(groups):
    try:
        lengths.append(len(trace_of(group.first, text, steering).steps))
    except InputError as error:
        refusals[index] = error
with row:
    step = None
    if stepping:
        last = max(max(lengths, default=0) - 1, 1)
        step = st.slider("Step", 0, last, 0, label_visibility="collapsed")
    else:
        st.space("stretch")  # keeps the edit buttons in their place
    lab.edit_controls([*example.source, END])

panels, colors = display.side_by_side(len(groups)), controls.colors_of(groups)
for index, group in enumerate(groups):
    with panels[index]:
        if index in refusals:
            controls.run_heading(group, colors[index])
            complain(refusals[index])
        else:
            view = lab.View(step, hidden)
            lab.run_panel(group, text, steering, view, colors[index], f"attention-{index}")

display.note(
    f"{display.LEGEND} Click a cell to make that step look there: ◆ marks forced attention, and » "
    f"an output that it changed. {'' if control else oracle_note}"
)
python = st.expander("This view in Python", key="python", on_change="rerun")
if python.open:
    python.code(as_python(groups, text, steering), wrap_lines=True)
