"""Where did it look?"""

import streamlit as st

from agmodel.analysis.as_python import as_python
from agmodel.analysis.inspection import has_subwords, heatmap_of
from agmodel.analysis.labels import seed_shown
from agmodel.analysis.run_heads import has_several
from agmodel.charts.markup import caption
from agmodel.errors import InputError
from agmodel.runs.catalog import Group
from agmodel.steering import Steering
from agmodel.ui import choices, controls, decodings, display, side_by_side, subwords
from agmodel.ui.attention import continuation, edits, head_choice, head_panel, inputs, summary
from agmodel.ui.text import complain

available = controls.header("Attention", weights=True, imported=True)
default = inputs.default_input(available)
groups = controls.choose_runs(available)
controls.require(groups)
row = st.container(horizontal=True, vertical_alignment="center")
with row:
    typed = inputs.input_boxes(available[0].first, default)
    inputs.example_picker(groups, available, default)
if not (typed.text or default.text):
    st.info("Type an input. This model keeps no row of its data, so it has no example to show.")
    st.stop()

examples = {}
refusals = {}
decoded: dict[Group, decodings.Decoded] = {}
for group in groups:
    try:
        examples[group] = inputs.example_of(group.first, typed)
    except InputError as error:
        refusals[group] = error
several = [group for group in examples if has_several(group.first)]
any_subwords = any(has_subwords(group.first) for group in groups)
with row:
    control, about_control = inputs.choose_control(examples, lambda: head_choice.keep(decoded))
    stepping = choices.STEPPING.toggle("Step through")
    hidden = choices.HIDE.toggle("Hide the answer")
    words = any_subwords and choices.WORDS.toggle("Whole words")
    all_heads = bool(several) and choices.ALL_HEADS.toggle("All heads")
    can_block = any(group.first.predictor.can_block for group in examples)
    blocking = can_block and choices.BLOCKING.toggle("Block")
    options, side = inputs.more_options(bool(several))

steering = Steering(control, edits.current(), block=edits.blocked() if can_block else ())
edited = edits.edited_source(examples)
for group, example in examples.items():
    try:
        with row, subwords.decoding(group.first) as progress:
            wanted = steering if example.source == edited else Steering(control)
            wanted = head_choice.with_heads(group, example, wanted, options, progress)
            decoded[group] = decodings.decode(group.first, example, wanted, options, progress)
    except InputError as error:
        refusals[group] = error
if not decoded:
    complain(refusals[groups[0]])
    if steering.edits or steering.block:
        st.button("Remove the edits", on_click=edits.take_back, args=["Reset"])
    st.stop()
head_choice.notice_if_unused(several)

player = None
if stepping and not side:
    maps = (heatmap_of(group.first, each.trace, words) for group, each in decoded.items())
    stops = sorted({line.last_step for heatmap in maps for line in heatmap.rows})
    player = side_by_side.Player(choices.STEP, "Step", stops, stops[0])
view = decodings.PanelOptions(player, hidden, words, all_heads)
colors = {
    group: palette.color for group, palette in zip(groups, controls.palettes(groups), strict=True)
}


def panel(group: Group, color: str) -> side_by_side.Panel:
    """Return what the page shows of one model."""
    if group in refusals:
        return decodings.refusal(group, color, refusals[group])
    if side:
        return head_choice.self_attention(group, color, decoded[group], side, view)
    shown = decodings.panel(group, color, decoded[group], steering, view)
    if not (hidden or player):
        shown = continuation.above_the_map(shown, groups.index(group), group.first, decoded[group])
    return shown if hidden else head_choice.with_offers(shown, group, decoded[group])


def click(place: int, step: int, position: int) -> None:
    """Block or edit, after a click on a cell of the panel at `place`."""
    head_choice.keep(decoded)
    prompt = decoded[groups[place]].trace.prompt
    heatmap = panels[place].heatmap
    if blocking and heatmap:
        edits.toggle_block(heatmap.pieces_at(position))
    elif prompt is None or position < prompt + step:  # a step cannot look at what comes after it
        edits.add(examples, groups[place], step, position)


def act(action: str) -> None:
    """Do what a button in a panel names."""
    match action.split():
        case ["pick", step]:
            choices.STEP.set(step)
        case ["cell", *numbers]:
            click(*map(int, numbers))
        case _:
            edits.take_back(action)


def choose_heads(run: str, names: str) -> None:
    head_choice.choose(run, names, groups)


panels = [panel(group, color) for group, color in colors.items()]
notes = [
    "" if side else side_by_side.legend([each.heatmap for each in panels]),
    about_control,
    head_choice.legend(several) if all_heads else "",
    subwords.legend(words) if any_subwords and not side else "",
    seed_shown(groups) if any(group.runs[1:] for group in groups) else "",
    groups[0].first.task.credit,
]
display.finding(summary.finding(decoded, steering, view, side))
side_by_side.show(
    "attention",
    panels,
    caption(" ".join(filter(None, notes))),
    above=[summary.strip(typed, decoded, view, *([] if side else edits.tools(blocking)))],
    player=player,
    on={"heads": choose_heads, "action": act} | ({} if side else {"cell": click}),
)

ranked = {}
split = ""
if several:
    ranking = choices.RANKING.expander("Which heads matter?")
    if ranking.open:
        ranked = {group: each for group, each in decoded.items() if group in several}
    if ranked:
        with ranking:
            split = head_panel.show(ranked, colors)

python = choices.PYTHON.expander("This view in Python")
if python.open:
    steerings = {group: each.steering for group, each in decoded.items()}
    python.code(as_python(steerings, typed, options, side, ranked, split), wrap_lines=True)
