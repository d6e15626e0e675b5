"""One run's panel on the Diagnose page."""

import pandas as pd
import streamlit as st

from agmodel.analysis import diagnosis
from agmodel.charts.bars import cause_bars
from agmodel.data.example import Example
from agmodel.runs.run import Run
from agmodel.ui import display
from agmodel.ui.text import plain

MOST_TOKENS = 20
VIEWS = {
    "token": "By token",
    "length": "By length",
    "inputs": "Failing inputs",
    "edit": "Try one edit",
}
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


def show(run: Run, examples: tuple[Example, ...], view: str, key: str) -> str | None:
    """One of the VIEWS, under the causes. Returns the input of a failure that the user picks."""
    with st.spinner("Decoding, and trying repairs"):
        report = diagnosis.report(run, examples)
    st.markdown(f"**{plain(report.finding)}**")
    failed = len(report.failures) > 0
    if failed:
        st.table(report.causes.rename(columns=CAUSE_COLUMNS), hide_index=True, border="horizontal")
    if view == "edit":
        _edit_trial(run, examples, report.likeliest_step, key)
    elif failed and view == "inputs":
        return _failures(report.failures, key)
    elif failed:
        sliced, title = report.slices[view], run.task.unit.capitalize()
        shown = sliced
        if view == "token":
            shown, title = sliced.head(MOST_TOKENS), "Inputs that hold the token, worst first"
        display.show_figure(cause_bars(shown, title), sliced, f"failures-{key}")
    return None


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
    display.offer_csv(failures, f"failing-inputs-{key}")
    return next((failures.input[row] for row in picked.selection.rows), None)


def _edit_trial(run: Run, examples: tuple[Example, ...], likeliest_step: int, key: str) -> None:
    st.caption("Make one step look at one place, in all these inputs.")
    row = st.container(horizontal=True)
    steps = max(len(example.target) for example in examples)
    step = row.number_input(
        "Step", 0, steps, likeliest_step, key=f"step-{key}-{steps}-{likeliest_step}"
    )
    positions = range(max(len(example.source) for example in examples) + 1)
    position = row.selectbox(
        "Looks at",
        positions,
        None,
        "Position {}".format,
        placeholder="Its guided position",
        key=f"position-{key}",
    )
    effect = diagnosis.try_edit(run, examples, step, position)
    st.markdown(
        f"Tried on {effect.tried}: it :green[**mends {effect.mended}**] "
        f"and :red[**breaks {effect.broken}**]."
    )
