"""Choosing data, conditions and settings on the Train page."""

import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from agmodel.analysis.labels import split_label
from agmodel.charts.heatmap import guidance_trace
from agmodel.config import MODELS, Settings, preset, presets
from agmodel.config.settings import SUPERVISIONS
from agmodel.data.corpus import DataFiles
from agmodel.data.example import Example
from agmodel.data.files import as_tsv
from agmodel.data.uploads import Upload
from agmodel.errors import InputError
from agmodel.jobs.background import submit
from agmodel.tasks import TASKS, make_task
from agmodel.training.preparation import describe_data, guide_task, read_task
from agmodel.ui import display
from agmodel.ui.text import complain, plain

LARGEST = 1024  # wider networks are for the command line
GUIDANCE = {"given": "From the file", "align": "Learn alignments", "diagonal": "Diagonal"}


class Preview(NamedTuple):
    splits: pd.DataFrame
    notes: list[str]
    rows: list[Example]


def show() -> None:
    left, right = st.columns([2, 3], gap="large")
    with left:
        task, upload, guidance = _choose_data()
    if task == "custom" and not upload:
        right.info(
            "Upload a training file: one example a line, as source, target and perhaps guidance, "
            "with spaces between tokens. Tabs, CSV and JSON Lines all work."
        )
        return
    try:
        with right:
            preview = _preview(task, guidance, upload)
            _show_preview(preview)
    except InputError as error:
        with right:
            complain(upload.in_own_names(str(error)) if upload else error)
        return
    with left:
        offered = _offered(task)
        conditions = st.pills(
            "Conditions",
            offered,
            selection_mode="multi",
            default=list(offered)[:2],
            format_func=offered.__getitem__,
        )
        changes = _choose_settings(preset(f"{task}-guided")) | {"guidance": guidance}
        unguided = not preview.splits["With guidance"][0] and conditions != ["baseline"]
        if unguided:
            st.warning(
                "These rows have no guidance. Choose how to infer it, or train only a baseline."
            )
        if st.button("Start training", type="primary", disabled=unguided or not conditions):
            name = upload.name if upload else task
            submit(
                [(f"{name}-{c}", preset(f"{task}-{c}").changed(**changes)) for c in conditions],
                upload,
            )


def _offered(task: str) -> dict[str, str]:
    """The label of each of the task's presets, by its suffix; the first of each label."""
    own = [(name, s) for name, s in presets().items() if s.task == task and name.startswith(task)]
    own.sort(
        key=lambda item: (
            list(MODELS).index(item[1].model),
            list(SUPERVISIONS).index(item[1].supervision),
        )
    )
    firsts = {settings.label: name.removeprefix(f"{task}-") for name, settings in reversed(own)}
    return {firsts[settings.label]: settings.label for _, settings in own}


def _choose_data() -> tuple[str, Upload | None, str]:
    origin = st.segmented_control(
        "Data", ["A built-in task", "My files"], default="A built-in task", required=True
    )
    if origin == "A built-in task":
        names = [name for name, kind in TASKS.items() if kind.generated]
        return (
            st.selectbox("Task", names, format_func=lambda name: TASKS[name].title),
            None,
            "given",
        )
    train = st.file_uploader("Training file")
    with st.expander("Validation and test files"):
        validation = st.file_uploader("Validation file")
        tests = st.file_uploader("Test files", accept_multiple_files=True)
    st.download_button(
        "An example file",
        lambda: as_tsv(make_task(preset("lookup-guided")).split("train")),
        "example.tsv",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )
    guidance = st.segmented_control(
        "Guidance", list(GUIDANCE), default="given", required=True, format_func=GUIDANCE.__getitem__
    )
    if not train:
        return "custom", None, guidance
    upload = Upload.of(
        _file(train), _file(validation) if validation else None, [_file(test) for test in tests]
    )
    return "custom", upload, guidance


def _file(uploaded: UploadedFile) -> tuple[str, bytes]:
    return uploaded.name, uploaded.getvalue()


@st.cache_data(max_entries=16, show_spinner="Reading the data")
def _preview(task_name: str, guidance: str, upload: Upload | None) -> Preview:
    settings = preset(f"{task_name}-baseline").changed(guidance=guidance, batch_size=1)
    with tempfile.TemporaryDirectory() as scratch:
        task = read_task(settings, DataFiles.of(upload.write(Path(scratch)) if upload else None))
    task, origin = guide_task(settings, task, lambda done, total: None)
    data = describe_data(task, origin)
    splits = [
        {
            "Split": split_label(name),
            "Rows": len(rows),
            "With guidance": sum(bool(row.guidance) for row in rows),
            "Longest source": max(len(row.source) for row in rows),
            "Longest target": max(len(row.target) for row in rows),
        }
        for name in task.split_names
        for rows in [task.split(name)]
    ]
    sources, targets = len(data.source_vocabulary), len(data.target_vocabulary)
    sizes = f"The vocabularies hold {sources:,} source and {targets:,} target tokens."
    notes = [upload.in_own_names(note) if upload else note for note in data.notes]
    return Preview(pd.DataFrame(splits), [sizes, *notes], task.subset("train", 3))


def _show_preview(preview: Preview) -> None:
    st.dataframe(preview.splits, hide_index=True, row_height=28)
    st.caption(plain(" ".join(preview.notes)))
    st.markdown("**The guidance of a few training rows**")
    for index, (panel, row) in enumerate(zip(st.columns(3), preview.rows, strict=False)):
        with panel:
            display.show_heatmap(guidance_trace(row), f"guidance-{index}", row_height=26)


def _choose_settings(usual: Settings) -> dict[str, Any]:
    """Only what the user sets; the rest is each condition's own recipe."""
    blank: dict[str, Any] = {"value": None, "placeholder": "Usual"}
    steps, hidden, seed = st.columns([1.3, 1.3, 1])
    changes = {
        "steps": steps.number_input("Steps", 1, 1_000_000, **blank),
        "hidden": hidden.number_input("Hidden size", 1, LARGEST, **blank),
        "seed": seed.number_input("Seed", 0, 2**31, usual.seed),
    }
    with st.expander("More settings"):
        left, right = st.columns(2)
        choice: dict[str, Any] = {"index": None, "placeholder": blank["placeholder"]}
        changes |= {
            "embedding": left.number_input("Embedding size", 1, LARGEST, **blank),
            "batch_size": right.number_input("Batch size", 1, 512, **blank),
            "learning_rate": left.number_input(
                "Learning rate", 1e-6, 1.0, step=1e-3, format="%g", **blank
            ),
            "teacher_forcing": right.number_input("Teacher forcing", 0.0, 1.0, step=0.1, **blank),
            "cell": left.selectbox("Cell", ["gru", "lstm"], format_func=str.upper, **choice),
            "alignment": right.selectbox("Alignment", ["dot", "mlp", "full-focus"], **choice),
            "guidance_share": left.number_input(
                "Share of rows guided", 0.0, 1.0, step=0.1, **blank
            ),
            "guidance_noise": right.number_input(
                "Noise in the guidance", 0.0, 1.0, step=0.1, **blank
            ),
        }
    return {name: value for name, value in changes.items() if value is not None}
