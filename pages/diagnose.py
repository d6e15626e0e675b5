"""Why did it fail?"""

import streamlit as st

from agmodel.analysis.inspection import (
    examples_at_length,
    examples_of,
    same_rows,
    same_subwords,
    shared_splits,
)
from agmodel.analysis.labels import counted, split_label
from agmodel.charts.text import visible
from agmodel.ui import choices, controls, uploaded_data
from agmodel.ui.diagnose import views

LONGEST = 100  # longer inputs are too slow: a failure is decoded again for each of its steps
WHOLE = 10_000  # rows, which is enough for nearly any test file

available = controls.header("Diagnose", weights=True)
row = st.container(horizontal=True)
with row:
    groups = controls.choose_runs(available)
controls.require(groups, weights=True)
run, task = groups[0].first, groups[0].first.task
splits = shared_splits(groups)
if not splits:
    uploaded_data.ask(available, "A diagnosis")
    st.stop()
with row:
    slices: list[str | int] = [*splits, *(n for n in task.lengths() if n <= LONGEST)]
    chosen = choices.SLICE.pick(
        st.selectbox,
        "Split or length",
        slices,
        run.headline_split if run.headline_split in splits else splits[-1],
        format_func=lambda n: split_label(n) if isinstance(n, str) else counted(n, task.unit),
        width=220,
    )
    tokens = run.record.data.source_vocabulary
    token = choices.TOKEN.pick_or_none(
        "Holding the token", tokens, format_func=visible, placeholder="Any", width=150
    )
    usual = 200 if run.record.data.length_ratio < 2 else 50
    count = choices.COUNT.pick(
        st.selectbox,
        "At most",
        [50, 200, 1000, WHOLE],
        WHOLE if run.record.data.fingerprint else usual,
        format_func="{:,}".format,
        width=100,
    )
examples = [
    examples_of(group.first, chosen, count, token)
    if isinstance(chosen, str)
    else examples_at_length(group.first, chosen, count, token)
    for group in groups
]
for place, other in enumerate(group.first for group in groups):
    # The token and the length are the first model's, and may mean nothing in other subwords.
    if not same_subwords(run, other):
        examples[place] = same_rows(run, other, examples[0]) or examples[place]

with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
    view = choices.VIEW.pick(
        st.segmented_control,
        "View",
        views.views_of(run),
        required=True,
        wrap=True,
        format_func=views.VIEWS.__getitem__,
        label_visibility="collapsed",
    )
    truly_guided = any(row.guidance and not task.is_inferred(row) for row in examples[0])
    st.caption(
        "An input counts once. Each failure of one seed of a model is classed by its first error. "
        + (
            "If looking in the wrong place is the cause, the right attention, at all steps or one, "
            "should repair it."
            if truly_guided
            else "These rows have no true guidance, so where a model looked is not judged."
        ),
        width=680,
    )
if not all(examples):
    st.info("No input here holds that token.")
elif picked := views.show(groups, examples, view):
    controls.open_on_attention(groups, picked)
uploaded_data.ask(available, "A diagnosis of the other splits")
