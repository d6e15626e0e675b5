"""Where does it break?"""

from functools import partial

import pandas as pd
import streamlit as st

from agmodel.analysis import lengths as probes
from agmodel.analysis.inspection import trace_of
from agmodel.analysis.labels import group_label
from agmodel.charts.curves import length_curves
from agmodel.charts.error_map import error_map
from agmodel.charts.heatmap import close_up, whole
from agmodel.trace import Steering
from agmodel.ui import controls, figures
from agmodel.ui.text import plain

available = controls.header("Longer compositions", weights=True)
runs_column, reach_column, oracle_column = st.columns(
    [3, 2, 0.8], gap="medium", vertical_alignment="center"
)
with runs_column:
    groups = controls.choose_runs(available)
controls.require(groups)
task, trained = groups[0].first.task, groups[0].first.record.data.trained_lengths
lengths = task.lengths()
if len(lengths) > 1:
    start = probes.first_reach(groups[0].first)
    reach = reach_column.select_slider(f"Up to this many {task.unit}", lengths, start)
    lengths = [length for length in lengths if length <= reach]
with oracle_column:
    oracle, oracle_note = controls.oracle_toggle(groups, probes.has_guidance(groups[0].first))
labels, status = [group_label(group) for group in groups], st.empty()


def show_progress(label: str, length: int) -> None:
    text = plain(f"{label}: decoding {length} {task.unit}")
    status.progress(lengths.index(length) / len(lengths), text)


def pick_point() -> None:
    for point in st.session_state["accuracy-by-length"]["selection"]["points"]:
        st.session_state["probed-length"] = point["x"]
        if point.get("legendgroup") in labels:
            st.session_state["probed-run"] = point["legendgroup"]


tables = [
    probes.accuracy_by_length(group.first, lengths, oracle, partial(show_progress, label)).assign(
        run=label, condition=group.first.settings.condition
    )
    for group, label in zip(groups, labels, strict=True)
]
table = pd.concat(tables)
status.caption(
    f"Each point decodes up to {table.examples.max()} drawn inputs, live; click one to see them. "
    "Trained lengths are shaded, and there some inputs may be training rows. "
    + "Faint lines have the oracle off."
    * oracle
)
figure = length_curves(table, task.unit, trained)
figures.show_figure(
    figure, table, "accuracy-by-length", on_select=pick_point, selection_mode="points"
)
findings = (
    f"- **{plain(name)}** {probes.finding(t, task.unit)}"
    for name, t in zip(labels, tables, strict=True)
)
st.markdown("\n".join(findings))
figures.note(oracle_note)

st.subheader("Where it first goes wrong", anchor=False)
left, right = st.columns(2, gap="large")
label = left.selectbox("Model", labels, key="probed-run")
if st.session_state.get("probed-length") not in lengths:
    st.session_state["probed-length"] = lengths[-1]
length = right.selectbox(task.unit.capitalize(), lengths, key="probed-length")
group, color = groups[labels.index(label)], controls.colors_of(groups)[labels.index(label)]
with left:
    errors = probes.first_errors(group.first, lengths, oracle)
    if len(errors):
        draw = partial(error_map, errors, lengths, task.unit, color)
        figures.show_chart(lambda dark: draw(), lambda: errors, "first-errors")
    else:
        st.success("No errors at any of these lengths.")
with right:
    examples = probes.examples_at(group.first, length, oracle)
    chosen = st.dataframe(
        examples,
        hide_index=True,
        height=280,
        placeholder="",
        key=f"probed-{label}-{length}-{oracle}",
        on_select="rerun",
        selection_mode="single-row",
    )
text = examples.Input[next(iter(chosen.selection.rows), 0)]

with st.container(horizontal=True, vertical_alignment="center"):
    st.subheader("The chosen input", anchor=False, width="content")
    if st.button("Open on Attention", icon=":material/grid_on:"):
        controls.open_on_attention(groups, text, oracle)
trace = trace_of(
    group.first, text, Steering.of(oracle and bool(group.first.example(text).guidance))
)
figures.show_outcome(trace)
left, right = st.columns(2, gap="large")
with left:
    figures.show_heatmap(trace, "probed-attention", color, row_height=26)
if whole(trace).is_large:
    with right:
        window = close_up(trace, trace.first_error or 0)
        figures.show_heatmap(trace, "probed-close-up", color, window=window, row_height=24)
figures.note(figures.LEGEND)
