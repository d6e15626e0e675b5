"""One run's panel on the Diagnose page."""

import pandas as pd
import streamlit as st

from agmodel.analysis import diagnosis
from agmodel.charts.curves import cause_bars
from agmodel.data.example import Example
from agmodel.runs.run import Run
from agmodel.ui import figures
from agmodel.ui.text import plain

MOST_TOKENS = 20
CAUSE_COLUMNS = {
    "cause": "First error",
    "failures": "Failures",
    "oracle": "The oracle repairs",
    "one_step": "One step repairs",
}
FAILURE_COLUMNS = {
    "input": "Input",
    "cause": "First error",
    "first_error": "At step",
    "repair": "Repaired by",
    "output": "Output",
    "answer": "Answer",
}


def show(run: Run, examples: tuple[Example, ...], key: str) -> str | None:
    """Returns the input of a failure that the user has picked."""
    with st.spinner("Decoding, and trying repairs"):
        table = diagnosis.diagnose(run, examples)
    st.markdown(f"**{plain(diagnosis.finding(table))}**")
    picked = None
    if not table.correct.all():
        st.dataframe(diagnosis.by_cause(table).rename(columns=CAUSE_COLUMNS), hide_index=True)
        _slices(table, run.task.unit, key)
        picked = _failures(diagnosis.failures(table), key)
    _edit_trial(run, examples, int(table.repair_step.mode().get(0, 0)), key)
    return picked


def _slices(table: pd.DataFrame, unit: str, key: str) -> None:
    by = st.segmented_control(
        "Failures by",
        ["token", "length"],
        default="token",
        required=True,
        format_func=lambda name: f"By {name}",
        label_visibility="collapsed",
        key=f"by-{key}",
    )
    sliced = diagnosis.by_slice(table, by)
    if by == "token":
        figure = cause_bars(sliced.head(MOST_TOKENS), "Inputs that hold the token, worst first")
    else:
        figure = cause_bars(sliced, unit.capitalize())
    figures.show_figure(figure, sliced, f"failures-{key}")


def _failures(failures: pd.DataFrame, key: str) -> str | None:
    st.caption("Tick a row to open it on Attention.")
    picked = st.dataframe(
        failures[list(FAILURE_COLUMNS)].rename(columns=FAILURE_COLUMNS),
        hide_index=True,
        height=250,
        on_select="rerun",
        selection_mode="single-row",
        key=f"failing-{key}",
    )
    figures.offer_csv(failures, f"failing-inputs-{key}")
    return next((failures.input[row] for row in picked.selection.rows), None)


def _edit_trial(run: Run, examples: tuple[Example, ...], likeliest_step: int, key: str) -> None:
    st.markdown("**Try one edit on all these inputs**")
    left, right = st.columns(2)
    steps = max(len(example.target) for example in examples)
    step = left.number_input(
        "Step", 0, steps, likeliest_step, key=f"step-{key}-{steps}-{likeliest_step}"
    )
    positions = range(max(len(example.source) for example in examples) + 1)
    position = right.selectbox(
        "Looks at",
        positions,
        None,
        "Position {}".format,
        placeholder="Its guided position",
        key=f"position-{key}",
    )
    effect = diagnosis.try_edit(run, examples, step, position)
    with st.container(horizontal=True):
        for name, number in effect._asdict().items():
            st.metric(name.capitalize(), number)
