"""How does guidance change learning?"""

import streamlit as st

from agmodel.analysis.labels import MEASURES
from agmodel.analysis.tables import final_scores, histories, score_table
from agmodel.charts.curves import learning_curves
from agmodel.ui import controls, display
from agmodel.ui.snapshots import input_label, recorded_inputs, show_recorded

available = controls.header("Learning curves")
row = st.container(horizontal=True, vertical_alignment="bottom")
with row:
    groups = controls.choose_runs(available)
controls.require(groups)
history = histories(groups)
measures = [name for name in MEASURES if history[name].notna().any()]
measure = row.selectbox("Measure", measures, format_func=MEASURES.__getitem__, width=300)
singles = row.toggle("Single runs")

curves = st.container()
st.subheader("Watch attention form", anchor=False)
row = st.container(horizontal=True, gap="large")
steps = sorted(history.step.unique().tolist())
step = row.select_slider("Training step", steps, steps[-1]) if len(steps) > 1 else steps[0]
key = row.selectbox("Input", recorded_inputs(groups[0]), format_func=input_label, width=360)
with curves:
    st.caption(
        "Lines are means over seeds, and bands run from the worst seed to the best. Only "
        "validation chooses the checkpoint; the other splits are watched, on up to 200 rows each."
    )
    display.show_figure(
        learning_curves(history, measure, singles, step), history, "learning-curves"
    )
show_recorded(groups, key, step, "attention-in-training")
display.note(display.LEGEND)

scores = final_scores(groups)
if len(scores):
    measure = measure if measure in scores else measures[0]
    st.subheader(f"Final scores: {MEASURES[measure].lower()}", anchor=False)
    st.caption("Of the chosen checkpoints, on whole test sets: the mean, and the range over seeds.")
    st.dataframe(score_table(scores, measure), hide_index=True)
