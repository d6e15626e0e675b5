"""The parts of the Attention page: picking an input, editing attention, and a run's panel."""

from typing import NamedTuple

import pandas as pd
import streamlit as st

from agmodel.analysis import inspection
from agmodel.analysis.diagnosis import unsteered
from agmodel.analysis.labels import group_label, split_label
from agmodel.runs.catalog import Group
from agmodel.steering import Steering
from agmodel.trace import Trace
from agmodel.ui import controls, display
from agmodel.ui.scene import current
from agmodel.ui.text import plain

OFFERED = 200


class View(NamedTuple):
    step: int | None  # when stepping through
    hidden: bool


def example_picker(groups: list[Group]) -> None:
    picker = st.popover("Pick an example", key="picker", on_change="rerun")
    if not picker.open:
        return
    with picker:
        group = groups[
            st.selectbox("Model", range(len(groups)), format_func=lambda i: group_label(groups[i]))
        ]
        splits = list(group.first.record.data.digests)
        start = splits.index(group.first.headline_split)
        split = st.selectbox("Split", splits, start, format_func=split_label)
        wanted = st.segmented_control(
            "Outcome", ["Any", "Right", "Wrong"], default="Any", required=True
        )
        judged = unsteered(group.first, inspection.examples_of(group.first, split, OFFERED))
        texts = [
            " ".join(o.example.source)
            for o in judged
            if wanted in ("Any", "Right" if o.correct else "Wrong")
        ]

        def pick() -> None:
            current().change("input", st.session_state["picked"])
            st.session_state["picker"] = False

        st.selectbox(
            f"Input ({len(texts)} of {len(judged)})", texts, None, key="picked", on_change=pick
        )


def edit(step: int, position: int) -> None:
    current().edits.append((step, position))


def undo() -> None:
    del current().edits[-1:]


def edit_controls(source: list[str]) -> None:
    edits = current().edits
    editor = st.popover("Edit", icon=":material/keyboard:", key="editor", on_change="rerun")
    if editor.open:
        with editor:
            _edit_form(source)
    st.button("Undo", icon=":material/undo:", disabled=not edits, on_click=undo)
    st.button("Reset", icon=":material/restart_alt:", disabled=not edits, on_click=edits.clear)


def _edit_form(source: list[str]) -> None:
    state = st.session_state
    with st.form("edit", border=False):
        st.caption("The same as clicking a cell. Steps and positions count from 0.")
        st.number_input("Step", min_value=0, value=1, key="edit-step")
        st.selectbox(
            "Looks at",
            range(len(source)),
            format_func=lambda position: f"{position}: {source[position]}",
            key="edit-position",
        )
        st.form_submit_button(
            "Force", on_click=lambda: edit(state["edit-step"], state["edit-position"])
        )


def run_panel(
    group: Group, text: str, steering: Steering, view: View, color: str, name: str
) -> None:
    run = group.first
    trace = inspection.trace_of(run, text, steering)
    changed = inspection.changed_steps(run, text, steering)
    last = len(trace.steps) - 1
    step = last if view.step is None else min(view.step, last)
    shown = trace
    if view.step is not None or view.hidden:
        wrote = 0 if view.step is None else step + (not view.hidden)
        shown, changed = (
            inspection.so_far(trace, step + 1, wrote),
            [s for s in changed if s < wrote],
        )

    badges = [display.outcome_badges(trace)] if not view.hidden and step == last else []
    badges.append(f":gray-badge[{plain(inspection.provenance(run, text))}]")
    if run.needs_oracle:
        badges.append(":gray-badge[Oracle always on]")
    controls.run_heading(group, color, " ".join(badges))
    if view.step is not None:
        st.markdown(_step_in_words(group, trace, step))
    focus = None if view.step is None else step
    display.show_whole_trace(shown, name, focus, color=color, on_click=edit, changed=changed)
    if view.step is not None:
        _step_tables(group, trace, step, view.hidden)
    elif not view.hidden and trace.correct is False:
        st.text(f"Answer: {_brief(trace.answer or [])}")


def _rule(group: Group, trace: Trace, step: int) -> tuple[str, str] | None:
    return group.first.task.rule_used(tuple(trace.source[:-1]), trace.output[:step])


def _step_in_words(group: Group, trace: Trace, step: int) -> str:
    position = trace.looked_at(step)
    weight = trace.attention[step][position]
    text = f"Step {step} looks at **{plain(trace.source[position])}** ({weight:.0%})"
    if rule := _rule(group, trace, step):
        text += f" and needs row **{plain(rule[1])}** of **{plain(rule[0])}**"
    return f"{text}."


def _step_tables(group: Group, trace: Trace, step: int, hidden: bool) -> None:
    rule = _rule(group, trace, step)
    outputs, table = st.columns([3, 2]) if rule and not hidden else (st.container(),) * 2
    if not hidden:
        chance = st.column_config.ProgressColumn(format="percent", min_value=0, max_value=1)
        candidates = pd.DataFrame(trace.candidates[step], columns=["Output", "Chance"])
        outputs.dataframe(
            candidates, hide_index=True, row_height=26, column_config={"Chance": chance}
        )
    if rule:
        with table:
            display.show_rules(group.first.task.rules(), rule)


def _brief(tokens: list[str], most: int = 24) -> str:
    return " ".join(tokens[:most]) + f" … ({len(tokens)} tokens)" * (len(tokens) > most)
