"""The files that a command writes: checked before it starts work, and written when it ends."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from agmodel import writer
from agmodel.errors import InputError

STDOUT = Path("-")


def check_outputs(
    outputs: Iterable[Path | None], overwrite: bool, inputs: Iterable[Path] = ()
) -> None:
    """Not even --overwrite replaces an input, which would lose its targets or links."""
    taken = list(inputs)
    for path in filter(None, outputs):
        if any(_same_file(path, other) for other in taken):
            raise InputError("The input and each output need a file of their own.")
        taken.append(path)
        if path == STDOUT:
            continue
        if path.is_dir():
            raise InputError(f"'{path}' is a folder. Name a file, such as {path / 'output.tsv'}.")
        if path.is_file() and not overwrite:
            raise InputError(f"{path} exists. Choose another name, or replace it with --overwrite.")
        if path.is_file() or not path.exists():
            folder = next(p for p in Path(os.path.realpath(path)).parents if p.exists())
            if not (folder.is_dir() and os.access(folder, os.W_OK)):
                raise InputError(f"Cannot write {path}: {folder} is not a writable folder.")


def deliver(content: bytes, path: Path, encoding: str = "utf-8") -> None:
    """A pipe gets the bytes that a file would. A terminal gets text, in its own encoding."""
    if path != STDOUT:
        writer.write(path, content)
    elif sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):
        print(content.decode(encoding), end="")
    else:
        sys.stdout.buffer.write(content)


def _same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)
