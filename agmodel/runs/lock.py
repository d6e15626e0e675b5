"""One writer for each run folder. The system frees the lock when its process dies."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from agmodel import writer
from agmodel.errors import InputError

LOCK = ".lock"


@contextmanager
def locked(folder: Path) -> Iterator[BaseFileLock]:
    """Hold the folder, or refuse at once. A folder made only for the lock is removed again."""
    is_new = not folder.exists()
    lock = FileLock(folder / LOCK, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"{folder} is in use: another process is training in it.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    try:
        yield lock
    finally:
        lock.release()
        if is_new:
            remove_if_unused(folder)


def move(folder: Path, target: Path, held: BaseFileLock) -> None:
    """Rename a folder whose lock is held."""
    if sys.platform == "win32":
        # It renames no folder with an open file. So a writer that slips in now stops the move.
        held.release()
    try:
        writer.replace(folder, target)
    except OSError as error:
        raise InputError(f"Cannot change {folder.name}: {error.strerror}.") from None


def remove_if_unused(folder: Path) -> None:
    """Give up a folder in which no run began."""
    with suppress(OSError, Timeout):
        if [path.name for path in folder.iterdir()] == [LOCK]:
            with FileLock(folder / LOCK, timeout=0):  # Windows removes it on release
                (folder / LOCK).unlink()
    with suppress(OSError):
        folder.rmdir()
