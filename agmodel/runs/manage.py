"""Renaming, packing and deleting a user's runs. Nothing outside the runs folder is touched."""

import io
import re
import shutil
import zipfile
from pathlib import Path

from agmodel import places
from agmodel.errors import InputError
from agmodel.runs import folder as files

NAME = re.compile(r"\w([\w .-]{0,78}\w)?")


def rename(folder: Path, name: str) -> Path:
    if not NAME.fullmatch(name):
        raise InputError("A name has up to 80 letters, digits, spaces, dots and dashes.")
    target = _changeable(folder).with_name(name)
    if target.exists():
        raise InputError(f"There already is a run called {name}.")
    return folder.rename(target)


def delete(folder: Path) -> None:
    shutil.rmtree(_changeable(folder))


def as_zip(folder: Path) -> bytes:
    home = files.home(folder)
    paths = [home / name for name in files.FILES] + sorted((home / files.DATA).glob("*"))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in paths:
            if path.is_file() and path.resolve().is_relative_to(folder.resolve()):
                archive.write(path, folder.name / path.relative_to(home))
    return buffer.getvalue()


def check_writable() -> None:
    if places.read_only():
        raise InputError("This dashboard is read-only.")


def _changeable(folder: Path) -> Path:
    check_writable()
    inside = places.user_runs().resolve() in folder.resolve().parents
    if not inside or not (folder / files.RECORD).exists():
        raise InputError(f"{folder.name} is not one of your runs.")
    return folder
