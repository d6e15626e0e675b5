"""How does guidance change learning?"""

import streamlit as st

from agmodel.analysis import learning
from agmodel.analysis.inputs import NO_EXAMPLES
from agmodel.analysis.labels import lines_shown, model_label, split_label
from agmodel.analysis.tables import final_scores, histories, score_table
from agmodel.charts.curves import learning_curves
from agmodel.measures import MEASURES, OF_LINKS
from agmodel.ui import choices, controls, display, snapshots

SHORT = 12  # characters; the maps of a longer input need more than half the page

available = controls.header("Learning curves")
models = controls.choose_runs(available, controls.default_runs(available)[:2])
controls.require(models)
history = histories(models)
measures = learning.measures(models, history)
measure = choices.MEASURE.among(measures, measures[0], "Measure")
all_splits = [name for model in models for name in model.first.record.data.digests]
all_splits = list(dict.fromkeys(all_splits))
splits = choices.SPLITS.several(all_splits, "Splits") or [learning.telling_split(models, history)]
split_labels = [split_label(name) for name in splits]
shown = history[history.split.isin(split_labels)]
singles = choices.SINGLES.is_on()

how_to_read = "Thin lines are the single seeds." if singles else lines_shown(shown)
how_to_read += learning.sample_note(models, splits)
for model in models:
    line = shown[shown.run == model_label(model)]
    if line[measure].isna().all():
        how_to_read += f" {model_label(model)} has no line, since it did not record this."
display.finding(learning.finding(shown, measure), how_to_read)

inputs = snapshots.recorded_inputs(models[0], splits[0])
is_long = bool(inputs) and len(str(inputs[0].input)) > SHORT
left, right = st.columns([4, 7] if is_long else 2, gap="medium")
with left:
    figure = learning_curves(shown, measure, singles, snapshots.frames(models))
    row = display.show_figure(figure, shown, "learning-curves", main=len(splits) == 1)
menu = row.popover("Other curves", key="curves-menu", on_change="rerun")
if menu.open:
    with menu:
        choices.MEASURE.pick(st.selectbox, "Measure", measures, format_func=MEASURES.__getitem__)
        choices.SPLITS.pick_several(
            "Splits", all_splits, format_func=split_label, placeholder=split_label(splits[0])
        )
        choices.SINGLES.toggle("Single seeds")
        if inputs:
            choices.RECORDED_INPUT.pick(st.selectbox, "Input of the maps", inputs, width=360)
with right:
    if inputs:
        key = choices.RECORDED_INPUT.among(inputs, inputs[0], "Input")
        snapshots.scrub(models, key, "attention-in-training", chart="learning-curves")
    else:
        display.note(NO_EXAMPLES)

details = choices.ALL_SPLITS.expander("Every split, and the final scores")
if details.open:
    with details:
        rows = max(model.first.settings.kind.sampled_rows for model in models)
        display.note(
            "Only validation chooses the checkpoint. Other splits are watched, "
            f"on up to {rows} rows each."
        )
        display.show_figure(learning_curves(history, measure, singles), history, "every-split")
        scores = final_scores(models)
        if len(scores):
            measure = measure if measure in scores else measures[0]
            inferred = measure in OF_LINKS and scores.inferred.any()
            caution = " Some are scored against inferred links." if inferred else ""
            display.note(
                f"{MEASURES[measure]} of the chosen checkpoints, on whole test sets: the mean, and "
                f"the range over seeds.{caution}"
            )
            st.dataframe(score_table(scores, measure), hide_index=True)
