"""Is one model better than another?"""

import streamlit as st

from agmodel.analysis.labels import split_label
from agmodel.ui import choices, controls, display
from agmodel.ui.compare import views
from agmodel.ui.text import plain

OPENS_ON = "inflection-german"

available = controls.header("Compare", usual=OPENS_ON)
row = st.container(horizontal=True)
with row:
    groups = views.choose_runs(available)
controls.require(groups)
with row:
    compared, groups = views.of(groups)
if not compared:
    st.info("None of these runs has scores for single rows yet.")
    st.stop()
run, splits = compared.models[0].runs[0], compared.splits
with row:
    usual = run.headline_split if run.headline_split in splits else splits[-1]
    split = choices.COMPARED_SPLIT.pick(
        st.selectbox, "Test", splits, usual, format_func=split_label, width=260
    )

verdicts = compared.verdicts(split, split_label(split).lower())
st.markdown("\n".join(f"- **{plain(v)}**" for v in verdicts) or "Add a model to compare with.")
reading = "An interval that crosses zero settles nothing."
notes = [reading, *compared.cautions(), run.task.credit]
display.note(" ".join(filter(None, notes)))
views.show_intervals(compared, split)
views.show_table(compared)

shown = {"length": "By length"}
shown |= {"feature": "By feature"} if run.record.data.tokenizer.has_features else {}
shown |= {"rows": "Rows that differ", "settings": "Settings that differ"} if verdicts else {}
view = choices.COMPARED_VIEW.pick(
    st.segmented_control,
    "View",
    list(shown),
    required=True,
    format_func=shown.__getitem__,
    label_visibility="collapsed",
)
if view == "rows":
    views.show_rows(compared, groups, split)
elif view == "settings":
    views.show_settings(compared)
else:
    views.show_slices(compared, split, view)
