"""Naming and deleting a user's runs. Nothing outside the runs folder is touched."""

import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock

from agmodel import paths
from agmodel.errors import InputError
from agmodel.runs import folder as files
from agmodel.runs.catalog import default_folder
from agmodel.runs.lock import locked, move

NAME = re.compile(r"\w([\w .-]{0,78}\w)?")


def new_folder(name: str) -> Path:
    """An empty folder among the user's runs. Making it is what keeps others from taking it."""
    while True:
        folder = default_folder(name)
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            folder.mkdir()
        except FileExistsError:
            if not folder.is_symlink():
                continue
            raise InputError(f"{folder} is a link that leads nowhere. Remove it.") from None
        return folder


def id_of(folder: Path) -> str:
    """The id of the run in a folder. A run too damaged to say has the empty one."""
    with suppress(InputError):
        return files.read_record(folder).id
    return ""


def rename(folder: Path, name: str, run_id: str | None = None) -> Path:
    """With an id, the folder must still hold that run."""
    if not NAME.fullmatch(name):
        raise InputError("A name has up to 80 letters, digits, spaces, dots and dashes.")
    target = folder.with_name(name)
    with _held(folder, run_id) as lock:
        if target.exists():
            raise InputError(f"There already is a run called {name}.")
        move(folder, target, lock)
    return target


def delete(folder: Path, run_id: str | None = None) -> None:
    """It is hidden first, so that no half of a run is ever listed."""
    hidden = folder.with_name(f".deleted-{uuid.uuid4().hex}")
    with _held(folder, run_id) as lock:
        move(folder, hidden, lock)
    shutil.rmtree(hidden)


def check_writable() -> None:
    if paths.read_only():
        raise InputError("This dashboard is read-only.")


@contextmanager
def _held(folder: Path, run_id: str | None) -> Iterator[BaseFileLock]:
    check_writable()
    inside = paths.user_runs().resolve() in folder.resolve().parents
    if not inside or folder.is_symlink() or not (folder / files.RECORD).exists():
        raise InputError(f"{folder.name} is not one of your runs.")
    with locked(folder) as lock:
        if run_id not in (None, id_of(folder)):
            raise InputError(f"{folder.name} now holds another run, so nothing was changed.")
        yield lock
