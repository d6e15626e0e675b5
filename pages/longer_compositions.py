"""Where does it break?"""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from agmodel.analysis import lengths as probes
from agmodel.analysis.inputs import typed
from agmodel.analysis.inspection import same_subwords
from agmodel.analysis.labels import counted, group_label, seed_shown, seeds_shown
from agmodel.analysis.tables import recorded_lengths
from agmodel.charts.curves import length_curves
from agmodel.charts.error_map import error_map
from agmodel.charts.markup import caption
from agmodel.runs.catalog import Group
from agmodel.steering import Steering
from agmodel.ui import choices, controls, decodings, display, side_by_side, uploaded_data
from agmodel.ui.text import plain

available = controls.header("Longer compositions", weights=True)
row = st.container(horizontal=True, gap="medium", vertical_alignment="center")
with row:
    groups = controls.choose_runs(available, also=controls.swaps_states)
controls.require(groups, weights=True)
task, trained = groups[0].first.task, groups[0].first.record.data.trained_lengths
own = {group: group.first.task.lengths() for group in groups}  # subwords give other lengths
lengths = sorted({length for each in own.values() for length in each})
measures = ["sequence_accuracy", "attention_accuracy"]
if all(group.first.settings.stop_token for group in groups):
    measures.insert(1, "length_given_accuracy")
if not all(own.values()):
    recorded = pd.concat(group.first.unsteered(recorded_lengths([group])) for group in groups)
    if len(recorded):
        st.caption(f"As recorded after training. {seeds_shown(groups)} Trained lengths are shaded.")
        figure = length_curves(recorded, task.unit, trained)
        display.show_figure(figure, recorded, "accuracy-by-length")
    uploaded_data.ask(available, "Decoding held-out inputs")
    st.stop()
with row:
    if len(lengths) > 1:
        label, start = f"Up to this many {task.unit}", probes.first_reach([g.first for g in groups])
        reach = choices.REACH.pick(st.select_slider, label, lengths, start, width=380)
        own = {g: [n for n in each if n <= reach] or each[:1] for g, each in own.items()}
    guided = [group.first for group in groups if probes.has_guidance(group.first)]
    inferred = any(run.headline_split in run.record.data.inferred for run in guided)
    oracle, oracle_note = controls.oracle_toggle(groups, bool(guided), inferred)
by_key, status = {group.key: group for group in groups}, st.empty()


def show_progress(group: Group, length: int) -> None:
    text = plain(f"{group_label(group)}: decoding {counted(length, task.unit)}")
    status.progress(own[group].index(length) / len(own[group]), text)


def pick_point(point: dict[str, Any]) -> None:
    choices.PROBED_LENGTH.set(point["x"])
    for key, group in by_key.items():
        if group_label(group) == point.get("legendgroup"):
            choices.PROBED_MODEL.set(key)


found = [
    probes.by_length(group, tuple(own[group]), oracle, partial(show_progress, group))
    for group in groups
]
table, seeds = pd.concat(each.own for each in found), pd.concat(each.seeds for each in found)
notes = [
    f"A point is up to {table.examples.max()} drawn inputs; click one to see them.",
    f"{seed_shown(groups)} Bands span all seeds.",
    "Trained lengths are shaded, and may hold training rows.",
]
if table.examples.min() < probes.ENOUGH <= table.examples.max():
    notes.append(f"The sentences skip lengths with under {probes.ENOUGH} inputs.")
if not same_subwords(*(group.first for group in groups)):
    notes.append("These models split an input differently, and each counts its own tokens.")
if oracle:
    notes.append("Faint lines have the oracle off.")
status.caption(" ".join([*notes, oracle_note]))
figure = length_curves(table, task.unit, trained)
display.show_figure(figure, table, "accuracy-by-length", on_pick=pick_point)
findings = (
    f"- **{plain(group_label(group))}** {plain(each.finding)}"
    for group, each in zip(groups, found, strict=True)
)
st.markdown("\n".join([*findings, "### Where it first goes wrong"]), anchors=False)

with st.container(horizontal=True, vertical_alignment="bottom"):
    key = choices.PROBED_MODEL.pick(
        st.selectbox, "Model", list(by_key), format_func=lambda k: group_label(by_key[k]), width=240
    )
    group, look = by_key[key], controls.looks(groups)[list(by_key).index(key)]
    lengths = own[group]
    usual = probes.breaking_length(found[groups.index(group)].own)
    length = choices.PROBED_LENGTH.pick(
        st.selectbox, task.unit.capitalize(), lengths, usual, width=110
    )
    outcomes = probes.outcomes_at(group.first, length, oracle)
    chosen = choices.PROBED_INPUT.pick(
        st.selectbox,
        "Input",
        list(outcomes),
        probes.first_failure(group.first, length),
        format_func=lambda text: f"{probes.verdict(outcomes[text])}: {text}",
    )
    example = outcomes[chosen].example
    if st.button("Open on Attention", icon=":material/grid_on:"):
        controls.open_on_attention(groups, typed(group.first, example.source), oracle)

steering = Steering.of(oracle)
decoded = decodings.decode(group.first, example, steering)
panel = decodings.panel(group, look.color, decoded, steering)
side_by_side.show("probed-attention", [panel], caption(side_by_side.legend([panel.heatmap])))

with (by_step := choices.FIRST_ERRORS.expander("The step of the first error, at every length")):
    if by_step.open and len(errors := probes.first_errors(group.first, lengths, oracle)):
        display.show_figure(error_map(errors, lengths, task.unit, look), errors, "first-errors")
    elif by_step.open:
        st.success("No errors at any of these lengths.")
uploaded_data.ask(available, "Decoding all held-out inputs")
