"""Reading and writing single files, so that a crash or a full disk damages none."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from agmodel.errors import InputError, first_problem

MAX_BYTES = 4 * 2**30  # a data file of 200 MB grows many times over as rows with links
PATIENCE = 10.0  # seconds to wait for a reader to close a file


def read(path: Path) -> bytes:
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise damaged(path, "it is missing, or far too large")
        return path.read_bytes()
    except OSError as error:
        raise damaged(path, error) from None


def damaged(path: Path, cause: object) -> InputError:
    reason = first_problem(cause) if isinstance(cause, ValidationError) else cause
    return InputError(f"The run {path.parent.name} is damaged. {path.name}: {reason}")


def write(path: Path, content: str | bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which then replaces `path` whole or not at all."""
    partial = path.with_name(path.name + ".partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        replace(partial, path)
    except OSError as error:
        if partial.is_file():
            partial.unlink()
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def replace(new: Path, old: Path) -> None:
    """Windows refuses while a reader, such as a page, has either one open."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return os.replace(new, old)
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
