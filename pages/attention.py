"""Where did it look?"""

import streamlit as st

from agmodel.analysis.as_python import as_python
from agmodel.analysis.inspection import has_subwords
from agmodel.analysis.labels import seed_shown
from agmodel.analysis.maps import heatmap_of
from agmodel.analysis.run_heads import has_several
from agmodel.charts.markup import caption
from agmodel.errors import InputError
from agmodel.runs.catalog import ModelRuns
from agmodel.steering import Steering
from agmodel.ui import choices, controls, decodings, display, side_by_side, subwords
from agmodel.ui.attention import continuation, edits, head_choice, head_panel, inputs, summary
from agmodel.ui.text import complain

available = controls.header("Attention", weights=True, imported=True)
default = inputs.default_input(available)
models = controls.choose_runs(available)
controls.require(models)
row = st.container(horizontal=True, vertical_alignment="center")
with row:
    typed = inputs.input_boxes(available[0].first, default)
    inputs.example_picker(models, available, default)
if not (typed.text or default.text):
    st.info("Type an input. This model keeps no row of its data, so it has no example to show.")
    st.stop()

examples = {}
refusals = {}
decoded: dict[ModelRuns, decodings.Decoded] = {}
for model in models:
    try:
        examples[model] = inputs.example_of(model.first, typed)
    except InputError as error:
        refusals[model] = error
several = [model for model in examples if has_several(model.first)]
any_subwords = any(has_subwords(model.first) for model in models)
with row:
    control, about_control = inputs.choose_control(examples, lambda: head_choice.keep(decoded))
    stepping = choices.STEPPING.toggle("Step through")
    hidden = choices.HIDE.toggle("Hide the answer")
    words = any_subwords and choices.WORDS.toggle("Whole words")
    all_heads = bool(several) and choices.ALL_HEADS.toggle("All heads")
    can_block = any(model.first.predictor.can_block for model in examples)
    blocking = can_block and choices.BLOCKING.toggle("Block")
    ranking = bool(several) and choices.RANKING.toggle("Which heads matter?")
    options, side = inputs.more_options(bool(several))

steering = Steering(control, edits.current(), block=edits.blocked() if can_block else ())
edited = edits.edited_source(examples)
for model, example in examples.items():
    try:
        with row, subwords.decoding(model.first) as progress:
            wanted = steering if example.source == edited else Steering(control)
            wanted = head_choice.with_heads(model, example, wanted, options, progress)
            decoded[model] = decodings.decode(model.first, example, wanted, options, progress)
    except InputError as error:
        refusals[model] = error
if not decoded:
    complain(refusals[models[0]])
    if steering.edits or steering.block:
        st.button("Remove the edits", on_click=edits.take_back, args=["Reset"])
    st.stop()
head_choice.notice_if_unused(several)

player = None
if stepping and not side:
    maps = (heatmap_of(model.first, each.trace, words) for model, each in decoded.items())
    stops = sorted({line.last_step for heatmap in maps for line in heatmap.rows})
    player = side_by_side.Player(choices.STEP, "Step", stops, stops[0])
view = decodings.PanelOptions(player, hidden, words, all_heads)
colors = {
    model: palette.color for model, palette in zip(models, controls.palettes(models), strict=True)
}


def panel(model: ModelRuns, color: str) -> side_by_side.Panel:
    """Return what the page shows of one model."""
    if model in refusals:
        return decodings.refusal(model, color, refusals[model])
    if side:
        return head_choice.self_attention(model, color, decoded[model], side, view)
    shown = decodings.panel(model, color, decoded[model], steering, view)
    if not (hidden or player):
        shown = continuation.above_the_map(shown, models.index(model), model.first, decoded[model])
    return shown if hidden else head_choice.with_offers(shown, model, decoded[model])


def click(place: int, step: int, position: int) -> None:
    """Block or edit, after a click on a cell of the panel at `place`."""
    head_choice.keep(decoded)
    prompt = decoded[models[place]].trace.prompt
    heatmap = panels[place].heatmap
    if blocking and heatmap:
        edits.toggle_block(heatmap.pieces_at(position))
    elif prompt is None or position < prompt + step:  # a step cannot look at what comes after it
        edits.add(examples, models[place], step, position)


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
    head_choice.choose(run, names, models)


panels = [panel(model, color) for model, color in colors.items()]
notes = [
    "" if side else side_by_side.legend([each.heatmap for each in panels]),
    about_control,
    head_choice.legend(several) if all_heads else "",
    subwords.legend(words) if any_subwords and not side else "",
    seed_shown(models) if any(model.runs[1:] for model in models) else "",
    models[0].first.task.credit,
]
display.finding(summary.finding(decoded, steering, view, side))
ranked = {model: each for model, each in decoded.items() if ranking and model in several}
map_place, *beside = st.columns(2 if ranked else 1, gap="medium")
with map_place:
    side_by_side.show(
        "attention",
        panels,
        caption(" ".join(filter(None, notes))),
        above=[summary.strip(typed, decoded, view, *([] if side else edits.tools(blocking)))],
        player=player,
        on={"heads": choose_heads, "action": act} | ({} if side else {"cell": click}),
    )
split = ""
if ranked:
    with beside[0]:
        split = head_panel.show(ranked, colors)

python = choices.PYTHON.expander("This view in Python")
if python.open:
    steerings = {model: each.steering for model, each in decoded.items()}
    python.code(as_python(steerings, typed, options, side, ranked, split), wrap_lines=True)
