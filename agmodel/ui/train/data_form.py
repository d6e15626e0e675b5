"""Choosing the data on the Train page, and showing how it was read."""

import tempfile
from pathlib import Path
from typing import Any, NamedTuple, get_args

import pandas as pd
import streamlit as st

from agmodel.analysis.labels import split_label
from agmodel.config import preset, presets
from agmodel.config.reading import ROLES, FileFormat, Splitting
from agmodel.data.advice import SPELL
from agmodel.data.ceiling import CEILING
from agmodel.data.example import Example
from agmodel.data.files import as_tsv, describe_row
from agmodel.data.splits import DataFiles
from agmodel.data.uploads import Upload
from agmodel.messages import Message, Setting
from agmodel.progress import no_progress
from agmodel.runs.record import DataRecord
from agmodel.tasks import TASKS, make_task
from agmodel.tasks.base import Task
from agmodel.training.preparation import describe_data, guide_task, read_task
from agmodel.ui import side_by_side, uploader
from agmodel.ui.display import DOWNLOAD_STYLE
from agmodel.ui.fields import GUIDANCE, label, without_flags
from agmodel.ui.text import plain
from agmodel.ui.train import link_preview
from agmodel.ui.train.link_preview import LinkSample

ON_PAGE = "train-fields-on-page"  # in the session's state: the keys of the file's drawn fields


class ChosenData(NamedTuple):
    """A task that generates its rows, or one with the visitor's files."""

    task: str
    upload: Upload | None
    changes: dict[str, Any]  # to the settings of every model


class Preview(NamedTuple):
    """What the page shows of the data, as it was read."""

    splits: pd.DataFrame
    notes: list[str]
    first_row: str
    links: LinkSample | None  # unless there are none, or they have yet to be learned
    data: DataRecord  # its guidance says where the links come from, or will


def persisted(name: str) -> dict[str, Any]:
    """Return the arguments with which a widget keeps its value while it is not shown."""
    return {"key": f"train-{name}", "persist_state": "session"}


def kept(name: str) -> Any:
    """Return the value of such a widget, or None if it has never been shown."""
    value = st.session_state.get(f"train-{name}")
    return value.strip() if isinstance(value, str) else value


def choose() -> ChosenData:
    """Draw the menu of tasks and, for a task on files, the uploaders."""
    labels = _task_labels()
    task = st.selectbox("Data", labels, format_func=labels.__getitem__, **persisted("data"))
    if TASKS[task].generated:
        return ChosenData(task, None, {"task": task})
    train = uploader.show("Training file", "train")
    with st.expander("Validation and test files"):
        validation = uploader.show("Validation file", "validation")
        tests = uploader.show("Test files", "tests", several=True)
    if not train:
        st.session_state[ON_PAGE] = set()
        return ChosenData(task, None, {})
    upload = Upload.of(train[0], validation[0] if validation else None, tests)
    left, right = st.columns(2)
    name_field = _of_file("name")
    st.session_state.setdefault(name_field["key"], upload.name)
    name = left.text_input("Name", max_chars=40, **name_field)
    guidance = right.selectbox(
        "Guidance", GUIDANCE, format_func=GUIDANCE.__getitem__, **_of_file("links")
    )
    return ChosenData(task, upload.named(name or upload.name), {"guidance": guidance})


def _task_labels() -> dict[str, str]:
    """Return the tasks to offer, with those on the visitor's files first."""
    generated = [name for name, task in TASKS.items() if task.generated]
    with_presets = {settings.task for settings in presets().values()}
    labels = {"custom": "My files"}
    for name in sorted(with_presets - {"custom", *generated}):
        labels[name] = f"My files: {TASKS[name].title.lower()}"
    for name in generated:
        labels[name] = TASKS[name].title
    return labels


def _of_file(name: str) -> dict[str, Any]:
    """Return the arguments of a widget whose value lasts until an unrelated file is uploaded."""
    arguments = persisted(f"{name}-{uploader.lineage('train')}")
    key = arguments["key"]
    # A new file first empties the uploader, which takes these widgets off the page. Streamlit
    # would bring them back blank, unless their values are set again.
    on_page = st.session_state.setdefault(ON_PAGE, set())
    if key not in on_page and key in st.session_state:
        st.session_state[key] = st.session_state[key]
    on_page.add(key)
    return arguments


def offer_example() -> None:
    st.info(
        "Upload a training file: one example a line, as source, target and perhaps guidance, "
        "with spaces between tokens. Tabs, CSV and JSON Lines all work."
    )
    st.download_button(
        "An example file",
        lambda: as_tsv(make_task(preset("lookup-guided")).split("train")),
        "example.tsv",
        on_click="ignore",
        **DOWNLOAD_STYLE,
    )


def choose_reading() -> dict[str, Any]:
    """Show the fields that say how to read the files, and return those that are set."""
    changes: dict[str, Any] = {}
    with st.expander("Columns and tokens"):
        for place, side in zip(st.columns(2), ("source", "target"), strict=True):
            changes[f"{side}_tokens"] = place.segmented_control(
                label(f"{side}_tokens"),
                get_args(Splitting),
                format_func=str.capitalize,
                help="Words are split at spaces. Text also splits punctuation off their edges.",
                **_of_file(f"{side}-tokens"),
            )
        for place, name in zip(st.columns(2), ("lowercase", "skip_bad_rows"), strict=True):
            changes[name] = place.checkbox(label(name), **_of_file(name))
        st.caption("Give a column's number, counted from 1, or its name in the header.")
        names = [*(f"{role}_column" for role in ROLES), "features_separator", "encoding"]
        *places, last = [*st.columns(4), *st.columns(4)]
        for place, name in zip(places, names, strict=True):
            text = place.text_input(label(name), placeholder="Default", **_of_file(name))
            changes[name] = text.strip()
        changes["input_format"] = last.selectbox(
            "Input format",
            get_args(FileFormat),
            index=None,
            placeholder="Default",
            **_of_file("input_format"),
        )
    changes = {name: value for name, value in changes.items() if value}
    if changes:  # they may be from before this upload, and folded away
        settings = [
            Setting(name, "" if value is True else value) for name, value in changes.items()
        ]
        st.caption(plain(without_flags(Message("Read with ", *settings, "."))))
    return changes


@st.cache_data(max_entries=16, show_spinner="Reading the data")
def read(preset_name: str, changes: dict[str, Any], upload: Upload | None) -> Preview:
    """Read the data as a run of this preset would, without learning any links."""
    task = as_task(preset_name, changes, upload)
    settings = task.settings
    first_row = describe_row(task.split("train")[0])
    guidance_source = settings.guidance
    splits = [_describe_split(name, task.split(name)) for name in task.split_names]
    if guidance_source == "auto":
        guidance_source = "given" if splits[0]["With guidance"] else "learn"
    if guidance_source == "diagonal":  # learning takes too long to do unasked
        task, _ = guide_task(settings, task, no_progress)
    data = describe_data(task, guidance_source)
    sources = len(data.source_vocabulary)
    targets = len(data.target_vocabulary)
    sizes = f"The vocabularies hold {sources:,} source and {targets:,} target tokens."
    notes = [upload.in_own_names(note) if upload else note for note in data.notes]
    links = None if guidance_source == "learn" else link_preview.sample(task)
    return Preview(pd.DataFrame(splits), [sizes, *notes], first_row, links, data)


def as_task(preset_name: str, changes: dict[str, Any], upload: Upload | None) -> Task:
    """Return the data as the task of a run of this preset."""
    settings = preset(preset_name).changed(**changes)
    with tempfile.TemporaryDirectory() as scratch:
        folder = upload.write(Path(scratch)) if upload else None
        return read_task(settings, DataFiles.of(folder))


def _describe_split(name: str, rows: list[Example]) -> dict[str, Any]:
    return {
        "Split": split_label(name),
        "Rows": len(rows),
        "With guidance": sum(bool(row.guidance) for row in rows),
        "Longest source": max(len(row.source) for row in rows),
        "Longest target": max(len(row.target) for row in rows),
    }


def show(preview: Preview) -> None:
    """Show the splits, the notes on the files, and the first row."""
    urgent = [note for note in preview.notes if SPELL in note or CEILING in note]
    for note in urgent:
        st.warning(plain(without_flags(note)), icon=":material/warning:")
    side_by_side.show_table("splits", preview.splits)
    others = [without_flags(note) for note in preview.notes if note not in urgent]
    st.caption(plain(" ".join(others)))
    st.markdown("**The first training row, as it was read**")
    st.text(preview.first_row.replace("  |  ", "\n"))
