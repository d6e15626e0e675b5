"""A visitor's test file, and other systems' predictions for it, on the Compare page."""

import re
import tempfile
from pathlib import Path, PureWindowsPath

import streamlit as st

from agmodel import paths
from agmodel.comparison.models import ComparedModel
from agmodel.comparison.scoring import on_files
from agmodel.comparison.table import Comparison
from agmodel.errors import InputError
from agmodel.ui import uploader
from agmodel.ui.text import complain

PREDICTIONS = (
    "One output a line, in the test file's order. A system is named after its file, and files "
    "such as rival.1.txt and rival.2.txt are its seeds."
)
GROUPS = "For a score on each group: a column's number or name. 3.1 is column 3's first feature."


def offer(task: str) -> None:
    """Each task has its own files."""
    if paths.read_only():
        return
    label, icon = "Your files", ":material/upload:"
    with (menu := st.popover(label, icon=icon, key="compare-uploads", on_change="rerun")):
        if menu.open:
            uploader.show("A test file", f"test-{task}")
            uploader.show("Other systems' predictions", f"outputs-{task}", True, PREDICTIONS)
            st.text_input(
                "Group column", help=GROUPS, key=_group_key(task), persist_state="session"
            )


def compared(models: tuple[ComparedModel, ...], task: str) -> Comparison | None:
    """None if there are no files, or if they are refused."""
    tests, outputs = uploader.held(f"test-{task}"), uploader.held(f"outputs-{task}")
    column = st.session_state.get(_group_key(task), "").strip()
    if not (tests or outputs):
        return None
    asked = models, tests, outputs, column
    last, found = st.session_state.get("on-files", (0, 0))
    if asked != last:
        with st.spinner("Scoring your files"), tempfile.TemporaryDirectory() as scratch:
            files = [
                uploader.write(f, Path(scratch, str(n))) for n, f in enumerate(tests + outputs)
            ]
            systems = (_system(name) for name, _ in outputs)
            named = list(zip(systems, files[len(tests) :], strict=True))
            try:
                given = {"group_column": column} if column else {}
                found = on_files(models, files[: len(tests)], named, given)
            except InputError as error:
                complain(f"{error} So the models' own tests are shown.")
                return None
        st.session_state["on-files"] = asked, found
    return found


def _group_key(task: str) -> str:
    """A column's setting does not outlive its file."""
    return f"group-{hash(tuple(uploader.held(f'test-{task}')))}"


def _system(file_name: str) -> str:
    return re.sub(r"\.\d+$", "", PureWindowsPath(file_name).stem) or "Other"
