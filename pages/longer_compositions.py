"""Where does it break?"""

import time
from functools import partial

import pandas as pd
import streamlit as st

from agmodel.analysis import lengths as probes
from agmodel.analysis.inspection import trace_of
from agmodel.analysis.labels import group_label
from agmodel.charts.curves import length_curves
from agmodel.charts.error_map import error_map
from agmodel.steering import Steering
from agmodel.ui import controls, display
from agmodel.ui.text import plain

QUICK = 0.05  # seconds; cached results come sooner, and need no progress bar

available = controls.header("Longer compositions", weights=True)
row = st.container(horizontal=True, gap="medium", vertical_alignment="center")
with row:
    groups = controls.choose_runs(available)
controls.require(groups)
task, trained = groups[0].first.task, groups[0].first.record.data.trained_lengths
lengths = task.lengths()
if len(lengths) > 1:
    start = probes.first_reach(groups[0].first)
    reach = row.select_slider(f"Up to this many {task.unit}", lengths, start, width=380)
    lengths = [length for length in lengths if length <= reach]
with row:
    oracle, oracle_note = controls.oracle_toggle(groups, probes.has_guidance(groups[0].first))
labels, status = [group_label(group) for group in groups], st.empty()
began = time.monotonic()


def show_progress(label: str, length: int) -> None:
    if time.monotonic() - began > QUICK:
        text = plain(f"{label}: decoding {length} {task.unit}")
        status.progress(lengths.index(length) / len(lengths), text)


def pick_point() -> None:
    for point in st.session_state["accuracy-by-length"]["selection"]["points"]:
        st.session_state["probed-length"] = point["customdata"]
        if point.get("legendgroup") in labels:
            st.session_state["probed-run"] = point["legendgroup"]


tables = [
    probes.accuracy_by_length(group.first, lengths, oracle, partial(show_progress, label)).assign(
        run=label, model=group.first.settings.model, supervision=group.first.settings.supervision
    )
    for group, label in zip(groups, labels, strict=True)
]
table = pd.concat(tables)
status.caption(
    f"Each point decodes up to {table.examples.max()} drawn inputs with a model's first seed; "
    "click one to see them. Trained lengths are shaded, and may hold training rows. "
    + "Faint lines have the oracle off."
    * oracle
)
figure = length_curves(table, task.unit, trained)
display.show_figure(
    figure, table, "accuracy-by-length", on_select=pick_point, selection_mode="points"
)
findings = (
    f"- **{plain(name)}** {probes.finding(t, task.unit)}"
    for name, t in zip(labels, tables, strict=True)
)
st.markdown("\n".join(findings))
display.note(oracle_note)

st.subheader("Where it first goes wrong", anchor=False)
if st.session_state.get("probed-length") not in lengths:
    st.session_state["probed-length"] = lengths[-1]
with st.container(horizontal=True, vertical_alignment="bottom"):
    label = st.selectbox("Model", labels, key="probed-run", width=240)
    length = st.selectbox(task.unit.capitalize(), lengths, key="probed-length", width=110)
    group, color = groups[labels.index(label)], controls.colors_of(groups)[labels.index(label)]
    outcomes = probes.outcomes_at(group.first, length, oracle)
    text = st.selectbox("Input", outcomes, format_func=lambda text: f"{outcomes[text]}: {text}")
    if st.button("Open on Attention", icon=":material/grid_on:"):
        controls.open_on_attention(groups, text, oracle)

left, right = st.columns(2, gap="large")
with left:
    errors = probes.first_errors(group.first, lengths, oracle)
    if len(errors):
        draw = partial(error_map, errors, lengths, task.unit, color)
        display.show_chart(lambda dark: draw(), lambda: errors, "first-errors")
    else:
        st.success("No errors at any of these lengths.")
with right:
    guided = bool(group.first.example(text).guidance)
    trace = trace_of(group.first, text, Steering.of(oracle and guided))
    display.show_whole_trace(trace, "probed-attention", color=color, row_height=26)
    display.note(display.LEGEND)
