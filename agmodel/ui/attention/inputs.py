"""The controls of the Attention page: the input, an example to pick, and edits of attention."""

import re
from collections.abc import Mapping, Sequence

import streamlit as st

from agmodel.analysis import inspection
from agmodel.analysis.diagnosis import unsteered
from agmodel.analysis.inputs import Typed, at_checkpoint, typed
from agmodel.analysis.labels import group_label, split_label
from agmodel.charts.text import visible
from agmodel.data.example import Example
from agmodel.errors import InputError
from agmodel.runs.catalog import Group
from agmodel.runs.run import Run
from agmodel.steering import Control
from agmodel.ui import choices, controls, pretrained, uploaded_data
from agmodel.ui.overview.summary import telling_input
from agmodel.ui.text import complain, plain

OFFERED = 200
CONTROLS: dict[Control, str] = {"uniform": "Uniform", "shifted": "Shifted by one"}


def usual_input(available: Sequence[Group]) -> Typed:
    """A run that cannot spell its inputs on this machine leaves the choice to the others."""
    groups = controls.usual_groups(available)
    for group in groups:
        try:
            pretrained.load_tokenizer(group.first)
        except InputError:
            if others := [other for other in available if other != group]:
                return usual_input(others)
            raise
    example = telling_input(tuple(groups))
    return example.input if example else Typed("")


def example_of(run: Run, text: Typed) -> Example:
    pretrained.load(run)
    example = inspection.example_of(run, text)
    pretrained.check_length(run, example)
    return example


def input_boxes(run: Run, usual: Typed) -> Typed:
    text = usual.text if choices.INPUT.text is None else choices.INPUT.text
    st.text_input("Input", **choices.INPUT.bound(text, takes_value=True))
    if not (known := run.record.data.feature_sets):
        return Typed(text)
    features = usual.features if choices.FEATURES.text is None else choices.FEATURES.text
    st.selectbox(
        "Features",
        known if features in known else [features, *known],
        format_func=lambda features: features or "None",
        accept_new_options=True,
        width=180,
        **choices.FEATURES.bound(features),
    )
    return Typed(text, features)


def example_picker(groups: Sequence[Group], available: Sequence[Group], usual: Typed) -> None:
    if groups[0].first.record.imported:  # it has one example, and no answers
        st.button("Sample input", on_click=choices.INPUT.set, args=[None], help=plain(usual))
        return
    picker = st.popover("Pick an example", key="picker", on_change="rerun")
    if not picker.open:
        return
    with picker:
        by_key = {group.key: group for group in groups}
        key = choices.PICKED_MODEL.pick(
            st.selectbox, "Model", list(by_key), format_func=lambda key: group_label(by_key[key])
        )
        try:
            _pick_input(by_key[key].first)
        except InputError as error:
            complain(error)
        uploaded_data.ask(available, "A wider choice")


def _pick_input(run: Run) -> None:
    """From a split that the visitor chooses or, without rows, from what the run recorded."""
    split, splits = "", run.task.split_names
    if splits:
        usual = run.headline_split if run.headline_split in splits else splits[-1]
        split = choices.PICKED_SPLIT.pick(
            st.selectbox, "Split", splits, usual, format_func=split_label
        )
    wanted = choices.PICKED_OUTCOME.pick(
        st.segmented_control, "Outcome", ["Any", "Right", "Wrong"], required=True
    )
    with pretrained.under_way(run, "Trying the examples"):
        inputs, tried = _offered(run, split, None if wanted == "Any" else wanted == "Right")

    def pick() -> None:
        if picked := st.session_state["picked"]:
            choices.INPUT.set(picked.text)
            choices.FEATURES.set(picked.features or None)
        st.session_state["picker"] = False

    st.selectbox(f"Input ({len(inputs)} of {tried})", inputs, None, key="picked", on_change=pick)


def _offered(run: Run, split: str, right: bool | None) -> tuple[list[Typed], int]:
    """The inputs with this outcome, and how many were tried. Any outcome needs no decoding."""
    if not split:
        traces = at_checkpoint(run)
        return [k.input for k, t in traces.items() if right in (None, t.correct)], len(traces)
    count = OFFERED if right is None else run.settings.kind.sampled_rows
    rows = inspection.examples_of(run, split, count)
    kept = (
        rows if right is None else [o.example for o in unsteered(run, rows) if o.correct == right]
    )
    return [typed(run, example.source) for example in kept], len(rows)


def choose_control(has_guidance: bool) -> Control | None:
    offered = list(CONTROLS)[: 1 + has_guidance]
    control = choices.CONTROL.among(offered, None, "In place of the oracle")
    st.segmented_control(
        "In place of the oracle",
        offered,
        format_func=CONTROLS.__getitem__,
        label_visibility="collapsed",
        **choices.CONTROL.bound(control, then=lambda: choices.ORACLE.set(None)),
    )
    return control


def edits() -> dict[int, int]:
    """The position that each edited step looks at, in the order of editing."""
    pairs = re.findall(r"(\d{1,6})-(\d{1,6})", choices.EDITS.text or "")
    return {int(step): int(position) for step, position in pairs}


def edit(step: int, position: int) -> None:
    _keep([*(pair for pair in edits().items() if pair[0] != step), (step, position)])


def edited_run(examples: Mapping[Group, Example]) -> Group | None:
    """Edits count this run's tokens, and so act only on runs that split the input as it does."""
    named = (group for group in examples if group.key == choices.EDITED_RUN.text)
    return next(named, next(iter(examples), None))


def click(examples: Mapping[Group, Example], group: Group, step: int, position: int) -> None:
    edited = edited_run(examples)
    if edited and examples[group].source != examples[edited].source:
        choices.EDITED_RUN.set(group.key, was=edited.key)
    edit(step, position)


def _keep(pairs: Sequence[tuple[int, int]]) -> None:
    choices.EDITS.set(",".join(f"{step}-{position}" for step, position in pairs) or None)


def edit_controls(source: Sequence[str], steps: int) -> None:
    pairs = list(edits().items())
    editor = st.popover(
        "Edit", icon=":material/keyboard:", disabled=not steps, key="editor", on_change="rerun"
    )
    if editor.open and steps:
        with editor:
            _edit_form(source, steps)
    st.button("Undo", icon=":material/undo:", disabled=not pairs, on_click=_keep, args=[pairs[:-1]])
    st.button("Reset", icon=":material/restart_alt:", disabled=not pairs, on_click=_keep, args=[[]])


def _edit_form(source: Sequence[str], steps: int) -> None:
    state = st.session_state
    with st.form("edit", border=False):
        st.caption("The same as clicking a cell. The map numbers its steps and positions.")
        st.selectbox("Step", range(steps), min(1, steps - 1), key="edit-step")
        st.selectbox(
            "Looks at",
            range(len(source)),
            format_func=lambda position: f"{position}: {visible(source[position])}",
            key="edit-position",
        )
        st.form_submit_button(
            "Force", on_click=lambda: edit(state["edit-step"], state["edit-position"])
        )
