"""The list of the files that a report has written in a folder, where a user may keep others.

With it a later report replaces only its own files, and nothing takes them for data.
"""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from agmodel import writer

WRITTEN = ".written"  # a line for each file that was written here: its hash and its name


def add(folder: Path, contents: Mapping[str, bytes]) -> None:
    """List these contents, by their files' names, as a report's."""
    lines = _lines(folder) | {_line(name, content) for name, content in contents.items()}
    writer.write(folder / WRITTEN, "\n".join(sorted(lines)))


def listed_files(folder: Path) -> set[Path]:
    """Return the files that a report has written, though they may have been edited since."""
    names = {Path(line.partition(" ")[2]).name for line in _lines(folder)}
    return {folder / name for name in names if (folder / name).is_file()}


def unedited_files(folder: Path) -> list[Path]:
    """Return the files that are still as a report wrote them."""
    lines = _lines(folder)
    return [path for path in listed_files(folder) if _line(path.name, path.read_bytes()) in lines]


def _lines(folder: Path) -> set[str]:
    path = folder / WRITTEN
    if not path.is_file():
        return set()
    return set(path.read_text(encoding="utf-8", errors="replace").split("\n"))


def _line(name: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()[:16]} {name}"
