"""A visitor's test file, and other systems' predictions for it, on the Compare page."""

import re
import tempfile
from pathlib import Path, PureWindowsPath
from typing import Any, get_args

import streamlit as st

from agmodel import paths
from agmodel.comparison.cautions import how_outputs_were_read
from agmodel.comparison.models import ComparedModel
from agmodel.comparison.scoring import on_files
from agmodel.comparison.table import Comparison
from agmodel.config.reading import FileFormat
from agmodel.data.uploads import File
from agmodel.errors import InputError
from agmodel.messages import Message
from agmodel.ui import uploader
from agmodel.ui.fields import label, without_flags
from agmodel.ui.text import complain, plain

PREDICTIONS = (
    "One output a line, in the test file's order. A system is named after its file, and files "
    "such as rival.1.txt and rival.2.txt are its seeds."
)
TEXT_FIELDS = {
    "prediction_column": "If the predictions have several columns: the outputs' number or name.",
    "group_column": (
        "For a score on each group: a column's number or name. 3.1 is column 3's first feature."
    ),
    "encoding": "Such as cp1254, for files that are not UTF-8.",
}
OPTIONS = [*TEXT_FIELDS, "input_format", "skip_bad_rows"]


def offer(task: str) -> None:
    """Show the menu that takes the files. Each task has its own."""
    if paths.read_only():
        return
    menu = st.popover(
        "Your files", icon=":material/upload:", key="compare-uploads", on_change="rerun"
    )
    if not menu.open:
        return
    with menu:
        uploader.show("A test file", f"test-{task}")
        uploader.show("Other systems' predictions", f"outputs-{task}", True, PREDICTIONS)
        *places, last = [*st.columns(2), *st.columns(2)]
        for place, (name, help) in zip(places, TEXT_FIELDS.items(), strict=True):
            place.text_input(label(name), help=help, **_kept(name, task))
        formats = get_args(FileFormat)
        last.selectbox(
            "Input format", formats, None, placeholder="Default", **_kept("input_format", task)
        )
        st.checkbox("Skip bad rows", **_kept("skip_bad_rows", task))


def compared(models: tuple[ComparedModel, ...], task: str) -> Comparison | None:
    """Return the comparison on the visitor's files, or None if there are none or one is refused."""
    tests = uploader.held(f"test-{task}")
    outputs = uploader.held(f"outputs-{task}")
    if not (tests or outputs):
        return None
    options = _options(task)
    asked = models, tests, outputs, options
    last_asked, comparison = st.session_state.get("on-files", (None, None))
    if asked != last_asked:
        try:
            comparison = _scored(models, tests, outputs, options)
        except InputError as error:
            complain(Message(error.message, " So the models' own tests are shown."))
            return None
        st.session_state["on-files"] = asked, comparison
    return comparison


def show_how_they_were_read(comparison: Comparison) -> None:
    """Show each uploaded system's first output beside its answer, and the notes on its files."""
    if notes := how_outputs_were_read(comparison):
        st.caption(" ".join(plain(without_flags(note)) for note in notes))


def _scored(
    models: tuple[ComparedModel, ...],
    tests: list[File],
    outputs: list[File],
    options: dict[str, Any],
) -> Comparison:
    with st.spinner("Scoring your files"), tempfile.TemporaryDirectory() as scratch:
        test_paths = [uploader.write(file, Path(scratch, "test")) for file in tests]
        predictions = []
        for number, file in enumerate(outputs):
            path = uploader.write(file, Path(scratch, str(number)))
            predictions.append((_system(file[0]), path))
        return on_files(models, test_paths, predictions, options)


def _options(task: str) -> dict[str, Any]:
    """Return the options that the visitor has set."""
    options = {}
    for name in OPTIONS:
        value = st.session_state.get(_kept(name, task)["key"])
        options[name] = value.strip() if isinstance(value, str) else value
    return {name: value for name, value in options.items() if value}


def _kept(name: str, task: str) -> dict[str, Any]:
    """Return the arguments with which a field keeps its value until an unrelated file comes."""
    files = f"outputs-{task}" if name == "prediction_column" else f"test-{task}"
    return {"key": f"{name}-{uploader.lineage(files)}", "persist_state": "session"}


def _system(file_name: str) -> str:
    """Return the name of the system that wrote a file: rival, for rival.2.txt."""
    return re.sub(r"\.\d+$", "", PureWindowsPath(file_name).stem) or "Other"
