"""Taking a visitor's files. They are kept for the visit, and no other visitor gets them.

Streamlit's uploader forgets its files while it is not shown, so the session keeps them.
"""

import re
from pathlib import Path

import streamlit as st
from streamlit.runtime import forward_msg_queue
from streamlit.runtime.uploaded_file_manager import UploadedFile

from agmodel.data.uploads import File
from agmodel.ui.text import plain

# A browser asks where to send each file. Streamlit discards an unsent reply when a run starts, so
# a file chosen just after a click or another upload would never arrive. These types are kept.
forward_msg_queue._LIFECYCLE_MSG_TYPES |= {"file_urls_response"}


def show(label: str, name: str, several: bool = False, help: str | None = None) -> list[File]:
    """Draw an uploader, and return all the files that are held under its name."""
    files = held(name)  # first, or an uploader that is drawn anew would seem to have been emptied

    def take_in_change() -> None:
        held(name)

    st.file_uploader(
        label,
        accept_multiple_files=several,
        key=f"upload-{name}",
        help=help,
        on_change=take_in_change,
    )
    # The place is always taken: an uploader below that moved would lose a file on its way up.
    place = st.empty()
    in_uploader = st.session_state[f"seen-{name}"].values()
    earlier = [file for file in files if file not in in_uploader]
    if earlier:
        names = plain(", ".join(file_name for file_name, _ in earlier))
        place.button(
            names, f"drop-{name}", "Remove", _drop_earlier, (name,), icon=":material/close:"
        )
    return files


def held(name: str) -> list[File]:
    """Return the files that are held under this name, after taking in any change to the uploader.

    A callback alone would miss changes, since the next upload or click can cut it short.
    """
    state = st.session_state
    files = state.get(f"files-{name}", [])
    if f"upload-{name}" not in state:
        state[f"seen-{name}"] = {}
        return files
    value = state[f"upload-{name}"]
    several = isinstance(value, list)
    uploads = value if several else [value]
    now = {each.file_id: each for each in uploads if isinstance(each, UploadedFile)}
    seen = state[f"seen-{name}"]
    if now.keys() != seen.keys():
        added = {file_id: (each.name, each.getvalue()) for file_id, each in now.items()}
        earlier = [file for file in files if several and file not in seen.values()]
        by_name = dict([*earlier, *added.values()])  # a later file replaces one of its name
        files = list(by_name.items())
        state[f"files-{name}"] = files
        state[f"seen-{name}"] = added  # last, so that a run that is cut short is made up for
    return files


def lineage(name: str) -> str:
    """Return a key for the settings of the file under this name. A mended file keeps its key.

    An unrelated file gets a new one, since another file's columns could misread it in silence.
    """
    count, earlier = st.session_state.get(f"lineage-{name}", (0, None))
    if files := held(name):
        if earlier and not _is_version_of(files[0], earlier):
            count += 1
        st.session_state[f"lineage-{name}"] = count, files[0]
    return f"{name}-{count}"


def _is_version_of(file: File, earlier: File) -> bool:
    """Return whether two files have the same name, or most of the shorter one's lines in common."""
    name, content = file
    earlier_name, earlier_content = earlier
    if name == earlier_name:
        return True
    lines = set(content.splitlines())
    earlier_lines = set(earlier_content.splitlines())
    fewest = min(len(lines), len(earlier_lines))
    return len(lines & earlier_lines) > fewest / 2


def write(file: File, folder: Path) -> Path:
    """Write the file into the folder under a safe form of its own name, and return its path."""
    name, content = file
    safe_name = re.sub(r"[^\w.-]+", "-", name)[-60:].strip(".")
    path = folder / (safe_name or "file")
    folder.mkdir(exist_ok=True)
    path.write_bytes(content)
    return path


def _drop_earlier(name: str) -> None:
    by_name = dict(st.session_state[f"seen-{name}"].values())
    st.session_state[f"files-{name}"] = list(by_name.items())
