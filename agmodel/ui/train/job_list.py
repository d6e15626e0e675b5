"""Jobs on the Train page: their progress, and the latest ones' curves and attention, live."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import streamlit as st

from agmodel.analysis import learning
from agmodel.analysis.labels import seeds_shown, split_label
from agmodel.analysis.tables import final_scores, histories, score_table
from agmodel.charts.curves import learning_curves
from agmodel.jobs.background import Job, Status, list_jobs
from agmodel.runs.catalog import ModelRuns, read_catalog
from agmodel.ui import controls, display, side_by_side
from agmodel.ui.fields import without_flags
from agmodel.ui.snapshots import recorded_inputs, show_recorded
from agmodel.ui.text import complain, plain

POLL_SECONDS = 1
LINGER_SECONDS = 5  # for which a dismissed job keeps its row
DISMISSED = "dismissed-jobs"  # in the session's state: each job, and when it was dismissed
STATES = {
    "starting": "starting",
    "queued": "waiting for a free core",
    "running": "training",
    "finished": "finished",
    "cancelled": "cancelled",
    "failed": "failed",
}


def show() -> None:
    """Draw the jobs, and draw them again every second while one is active.

    A click must not bring another action under the pointer, where a double click would meet it.
    So each button has a place of its own, and a dismissed job's row stays for a while.
    """
    dismissed = st.session_state.get(DISMISSED, [])
    earliest = time.monotonic() - LINGER_SECONDS
    st.session_state[DISMISSED] = [(job, when) for job, when in dismissed if when > earliest]
    busy = any(status.active for _, status in list_jobs())
    st.fragment(_jobs, run_every=POLL_SECONDS if busy else None)(busy)


def _jobs(was_busy: bool) -> None:
    """Draw a row for each job, and the latest one's results."""
    jobs = list_jobs()
    if any(status.active for _, status in jobs) != was_busy:
        st.rerun()  # the whole page, to start or stop polling and to list new runs
    rows: dict[Path, tuple[Job, Status | None]]
    rows = {job.folder: (job, None) for job, _ in st.session_state[DISMISSED]}
    rows |= {job.folder: (job, status) for job, status in jobs}
    if not rows:
        return
    latest, *earlier = sorted(rows, reverse=True)  # below its curves, or they would push those off
    with st.container():
        with st.container():
            _job_row(*rows[latest])
        with st.container():
            if jobs:
                latest_listed, _ = jobs[-1]
                _show_results(latest_listed)
        for folder in earlier:
            with st.container():
                _job_row(*rows[folder])


def _show_results(job: Job) -> None:
    models = _models_of(job.run_folders)
    if not models:
        return
    if models[0].first.record.imported:
        _offer_attention(models)
    else:
        _curves_and_maps(models)


def _models_of(folders: list[Path]) -> list[ModelRuns]:
    """Return the models that a job's runs belong to.

    While any of those runs trains, a model holds only the job's own runs. Afterwards it holds all
    its finished seeds.
    """
    catalog = read_catalog()
    own_runs = [run for run in catalog.own_runs if run.path in folders and run.has_begun]
    own_runs.sort(key=lambda run: folders.index(run.path))
    finished = all(run.record.finished for run in own_runs)
    models = []
    for model in dict.fromkeys(catalog.holding(run.path) for run in own_runs):
        assert model
        if finished:
            runs = [run for run in model.runs if run.record.finished]
        else:
            runs = [run for run in model.folders.values() if run in own_runs]
        models.append(replace(model, runs=tuple(runs)))
    return models


def _job_row(job: Job, status: Status | None) -> None:
    """Draw a job's progress and its buttons. A dismissed job has no status."""
    bar, buttons = st.columns([2, 1], vertical_alignment="center")
    first, *others = job.run_folders
    name = f"**{plain(first.name)}**" + (f" and {len(others)} more" if others else "")
    bar.progress(status.done if status else 0.0, f"{name}: {_state_in_words(status)}")
    active = status is not None and status.active
    idle = status is not None and not status.active
    finished = status is not None and status.state == "finished"
    actions: dict[str, tuple[Callable[[], None], bool]] = {
        "Cancel": (job.cancel, active),
        "Resume": (job.start, idle and not finished),
        "Dismiss": (partial(_dismiss, job), idle),
    }
    with buttons.container(horizontal=True, horizontal_alignment="right"):
        for label, (action, applies) in actions.items():
            key = f"{label.lower()}-{job.folder.name}"
            st.button(label, key=key, on_click=action, disabled=not applies)
    if status and status.error:
        complain(status.error)


def _state_in_words(status: Status | None) -> str:
    if not status:
        return "dismissed"
    text = status.stage.lower() or STATES[status.state]
    if status.seconds_left is not None:
        minutes, seconds = divmod(round(status.seconds_left), 60)
        text += f", about {minutes}:{seconds:02} left"
    return text


def _dismiss(job: Job) -> None:
    job.dismiss()
    st.session_state[DISMISSED].append((job, time.monotonic()))


def _curves_and_maps(models: list[ModelRuns]) -> None:
    """Show how the models do so far, on the split that is meant to tell them apart."""
    history = histories(models)
    first = models[0].first
    shown = history[history.split == split_label(first.headline_split)]
    if shown.empty:
        shown = history
    finished = all(run.record.finished for model in models for run in model.runs)
    display.finding(learning.finding(shown, "sequence_accuracy", finished))
    left, right = st.columns(2, gap="medium")
    with left:
        figure = learning_curves(shown, "sequence_accuracy", last_step=first.record.total_steps)
        row = display.show_figure(figure, history, "live-curves", main=True)
    with right:
        if inputs := recorded_inputs(models[0]):
            show_recorded(models, inputs[0], int(history.step.max()), "live-attention")
    with row:
        if st.button("Open on Compare", icon=":material/balance:", disabled=not finished):
            controls.open_on_compare(models)
        _offer_attention(models)
    if finished:
        _show_scores(models)


def _offer_attention(models: list[ModelRuns]) -> None:
    if st.button("Open on Attention", icon=":material/grid_on:"):
        controls.open_on_attention(models, recorded_inputs(models[0])[0].input)


def _show_scores(models: list[ModelRuns]) -> None:
    side_by_side.show_table("final-scores", score_table(final_scores(models), "sequence_accuracy"))
    notes = dict.fromkeys(note for model in models for note in model.first.record.data.notes)
    sentences = ["Sequence accuracy.", seeds_shown(models), *map(without_flags, notes)]
    display.note(" ".join(sentences))
