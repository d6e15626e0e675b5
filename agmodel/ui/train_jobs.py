"""Jobs on the Train page: their progress, and the latest ones' curves and attention, live."""

import streamlit as st

from agmodel.analysis.tables import histories
from agmodel.charts.curves import learning_curves
from agmodel.jobs.background import Job, Status, list_jobs
from agmodel.runs.catalog import Group, read_catalog
from agmodel.ui import controls, display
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
        own = (run for group in read_catalog().groups if not group.shipped for run in group.runs)
        begun = {run.path: run for run in own if run.has_begun}
        if groups := [Group(f.name, (begun[f],), False) for f in latest if f in begun]:
            _live(groups)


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
    history = histories(groups)
    display.show_figure(learning_curves(history, "sequence_accuracy"), history, "live-curves")
    key = recorded_inputs(groups[0])[0]
    show_recorded(groups, key, int(history.step.max()), "live-attention")
    if st.button("Open on Attention", icon=":material/grid_on:"):
        controls.open_on_attention(groups, key[1])
