"""Where did it look?"""

import streamlit as st

from agmodel.analysis.inspection import as_python, has_subwords, heatmap_of
from agmodel.analysis.labels import seed_shown
from agmodel.charts.markup import caption
from agmodel.errors import InputError
from agmodel.heads.findings import has_several
from agmodel.links import END
from agmodel.steering import Steering
from agmodel.ui import choices, controls, decodings, pretrained, side_by_side
from agmodel.ui.attention import head_choice, head_panel, inputs
from agmodel.ui.text import complain

available = controls.header("Attention", weights=True, imported=True)
usual = inputs.usual_input(available)
with st.container(horizontal=True, vertical_alignment="bottom"):
    typed = inputs.input_boxes(available[0].first, usual)
    inputs.example_picker(controls.chosen_runs(available), available, usual)
    groups = controls.choose_runs(available)
controls.require(groups)
if not (typed.text or usual.text):
    st.info("Type an input. This model keeps no row of its data, so it has no example to show.")
    st.stop()

examples, refusals = {}, {}
for group in groups:
    try:
        examples[group] = inputs.example_of(group.first, typed)
    except InputError as error:
        refusals[group] = error
guided = [group for group, example in examples.items() if example.guidance]
inferred = any(group.first.headline_split in group.first.record.data.inferred for group in guided)

row = st.container(horizontal=True, vertical_alignment="center")
with row:
    may_be_guided = bool(guided or not examples)  # a typo leaves the controls as they were
    oracle, oracle_note = controls.oracle_toggle(groups, may_be_guided, inferred)
    control = inputs.choose_control(may_be_guided)
    stepping = choices.STEPPING.toggle("Step through")
    hidden = choices.HIDE.toggle("Hide the answer")
    subwords = any(has_subwords(group.first) for group in groups)
    words = subwords and choices.WORDS.toggle("Whole words")
steering = Steering(control or ("oracle" if oracle else "own"), tuple(inputs.edits().items()))

edited, decoded = inputs.edited_run(examples), {}
for group, example in examples.items():
    edits = steering.edits if edited and example.source == examples[edited].source else ()
    try:
        with row, pretrained.under_way(group.first, "Decoding"):
            wanted = Steering(steering.control, edits, head_choice.chosen(group))
            decoded[group] = decodings.decode(group.first, example, wanted)
    except InputError as error:
        refusals[group] = error
steps = max((len(each.trace.steps) for each in decoded.values()), default=0)
with row:
    inputs.edit_controls([*examples[edited].source, END] if edited else [], steps)
if not decoded:
    complain(refusals[groups[0]])
    st.stop()

several = {group: each for group, each in decoded.items() if has_several(group.first)}
head_choice.notice_if_unused(list(several))
maps = (heatmap_of(group.first, each.trace, words) for group, each in decoded.items())
stops = stepping and sorted({row.last_step for heatmap in maps for row in heatmap.rows})
player = side_by_side.Player(choices.STEP, "Step", stops, stops[0]) if stops else None
view = decodings.View(player, hidden, words, all_heads=True)
colors = {group: look.color for group, look in zip(groups, controls.looks(groups), strict=True)}
panels = [
    decodings.refusal(group, color, refusals[group])
    if group in refusals
    else decodings.panel(group, color, decoded[group], steering, view)
    for group, color in colors.items()
]
notes = [
    side_by_side.legend([panel.heatmap for panel in panels]),
    "Click a cell to make that step look there.",
    seed_shown(groups) if any(group.runs[1:] for group in groups) else "",
    "" if control else oracle_note,
    groups[0].first.task.credit,
]
more_notes = [head_choice.legend(list(several)), pretrained.legend(words) if subwords else ""]
side_by_side.show(
    "attention",
    panels,
    *(caption(" ".join(filter(None, each))) for each in (notes, more_notes)),
    player=player,
    on={
        "cell": lambda panel, *cell: inputs.click(examples, groups[panel], *cell),
        "heads": head_choice.choose,
    },
)

ranked, split = [], ""
if several and (ranking := choices.RANKING.expander("Which heads matter?")).open:
    with ranking:
        ranked, split = list(several), head_panel.show(several, colors)

python = choices.PYTHON.expander("This view in Python")
if python.open:
    steerings = {group: each.steering for group, each in decoded.items()}
    python.code(as_python(steerings, typed, ranked, split), wrap_lines=True)
