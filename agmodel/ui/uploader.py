"""Taking a visitor's files. They are kept for the visit, and no other visitor gets them."""

import re
from pathlib import Path

import streamlit as st

from agmodel.data.uploads import File
from agmodel.ui.text import plain


def held(name: str) -> list[File]:
    return st.session_state.get(f"files-{name}", [])


def show(label: str, name: str, several: bool = False, help: str | None = None) -> list[File]:
    """Streamlit's uploader forgets its files while it is not shown, so the session keeps them."""
    state, field, forgotten = st.session_state, f"upload-{name}", f"forgotten-{name}"

    def uploaded() -> list[File]:
        given = state[field] if several else [state[field]]
        return [(file.name, file.getvalue()) for file in given if file]

    def keep(others: list[File]) -> None:
        state[f"files-{name}"] = list(dict.fromkeys(others + uploaded()))

    st.file_uploader(
        label,
        accept_multiple_files=several,
        key=field,
        help=help,
        on_change=lambda: keep(state[forgotten] if several else []),
    )
    earlier = state[forgotten] = [file for file in held(name) if file not in uploaded()]
    if earlier:
        names = plain(", ".join(own for own, _ in earlier))
        st.button(names, f"drop-{name}", "Remove", keep, ([],), icon=":material/close:")
    return held(name)


def write(file: File, folder: Path) -> Path:
    """Under a safe form of its own name."""
    folder.mkdir(exist_ok=True)
    path = folder / (re.sub(r"[^\w.-]+", "-", file[0])[-60:].strip(".") or "file")
    path.write_bytes(file[1])
    return path
