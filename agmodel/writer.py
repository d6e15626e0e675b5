"""The one writer of files: whole or not at all, and never over an input or a run's own file.

Ask `check_outputs` about a path that a user chose before the work, and `write` it afterwards.
"""

import os
import shutil
import sys
import time
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from agmodel.errors import InputError
from agmodel.messages import Setting

PATIENCE = 10.0  # seconds to wait for a reader to close a file
PARTIAL = ".agmodel-*.partial"  # a file while it is written, which only a kill leaves behind

RUN_RECORD = "run.json"
RUN_FILES = (
    RUN_RECORD,
    "history.csv",
    "attention.npz",
    "traces.json",
    "lengths.csv",
    "rows.npz",
    "model.safetensors",
    "resume.safetensors",
)
OWNED_BY_A_RUN = (*RUN_FILES, "data", ".lock", ".next", ".ready", ".spent", ".saving")
"""The names in a run folder that only training writes. Any other is free for the user."""


def check_outputs(
    outputs: Iterable[Path],
    inputs: Iterable[Path] = (),
    overwrite: bool = False,
    replaceable: Collection[Path] = (),
) -> None:
    """Refuse an output that cannot be written, or whose writing would lose something.

    A file that exists is replaced only with `overwrite`, or if it is among the `replaceable`.
    An input or a run's own file is never replaced.
    """
    taken = list(inputs)
    for path in outputs:
        check_not_part_of_a_run(path)
        for other in taken:
            if _same_file(path, other):
                raise InputError(
                    f"Writing {path} would replace {other}. The inputs, their parallel files and "
                    "each output need a file of their own."
                )
        taken.append(path)
        _check_writable(path)
        if path.is_file() and not overwrite and path not in replaceable:
            advice = "Choose another name, or replace it with "
            raise InputError(f"{path} exists. {advice}", Setting("overwrite"), ".")


def check_not_part_of_a_run(path: Path) -> None:
    """Refuse a path that belongs to a run, whether or not the run has written it yet."""
    if run := owning_run(path):
        raise InputError(f"{path} is part of the run {run}. Choose another name.")


def owning_run(path: Path) -> Path | None:
    """Return the folder of the run whose own file this is, under any spelling or link."""
    as_typed = Path(os.path.abspath(path))
    in_real_folder = _real(path.parent) / path.name
    for spelling in (as_typed, in_real_folder, _real(path)):
        for entry in (spelling, *spelling.parents):
            # Some file systems do not tell cases apart.
            if entry.name.lower() in OWNED_BY_A_RUN and _is_run(entry.parent):
                return _real(entry.parent)
    return None


def write(path: Path, content: str | bytes) -> None:
    """Write one file, whole or not at all."""
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def write_all(contents: Mapping[Path, bytes]) -> None:
    """Write files that belong together. None is replaced until all are on the disk."""
    with ExitStack() as replacements:
        for path, content in contents.items():
            partial = replacements.enter_context(replacing(path))
            partial.write_bytes(content)
            if partial.is_file():
                _flush(partial)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a file to write, which then takes the place of `path`. Links and modes stay."""
    real = _real(path)
    partial = real.parent / PARTIAL.replace("*", uuid.uuid4().hex)
    try:
        if path.exists() and not path.is_file():  # a pipe or a device is written, never replaced
            yield path
            return
        real.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(0o600 if real.exists() else 0o666, exist_ok=False)
        yield partial
        _flush(partial)
        if real.exists():
            shutil.copymode(real, partial)
        replace(partial, real)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def replace(new: Path, old: Path) -> None:
    """Rename `new` to `old`. Windows refuses while a reader has either open, so it tries again."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return os.replace(new, old)
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def _check_writable(path: Path) -> None:
    try:
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder. Name a file.")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"Cannot write {path}: it is write-protected.")
        is_pipe_or_device = path.exists() and not path.is_file()
        folder = next(parent for parent in _real(path).parents if parent.exists())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    is_writable = folder.is_dir() and os.access(folder, os.W_OK)
    if not (is_writable or is_pipe_or_device):
        raise InputError(f"Cannot write {path}: {folder} is not a writable folder.")


def _is_run(folder: Path) -> bool:
    """Return whether the folder holds a run of ours. Other tools write a run.json too."""
    record = folder / RUN_RECORD
    return os.path.isfile(record) and b'"format_version"' in record.read_bytes()


def _same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:  # one of them does not exist yet
        return _real(first) == _real(second)


def _real(path: Path) -> Path:
    """Return the path with its links followed. Path.resolve would raise on a loop of links."""
    return Path(os.path.realpath(path))


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
