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
from agmodel.runs import model_names
from agmodel.runs.catalog import default_folder, read_catalog
from agmodel.runs.lock import locked, move

NAME = re.compile(r"\w([\w .-]{0,78}\w)?")


def new_folder(name: str) -> Path:
    """Make an empty folder among the user's runs, which keeps others from taking its name."""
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
    """Return the id of the run in a folder, or "" if it is too damaged to say."""
    with suppress(InputError):
        return files.read_record(folder).id
    return ""


def rename(folder: Path, name: str, run_id: str | None = None) -> Path:
    """Rename a run's folder and return its new path. With an id, it must still hold that run."""
    _check_name(name)
    target = folder.with_name(name)
    with _locked_own_run(folder, run_id) as lock:
        if target.exists():
            raise InputError(f"There already is a run called {name}.")
        move(folder, target, lock)
    return target


def rename_model(old: str, new: str) -> None:
    """Give one of the user's models another name. Its runs' folders stay as they are."""
    check_writable()
    _check_name(new)
    for other in read_catalog().models:
        if not other.shipped and other.name != old and new in (other.name, *other.folders):
            raise InputError(f"There already is a model or a run called {new}.")
    model_names.rename(old, new, paths.user_runs().absolute())


def delete(folder: Path, run_id: str | None = None) -> None:
    """Delete a run. It is hidden first, so that no half of a run is ever listed."""
    hidden = folder.with_name(f".deleted-{uuid.uuid4().hex}")
    with _locked_own_run(folder, run_id) as lock:
        move(folder, hidden, lock)
    shutil.rmtree(hidden)


def check_writable() -> None:
    if paths.read_only():
        raise InputError("This dashboard is read-only.")


def _check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise InputError("A name has up to 80 letters, digits, spaces, dots and dashes.")


@contextmanager
def _locked_own_run(folder: Path, run_id: str | None) -> Iterator[BaseFileLock]:
    """Lock a folder, having checked that it is the user's and still holds the run."""
    check_writable()
    inside = paths.user_runs().resolve() in folder.resolve().parents
    if not inside or folder.is_symlink() or not (folder / files.RECORD).exists():
        raise InputError(f"{folder.name} is not one of your runs.")
    with locked(folder) as lock:
        if run_id not in (None, id_of(folder)):
            raise InputError(f"{folder.name} now holds another run, so nothing was changed.")
        yield lock
