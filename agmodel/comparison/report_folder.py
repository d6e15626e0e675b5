"""The files of a report, among which a user may keep others. It replaces only its own."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from agmodel import writer
from agmodel.errors import InputError
from agmodel.runs import disk

WRITTEN = ".written"  # a line for each file that was written here: its hash and its name


def check_replaceable(folder: Path, names: Iterable[str], overwrite: bool) -> None:
    own = _own_files(folder)
    for path in (folder / name for name in names):
        if path.is_dir():
            raise InputError(f"{path} is a folder, where the report has a file. Move it.")
        if path.exists() and path not in own and not overwrite:
            raise InputError(
                f"{path} exists, and is not as compare wrote it. Choose another --out, or "
                "replace it with --overwrite."
            )


def write_files(folder: Path, contents: dict[str, bytes], overwrite: bool) -> None:
    """What an earlier report left, and this one has no use for, is removed."""
    check_replaceable(folder, contents, overwrite)
    outdated = [path for path in _own_files(folder) if path.name not in contents]
    claim(folder, contents)  # first, so that a report that is cut short can be written again
    for name, content in contents.items():
        writer.write(folder / name, content)
    for path in outdated:
        path.unlink()


def claim(folder: Path, contents: dict[str, bytes]) -> None:
    lines = _written(folder) | {_line(name, content) for name, content in contents.items()}
    writer.write(folder / WRITTEN, "\n".join(sorted(lines)))


def _own_files(folder: Path) -> list[Path]:
    lines = _written(folder)
    paths = {folder / Path(line.partition(" ")[2]).name for line in lines}
    return [path for path in paths if path.is_file() and _line(path.name, disk.read(path)) in lines]


def _written(folder: Path) -> set[str]:
    path = folder / WRITTEN
    return set(path.read_text(encoding="utf-8").split("\n")) if path.is_file() else set()


def _line(name: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()[:16]} {name}"
