"""Reading and writing single files, so that a crash or a full disk damages none."""

import os
import shutil
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from agmodel.errors import InputError, first_problem, run_name

MAX_BYTES = 4 * 2**30  # a data file of 200 MB grows many times over as rows with links
PATIENCE = 10.0  # seconds to wait for a reader to close a file
PARTIAL = ".agmodel-*.partial"  # a file while it is written, which only a kill leaves behind


def read(path: Path) -> bytes:
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise damaged(path, "it is missing, or far too large")
        return path.read_bytes()
    except OSError as error:
        raise damaged(path, error) from None


def damaged(path: Path, cause: object) -> InputError:
    reason = first_problem(cause) if isinstance(cause, ValidationError) else cause
    return InputError(f"The run {run_name(path.parent)} is damaged. {path.name}: {reason}")


def write(path: Path, content: str | bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which then replaces `path` whole or not at all. Links and modes stay."""
    real = Path(os.path.realpath(path))
    partial = real.parent / PARTIAL.replace("*", uuid.uuid4().hex)
    try:
        if path.exists() and not path.is_file():  # a pipe or a device is written, never replaced
            yield path
            return
        real.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(0o600 if real.exists() else 0o666, exist_ok=False)
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        if real.exists():
            shutil.copymode(real, partial)
        replace(partial, real)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            partial.unlink()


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
