"""A user's runs on the Train page: rename, download, delete."""

from functools import partial
from pathlib import Path

import streamlit as st

from agmodel import places
from agmodel.jobs.background import list_jobs
from agmodel.runs import manage
from agmodel.ui import controls
from agmodel.ui.text import plain


def show() -> None:
    busy = {job.run_folder for job, status in list_jobs() if status.active}
    own = (run for group in controls.catalog().groups if not group.shipped for run in group.runs)
    root = places.user_runs().absolute()
    folders = {
        run.path.relative_to(root).as_posix(): run.path for run in own if run.path not in busy
    }
    if not folders:
        return
    st.subheader("Your runs", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        folder = folders[st.selectbox("Run", list(folders), key="own-run")]
        # Keyed by folder, so that a click meant for one run can never land on another.
        with (
            st.popover("Rename", icon=":material/edit:"),
            st.form(f"rename-{folder}", border=False),
        ):
            name = st.text_input("New name", folder.name)
            renamed = st.form_submit_button("Rename it")
        packed = partial(manage.as_zip, folder)
        st.download_button(
            "Download", packed, f"{folder.name}.zip", on_click="ignore", icon=":material/download:"
        )
        with st.popover("Delete", icon=":material/delete:"):
            st.markdown(f"Delete **{plain(folder.name)}** for good?")
            deleted = st.button("Delete it", key=f"delete-{folder}", type="primary")
    if renamed:
        manage.rename(folder, name.strip())
    elif deleted:
        manage.delete(folder)
    if renamed or deleted:
        _forget_jobs(folder)
        st.rerun()


def _forget_jobs(folder: Path) -> None:
    for job, _ in list_jobs():
        if job.run_folder == folder:
            job.dismiss()
