"""Where did it look?"""

from dataclasses import replace

import streamlit as st

from agmodel.analysis.inspection import as_python, trace_of
from agmodel.analysis.story import telling_input
from agmodel.errors import InputError
from agmodel.trace import END
from agmodel.ui import controls, figures, lab
from agmodel.ui.scene import EXTRA_CONTROLS, bound, current
from agmodel.ui.text import complain

CONTROL_LABELS = {"uniform": "Uniform", "shifted": "Shifted by one"}

available, scene = controls.header("Attention", weights=True), current()
input_column, picker_column, runs_column = st.columns([2, 1, 2.4], vertical_alignment="bottom")
with runs_column:
    groups = controls.choose_runs(available)
text = telling_input(controls.story_groups(available))[1] if scene.input is None else scene.input
input_column.text_input("Input", **bound("input", text))
controls.require(groups)
with picker_column:
    lab.example_picker(groups)
example = groups[0].first.example(text)

with st.container(horizontal=True, vertical_alignment="center"):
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
    slider = st.container(width="stretch")
    lab.edit_controls([*example.source, END])
steering = replace(scene, oracle=oracle, control=control).steering

panels, colors = figures.side_by_side(len(groups)), controls.colors_of(groups)
lengths = {}
for index, group in enumerate(groups):
    with panels[index]:
        controls.run_heading(group, colors[index])
        try:
            lengths[index] = len(trace_of(group.first, text, steering).steps)
        except InputError as error:
            complain(error)
last = max(max(lengths.values(), default=0) - 1, 1)
if not stepping:
    slider.space()  # keeps the edit buttons in their place
view = lab.View(
    slider.slider("Step", 0, last, 0, label_visibility="collapsed") if stepping else None, hidden
)
for index in lengths:
    with panels[index]:
        lab.run_panel(groups[index], text, steering, view, colors[index], f"attention-{index}")

figures.note(
    f"{figures.LEGEND} Click a cell to make that step look there: ◆ marks forced attention, and » "
    f"an output that it changed. {'' if control else oracle_note}"
)
with st.expander("This view in Python"):
    st.code(as_python(groups, text, steering), wrap_lines=True)
