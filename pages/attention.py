"""Where did it look?"""

import streamlit as st

from agmodel.analysis.inspection import as_python, example_of
from agmodel.analysis.overview import telling_input
from agmodel.charts.markup import caption
from agmodel.errors import InputError
from agmodel.steering import Steering
from agmodel.ui import choices, controls, decodings, lab, stage
from agmodel.ui.text import complain

available = controls.header("Attention", weights=True, imported=True)
with st.container(horizontal=True, vertical_alignment="bottom"):
    usual = telling_input(tuple(controls.story_groups(available)))
    typed = lab.input_boxes(available[0].first, usual.input)
    lab.example_picker(controls.chosen_runs(available), available)
    groups = controls.choose_runs(available)
controls.require(groups)

examples, refusals = {}, {}
for group in groups:
    try:
        examples[group] = example_of(group.first, typed)
    except InputError as error:
        refusals[group] = error
guided = [group for group, example in examples.items() if example.guidance]
inferred = any(group.first.headline_split in group.first.record.data.inferred for group in guided)

row = st.container(horizontal=True, vertical_alignment="center")
with row:
    may_be_guided = bool(guided or not examples)  # a typo leaves the controls as they were
    oracle, oracle_note = controls.oracle_toggle(groups, may_be_guided, inferred)
    control = lab.choose_control(may_be_guided)
    stepping = choices.STEPPING.toggle("Step through")
    hidden = choices.HIDE.toggle("Hide the answer")
steering = Steering(control or ("oracle" if oracle else "own"), tuple(lab.edits().items()))

decoded = {}
for group, example in examples.items():
    try:
        decoded[group] = decodings.decode(group.first, example, steering)
    except InputError as error:
        refusals[group] = error
traces = [each.trace for each in decoded.values()]
steps = max((len(trace.steps) for trace in traces), default=0)
with row:
    lab.edit_controls(traces[0].source if traces else [], steps)
if not decoded:
    complain(refusals[groups[0]])
    st.stop()

player = stage.Player(choices.STEP, "Step", range(steps), 0) if stepping else None
panels = [
    decodings.refusal(group, look.color, refusals[group])
    if group in refusals
    else decodings.panel(group, look.color, decoded[group], steering, player, hidden)
    for group, look in zip(groups, controls.looks(groups), strict=True)
]
notes = [
    stage.legend([panel.heatmap for panel in panels]),
    "Click a cell to make that step look there: ◆ marks forced attention, and » an output that it "
    "changed. These are the first seeds.",
    "" if control else oracle_note,
    groups[0].first.task.origin,
]
legend = caption(" ".join(filter(None, notes)))
stage.show("attention", panels, legend, player=player, on_click=lab.edit)

python = choices.PYTHON.expander("This view in Python")
if python.open:
    python.code(as_python(list(decoded), typed, steering), wrap_lines=True)
