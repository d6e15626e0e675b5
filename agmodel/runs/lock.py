"""One writer for each run folder. The system frees the lock when its process dies."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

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
        with suppress(OSError):
            if is_new and [path.name for path in folder.iterdir()] in ([], [LOCK]):
                (folder / LOCK).unlink(missing_ok=True)
                folder.rmdir()
