"""Where a command's results go: to files, by way of the writer, or to standard output."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from agmodel import plugins, writer
from agmodel.config import ReadOptions
from agmodel.data.file_names import LINKS_SUFFIX, files_of
from agmodel.errors import InputError

STDOUT = Path("-")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path], overwrite: bool) -> None:
    """Raise an InputError, before any work is done, for an output that cannot be written.

    None stands for an output that was not asked for. Only one output may be STDOUT.
    """
    wanted = [path for path in outputs if path is not None]
    if wanted.count(STDOUT) > 1:
        raise InputError("Only one output can be printed. The others need a file of their own.")
    files = [path for path in wanted if path != STDOUT]
    plugin_files = [Path(name) for name in plugins.LOADED if name.endswith(".py")]
    writer.check_outputs(files, [*inputs, *plugin_files], overwrite)


def with_parallel_files(path: Path, options: ReadOptions) -> list[Path]:
    """Return an input, and the files beside it that hold its sources, targets or links.

    They belong together whether or not the command reads them all.
    """
    suffixes = {LINKS_SUFFIX}
    for naming in (options, ReadOptions()):
        suffixes |= {naming.source_suffix, naming.target_suffix}
    found = [path, *files_of(path, options)]
    for spelling in (path, Path(os.path.realpath(path))):
        if spelling.suffix.removeprefix(".") in suffixes:
            name = spelling.with_suffix("")
        elif not spelling.is_file():
            name = spelling  # NAME stands for NAME.src and NAME.tgt
        else:
            continue
        siblings = [Path(f"{name}.{suffix}") for suffix in suffixes]
        found += filter(Path.is_file, siblings)
    return found


def deliver(contents: dict[Path, bytes], encoding: str = "utf-8") -> None:
    """Write the files, all or none, and then print what goes to STDOUT, which is in `encoding`."""
    writer.write_all({path: content for path, content in contents.items() if path != STDOUT})
    if STDOUT not in contents:
        return
    # A terminal gets text in its own encoding, and a pipe the bytes that a file would.
    if sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):
        print(contents[STDOUT].decode(encoding), end="")
    else:
        sys.stdout.buffer.write(contents[STDOUT])
