"""A user's runs on the Train page: rename, download, delete, and bring one back."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from agmodel import paths
from agmodel.errors import InputError
from agmodel.jobs.background import delete_run, list_jobs, rename_run
from agmodel.runs import archives, manage
from agmodel.runs.catalog import own_key, read_catalog
from agmodel.ui import choices, controls, url_state
from agmodel.ui.fields import without_flags
from agmodel.ui.text import complain, plain

# Keys in the session's state.
CHOSEN = "own-run"
PROBLEM = "own-run-problem"
IMPORTS = "own-run-imports"


def show() -> None:
    """Draw the menu of the user's runs that are not in training, with the actions on one."""
    catalog = controls.catalog()
    root = paths.user_runs().absolute()
    problems = {folder: why for folder, why in catalog.problems if folder.is_relative_to(root)}
    ids = {run.path: run.record.id for run in catalog.own_runs}
    ids |= {folder: manage.id_of(folder) for folder in problems}
    busy = {folder for job, status in list_jobs() if status.active for folder in job.run_folders}
    st.subheader("Your runs", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        # No run is chosen for the user, or a second click could meet the next one's buttons.
        name = st.selectbox(
            "Run",
            sorted(_name(folder) for folder in ids.keys() - busy),
            index=None,
            format_func=lambda name: _label(name, problems.get(root / name)),
            key=CHOSEN,
            placeholder="Choose a run to rename, download or delete",
        )
        if name:
            _actions(root / name, ids[root / name])
        with st.popover("Import", icon=":material/upload:"):
            key = f"import-{st.session_state.get(IMPORTS, 0)}"
            st.file_uploader("A run's zip file", "zip", key=key, on_change=_import, args=(key,))
    if name and root / name in problems:
        st.caption(plain(problems[root / name]))
    if problem := st.session_state.pop(PROBLEM, None):
        complain(problem)


def _actions(folder: Path, run_id: str) -> None:
    """Draw the buttons that rename, download and delete one run."""
    key = f"{folder}-{run_id}"
    with st.popover("Rename", icon=":material/edit:", key=f"rename-{key}"):
        with st.form(f"rename-form-{key}", border=False):
            field = f"name-{key}"
            st.text_input("New name", folder.name, key=field)
            st.form_submit_button("Rename it", on_click=_rename, args=(folder, run_id, field))
        model = controls.catalog().holding(folder)
        if model and len(model.folders) > 1:
            with st.form(f"model-form-{key}", border=False):
                field = f"model-name-{key}"
                label = f"The name of its model, which has {len(model.folders)} runs"
                st.text_input(label, Path(model.name).name, key=field)
                arguments = folder, model.name, field
                st.form_submit_button("Rename the model", on_click=_rename_model, args=arguments)
    st.download_button(
        "Download",
        partial(archives.as_zip, folder),
        f"{folder.name}.zip",
        on_click="ignore",
        icon=":material/download:",
    )
    with st.popover("Delete", icon=":material/delete:", key=f"ask-{key}"):
        st.markdown(f"Delete **{plain(folder.name)}** for good?")
        st.button(
            "Delete it", f"delete-{key}", type="primary", on_click=_delete, args=(folder, run_id)
        )


def _rename(folder: Path, run_id: str, field: str) -> None:
    name = st.session_state[field].strip()
    if folder.exists() and name != folder.name:
        _attempt(lambda: rename_run(folder, run_id, name), folder)


def _rename_model(folder: Path, old: str, field: str) -> None:
    name = st.session_state[field].strip()

    def rename() -> Path:
        manage.rename_model(old, name)
        return folder

    if name != Path(old).name:
        _attempt(rename, folder)


def _delete(folder: Path, run_id: str) -> None:
    _attempt(lambda: delete_run(folder, run_id), folder)


def _import(field: str) -> None:
    if uploaded := st.session_state[field]:
        st.session_state[IMPORTS] = st.session_state.get(IMPORTS, 0) + 1  # empties the uploader
        _attempt(lambda: archives.from_zip(uploaded.getvalue()))


def _attempt(change: Callable[[], Path | None], was: Path | None = None) -> None:
    """Call `change`, which returns the run's new folder or None, and choose that run in the menu.

    `was` is the run's folder before the change. An error is kept for the page to show.
    """
    try:
        folder = change()
    except (InputError, OSError) as error:
        st.session_state[PROBLEM] = without_flags(error)
    else:
        st.session_state[CHOSEN] = folder and _name(folder)
        if was:
            _update_url_choices(was, folder)


def _update_url_choices(was: Path, now: Path | None) -> None:
    """Update the URL's choices after a run has moved from the folder `was` to `now`.

    They go on naming the run's model, or are dropped if that model is gone.
    """
    before = controls.catalog().holding(was)
    if not before:
        return
    catalog = read_catalog()
    folders = [now, *(run.path for run in before.folders.values())]
    holders = (catalog.holding(folder) for folder in folders if folder)
    after = next(filter(None, holders), None)

    old_keys = {own_key(name) for name in (before.name, *before.aliases)}
    if after:  # its other names still lead to it
        old_keys &= {before.key, own_key(_name(was))}
    chosen_keys = set(choices.RUNS.values or ())
    is_shown = before.dataset == choices.TASK.text or old_keys & chosen_keys
    datasets_left = {model.dataset for model in catalog.models}
    if is_shown and not after and before.dataset not in datasets_left:
        choices.TASK.set(None, was=before.dataset)
    elif after and before.dataset == choices.TASK.text:
        url_state.query()[choices.TASK.name] = [after.dataset]
    _replace_keys(old_keys, after.key if after else "")


def _replace_keys(old_keys: set[str], new_key: str) -> None:
    """Replace some models' keys in every choice that names one. An empty key drops them."""
    query = url_state.query()
    for choice in choices.NAMING_RUNS:
        values = []
        for value in query.pop(choice.name, []):
            key, colon, rest = value.partition(":")
            if key not in old_keys:
                values.append(value)
            elif new_key:
                values.append(new_key + colon + rest)
        if values:
            query[choice.name] = values


def _name(folder: Path) -> str:
    return folder.absolute().relative_to(paths.user_runs().absolute()).as_posix()


def _label(name: str, problem: str | None) -> str:
    """Return a run's name in the menu. One of a newer format does not open, but is not damaged."""
    if not problem:
        return name
    return f"{name} (damaged)" if " is damaged. " in problem else f"{name} (does not open here)"
