"""Why did it fail?"""

import streamlit as st

from agmodel.analysis import diagnosis, samples
from agmodel.analysis.inspection import same_subwords
from agmodel.analysis.labels import as_rows, counted, split_label
from agmodel.charts.text import visible
from agmodel.data.example import Example
from agmodel.runs.run import Run
from agmodel.ui import choices, controls, uploaded_data
from agmodel.ui.diagnose import views

LONGEST = 100  # longer inputs are too slow: a failure is decoded again for each of its steps
WHOLE = 10_000  # rows, which is enough for nearly any test file

available = controls.header("Diagnose", weights=True)
models = controls.choose_runs(available, controls.default_runs(available)[:2])
controls.require(models, weights=True)
run = models[0].first
task = run.task
splits = samples.shared_splits(models)
if not splits:
    uploaded_data.ask(available, "A diagnosis")
    st.stop()


def slice_label(split_or_length: str | int) -> str:
    if isinstance(split_or_length, str):
        return split_label(split_or_length)
    # A length may come from either of several splits, and then goes without a name.
    where = f", {as_rows(task.probed_splits[0])}" if len(task.probed_splits) == 1 else ""
    return counted(split_or_length, task.unit) + where


finding = st.container()
with st.container(horizontal=True):
    lengths = [length for length in task.lengths() if length <= LONGEST]
    slices: list[str | int] = [*splits, *lengths]
    chosen = choices.SLICE.pick(
        st.selectbox,
        "Split or length",
        slices,
        run.headline_split if run.headline_split in splits else splits[-1],
        format_func=slice_label,
        label_visibility="collapsed",
        width=250,
    )
    token = choices.TOKEN.pick_or_none(
        "Holding the token",
        run.record.data.source_vocabulary,
        format_func=visible,
        placeholder="With any token",
        label_visibility="collapsed",
        width=220,
    )
    sample = 200 if run.record.data.length_ratio < 2 else 50  # long outputs are slow
    is_on_files = bool(run.record.data.fingerprint)
    count = choices.COUNT.pick(
        st.selectbox,
        "At most",
        [50, 200, 1000, WHOLE],
        WHOLE if is_on_files else sample,
        format_func="Up to {:,} inputs".format,
        label_visibility="collapsed",
        width=240,
    )


def chosen_rows(model_run: Run) -> tuple[Example, ...]:
    """Return the rows that the menus ask for, in this model's tokens."""
    # The token and the length are the first model's, and may mean nothing in other subwords.
    if not same_subwords(run, model_run):
        same = samples.same_rows(run, model_run, chosen_rows(run))
        if same:
            return same
    if isinstance(chosen, str):
        return samples.of_split(model_run, chosen, count, token)
    return samples.at_length(model_run, chosen, count, token)


examples = [chosen_rows(model.first) for model in models]
if not all(examples):
    st.info("No input here holds that token.")
    st.stop()

with st.spinner("Decoding"):
    diagnosed = [
        views.Diagnosed(model, rows, diagnosis.summary(model.first, rows), palette.color)
        for model, rows, palette in zip(models, examples, controls.palettes(models), strict=True)
    ]
with finding:
    views.show_finding(diagnosed)
views.show_typical_failures(diagnosed)
split = chosen if isinstance(chosen, str) else ""
view = choices.VIEW.pick_view(views.views_of(run, split), views.VIEWS)
if picked := views.show(diagnosed, view, split):
    controls.open_on_attention(models, picked)
uploaded_data.ask(available, "A diagnosis of the other splits")
