"""The one way to write a file: whole or not at all, so that a crash or a full disk damages none."""

import os
import shutil
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agmodel.errors import InputError

PATIENCE = 10.0  # seconds to wait for a reader to close a file
PARTIAL = ".agmodel-*.partial"  # a file while it is written, which only a kill leaves behind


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
