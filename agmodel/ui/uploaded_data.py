"""Files that a visitor uploads for runs that do not keep their rows. No other visitor gets them."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import streamlit as st

from agmodel import paths
from agmodel.analysis.labels import split_label
from agmodel.errors import InputError
from agmodel.runs.catalog import ModelRuns
from agmodel.runs.run import Run
from agmodel.ui import uploader
from agmodel.ui.text import complain, plain


def added_to(model: ModelRuns) -> ModelRuns:
    """Return the model with the rows that this visitor has uploaded for its first run."""
    uploaded = _uploaded().get(_key(model.first))
    return replace(model, runs=(uploaded, *model.runs[1:])) if uploaded else model


def lacking(models: Sequence[ModelRuns]) -> list[str]:
    """Return the splits whose rows some of these runs do not have."""
    splits = []
    for model in models:
        run = model.first
        if not run.has_rows:
            splits += [split for split in run.record.data.digests if split not in run.uploaded]
    return list(dict.fromkeys(splits))


def ask(available: Sequence[ModelRuns], purpose: str) -> None:
    """Say where the missing files come from, and take them for all the task's runs."""
    if not (splits := lacking(available)):
        return
    credit = available[0].first.task.credit or "They are the files that the runs were made with."
    names = ", ".join(split_label(split).lower() for split in splits)
    st.info(plain(f"{purpose} needs rows that these runs do not keep: {names}. {credit}"))
    if paths.read_only():
        st.caption("This server is read-only, and takes no files.")
        return
    files = st.file_uploader(
        "Add the files as they were published. They are kept for this visit, and for you alone.",
        accept_multiple_files=True,
        key=f"uploaded-{available[0].dataset}",
    )
    taken = st.session_state.setdefault("taken-files", set())
    before = len(taken)
    new_files = [file for file in files if file.file_id not in taken]
    for file in new_files:
        try:
            _add(available, file.name, file.getvalue())
            taken.add(file.file_id)
        except InputError as error:
            complain(error)
    if len(taken) > before:
        st.rerun()


def _add(models: Sequence[ModelRuns], name: str, content: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = uploader.write((name, content), Path(folder))
        for model in models:
            if not model.first.has_rows:
                run = added_to(model).first
                _uploaded()[_key(run)] = run.with_files(path)


def _key(run: Run) -> tuple[Path, str, int]:
    return run.path, run.record.id, run.record.step


def _uploaded() -> dict[tuple[Path, str, int], Run]:
    return st.session_state.setdefault("uploaded-rows", {})
