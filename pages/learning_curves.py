"""How does guidance change learning?"""

import streamlit as st

from agmodel.analysis.inputs import NO_EXAMPLES
from agmodel.analysis.labels import seeds_shown, split_label
from agmodel.analysis.tables import final_scores, histories, score_table
from agmodel.charts.curves import learning_curves
from agmodel.charts.markup import caption, table, tag
from agmodel.measures import MEASURES, OF_LINKS
from agmodel.ui import choices, controls, display, side_by_side, snapshots

available = controls.header("Learning curves")
row = st.container(horizontal=True, vertical_alignment="bottom")
with row:
    groups = controls.choose_runs(available, also=controls.is_label_free)
    controls.require(groups)
    history = histories(groups)
    measures = [name for name in MEASURES if history[name].notna().any()]
    if not all(group.first.settings.stop_token for group in groups):  # its two accuracies are one
        measures = [name for name in measures if name != "length_given_accuracy"]
    measure = choices.MEASURE.pick(
        st.selectbox, "Measure", measures, format_func=MEASURES.__getitem__, width=210
    )
    names = list(
        dict.fromkeys(name for group in groups for name in group.first.record.data.digests)
    )
    splits = choices.SPLITS.pick_several(
        "Splits", names, format_func=split_label, placeholder="All", width=240
    )
    singles = choices.SINGLES.toggle("Single runs")
history = history[history.split.isin([split_label(name) for name in splits or names])]

spread = "Thin lines are the single runs. " if singles else "Bands run from the worst to the best. "
st.caption(
    f"{seeds_shown(groups)} "
    + (spread if any(group.runs[1:] for group in groups) else "")
    + "Only validation chooses the checkpoint; other splits are watched, on up to "
    + f"{max(group.first.settings.kind.sampled_rows for group in groups)} rows each."
)
figure = learning_curves(history, measure, singles, snapshots.frames(groups))
display.show_figure(figure, history, "learning-curves")

if inputs := snapshots.recorded_inputs(groups[0]):
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader("Watch attention form", anchor=False)
        key = choices.RECORDED_INPUT.pick(st.selectbox, "Input", inputs, width=360)
    snapshots.scrub(groups, key, "attention-in-training", chart="learning-curves")
else:
    st.caption(NO_EXAMPLES)

scores = final_scores(groups)
scores = scores[scores.split.isin(history.split.unique())]
if len(scores):
    measure = measure if measure in scores else measures[0]
    final = score_table(scores, measure)
    about = "Of the chosen checkpoints, on whole test sets: the mean, and the range over seeds."
    if measure in OF_LINKS and scores.inferred.any():
        inferred = scores[scores.inferred]
        where = (
            f"{run} ({', '.join(rows.split.unique())})" for run, rows in inferred.groupby("run")
        )
        about += f" Scored against inferred links: {'; '.join(where)}."
    side_by_side.show_html(
        "final-scores",
        tag("h3", f"Final scores: {MEASURES[measure].lower()}"),
        caption(about),
        table(list(final.columns), final.fillna("–").to_numpy().tolist()),
    )
