"""Choosing the data on the Train page, and showing how it was read."""

import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from agmodel.analysis.labels import split_label
from agmodel.charts.heatmap import Heatmap
from agmodel.config import preset, presets
from agmodel.data.corpus import DataFiles
from agmodel.data.example import Example
from agmodel.data.files import as_tsv, describe_row
from agmodel.data.uploads import File, Upload
from agmodel.runs.record import DataRecord
from agmodel.tasks import TASKS, make_task
from agmodel.training.preparation import describe_data, guide_task, read_task
from agmodel.ui import controls, side_by_side
from agmodel.ui.text import plain

GUIDANCE = {
    "auto": "From the file, or else learned",
    "given": "From the file",
    "learn": "Learned from the pairs",
    "diagonal": "Diagonal",
}
SHOWN_ROWS = 3


class Choice(NamedTuple):
    task: str
    upload: Upload | None
    changes: dict[str, Any]  # to the settings of every model


class Preview(NamedTuple):
    splits: pd.DataFrame
    notes: list[str]
    first_row: str
    rows: list[Example]
    data: DataRecord  # its guidance says where the links come from, or will


def persisted(name: str) -> dict[str, Any]:
    """The arguments with which a widget keeps its value while it is not shown."""
    return {"key": f"train-{name}", "persist_state": "session"}


def choose() -> Choice:
    kinds = ["A built-in task", "My files"]
    kind = st.segmented_control("Data", kinds, default=kinds[0], required=True, **persisted("data"))
    own = kind == "My files"
    with_presets = {settings.task for settings in presets().values()}
    tasks = [
        name for name, each in TASKS.items() if bool(each.generated) != own and name in with_presets
    ]
    task = tasks[0]
    if tasks[1:]:
        tasks.sort(key="custom".__ne__)
        task = st.selectbox("Task", tasks, format_func=lambda n: TASKS[n].title, **persisted(kind))
    if not own:
        return Choice(task, None, {})
    train = _files("Training file")
    with st.expander("Validation and test files"):
        validation, tests = _files("Validation file"), _files("Test files", several=True)
    st.download_button(
        "An example file",
        lambda: as_tsv(make_task(preset("lookup-guided")).split("train")),
        "example.tsv",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )
    guidance = st.selectbox(
        "Guidance", GUIDANCE, format_func=GUIDANCE.__getitem__, **persisted("links")
    )
    upload = Upload.of(train[0], next(iter(validation), None), tests) if train else None
    return Choice(task, upload, {"guidance": guidance})


def _files(label: str, several: bool = False) -> list[File]:
    """An uploader forgets its files on another page, so the session keeps them."""
    state, field, store = st.session_state, f"upload-{label}", f"files-{label}"
    forgotten = f"forgotten-{label}"

    def uploaded() -> list[File]:
        given = state[field] if several else [state[field]]
        return [(file.name, file.getvalue()) for file in given if file]

    def keep(others: list[File]) -> None:
        state[store] = list(dict.fromkeys(others + uploaded()))

    st.file_uploader(
        label,
        accept_multiple_files=several,
        key=field,
        on_change=lambda: keep(state[forgotten] if several else []),
    )
    files, shown = state.get(store, []), uploaded()
    earlier = state[forgotten] = [file for file in files if file not in shown]
    if earlier:
        names = plain(", ".join(name for name, _ in earlier))
        st.button(names, f"drop-{label}", "Remove", keep, ([],), icon=":material/close:")
    return files


def choose_reading() -> dict[str, Any]:
    changes: dict[str, Any] = {}
    with st.expander("Columns and tokens"):
        st.caption("Give a column's number, counted from 1, or its name in the header.")
        for place, role in zip(
            st.columns(4), ("source", "target", "guidance", "features"), strict=True
        ):
            label = f"{role.capitalize()} column"
            changes[f"{role}_column"] = place.text_input(
                label, placeholder="Usual", **persisted(role)
            ).strip()
        for place, side in zip(st.columns(2), ("source", "target"), strict=True):
            changes[f"{side}_tokens"] = place.segmented_control(
                f"Split {side}s into",
                ["words", "characters"],
                format_func=str.capitalize,
                **persisted(f"{side}-tokens"),
            )
    return {name: value for name, value in changes.items() if value}


@st.cache_data(max_entries=16, show_spinner="Reading the data")
def read(preset_name: str, changes: dict[str, Any], upload: Upload | None) -> Preview:
    settings = preset(preset_name).changed(**changes)
    with tempfile.TemporaryDirectory() as scratch:
        task = read_task(settings, DataFiles.of(upload.write(Path(scratch)) if upload else None))
    first_row, guidance_source = describe_row(task.split("train")[0]), settings.guidance
    splits = [_describe_split(name, task.split(name)) for name in task.split_names]
    if guidance_source == "auto":
        guidance_source = "given" if splits[0]["With guidance"] else "learn"
    if (
        guidance_source == "diagonal"
    ):  # learning is left to the jobs, so that the page does not wait
        task, _ = guide_task(settings, task, lambda done, total: None)
    data = describe_data(task, guidance_source)
    sources, targets = len(data.source_vocabulary), len(data.target_vocabulary)
    sizes = f"The vocabularies hold {sources:,} source and {targets:,} target tokens."
    notes = [upload.in_own_names(note) if upload else note for note in data.notes]
    rows = [] if guidance_source == "learn" else task.subset("train", SHOWN_ROWS)
    return Preview(pd.DataFrame(splits), [sizes, *notes], first_row, rows, data)


def _describe_split(name: str, rows: list[Example]) -> dict[str, Any]:
    return {
        "Split": split_label(name),
        "Rows": len(rows),
        "With guidance": sum(bool(row.guidance) for row in rows),
        "Longest source": max(len(row.source) for row in rows),
        "Longest target": max(len(row.target) for row in rows),
    }


def show(preview: Preview) -> None:
    st.dataframe(preview.splits, hide_index=True, row_height=28)
    st.caption(plain(" ".join(preview.notes)))
    st.markdown("**The first training row, as it was read**")
    st.text(preview.first_row.replace("  |  ", "\n"))
    guidance_source, rows = preview.data.guidance, preview.rows or _rows_of_a_run(preview.data)
    if not rows:
        st.info("The links are inferred when training starts. A few are shown here after it.")
    elif guidance_source != "given":
        st.markdown(
            f"**Inferred links of a few training rows:** {GUIDANCE[guidance_source].lower()}"
        )
    elif any(row.guidance for row in rows):
        st.markdown("**The guidance of a few training rows**")
    else:
        return
    if maps := [Heatmap.of_guidance(*row, inferred=guidance_source != "given") for row in rows]:
        side_by_side.show(
            "guidance", [side_by_side.Panel(f"Row {n}", heatmap=m) for n, m in enumerate(maps, 1)]
        )


def _rows_of_a_run(data: DataRecord) -> list[Example]:
    """With the links that a run has inferred from the same pairs in the same way."""
    for run in (run for group in controls.catalog().groups for run in group.runs):
        its = run.record.data
        same = (its.guidance, its.pair_digests) == (data.guidance, data.pair_digests)
        if same and its.kept and run.has_begun:
            return run.task.subset("train", SHOWN_ROWS)
    return []
