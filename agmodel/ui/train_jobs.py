"""Jobs on the Train page: their progress, and the latest ones' curves and attention, live."""

from dataclasses import replace
from pathlib import Path

import streamlit as st

from agmodel.analysis.labels import MEASURES, seeds_shown
from agmodel.analysis.tables import final_scores, histories, score_table
from agmodel.charts.curves import learning_curves
from agmodel.charts.markup import table
from agmodel.jobs.background import Job, Status, list_jobs
from agmodel.runs.catalog import Group, read_catalog
from agmodel.ui import comparison, controls, display, stage
from agmodel.ui.snapshots import recorded_inputs, show_recorded
from agmodel.ui.text import complain, plain

POLL_SECONDS = 2
STATES = {
    "starting": "starting",
    "queued": "waiting for a free core",
    "running": "training",
    "finished": "finished",
    "cancelled": "cancelled",
    "failed": "failed",
}


def show() -> None:
    busy = any(status.active for _, status in list_jobs())
    st.fragment(_jobs, run_every=POLL_SECONDS if busy else None)(busy)


def _jobs(was_busy: bool) -> None:
    jobs = list_jobs()
    if any(status.active for _, status in jobs) != was_busy:
        st.rerun()  # the whole page, to start or stop polling and to list new runs
    if not jobs:
        return
    with st.container(border=True):
        for job, status in jobs:
            _job_row(job, status)
        latest = [job.run_folder for job, _ in jobs if job.order.batch == jobs[-1][0].order.batch]
        groups = _pooled(latest)
        if groups and groups[0].first.record.imported:
            _offer_attention(groups)
        elif groups:
            _live(groups)


def _pooled(folders: list[Path]) -> list[Group]:
    """The runs in these folders that have begun, by model and in the folders' order."""
    groups = [
        replace(group, runs=runs)
        for group in read_catalog().groups
        if (runs := tuple(run for run in group.runs if run.path in folders and run.has_begun))
    ]
    return sorted(groups, key=lambda group: min(folders.index(run.path) for run in group.runs))


def _job_row(job: Job, status: Status) -> None:
    bar, buttons = st.columns([4, 1.2], vertical_alignment="center")
    text = f"**{plain(job.order.run)}**: {status.stage.lower() or STATES[status.state]}"
    if status.device:
        text += f" on {status.device.upper()}"
    if status.seconds_left is not None:
        minutes, seconds = divmod(round(status.seconds_left), 60)
        text += f", about {minutes}:{seconds:02} left"
    bar.progress(status.done, text)
    key = job.folder.name
    with buttons.container(horizontal=True, horizontal_alignment="right"):
        if status.active:
            st.button("Cancel", key=f"cancel-{key}", on_click=job.cancel)
        else:
            if status.state != "finished":
                st.button("Resume", key=f"resume-{key}", on_click=job.start)
            st.button("Dismiss", key=f"dismiss-{key}", on_click=job.dismiss)
    if status.error:
        complain(status.error)


def _live(groups: list[Group]) -> None:
    history, key = histories(groups), recorded_inputs(groups[0])[0]
    finished = all(run.record.finished for group in groups for run in group.runs)
    if finished:
        _scores(groups)
    with st.container(horizontal=True):
        if finished and st.button("Open on Compare", type="primary", icon=":material/balance:"):
            comparison.open_page(groups)
        _offer_attention(groups)
    display.show_figure(learning_curves(history, "sequence_accuracy"), history, "live-curves")
    show_recorded(groups, key, int(history.step.max()), "live-attention")


def _offer_attention(groups: list[Group]) -> None:
    if st.button("Open on Attention", icon=":material/grid_on:"):
        controls.open_on_attention(groups, recorded_inputs(groups[0])[0][1])


def _scores(groups: list[Group]) -> None:
    measure = min(group.first.settings.headline_measure for group in groups)  # one that all have
    scores = score_table(final_scores(groups), measure)
    stage.show_html("final-scores", table(list(scores.columns), scores.to_numpy().tolist()))
    notes = dict.fromkeys(note for group in groups for note in group.first.record.data.notes)
    display.note(" ".join([f"{MEASURES[measure]}. {seeds_shown(groups)}", *notes]))
