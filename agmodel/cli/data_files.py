"""The commands that work on data files alone."""

import json as jsonlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tyro.conf import Positional, arg

from agmodel.cli.flags import Json, ReadingFlags
from agmodel.cli.printing import console
from agmodel.config import Settings, presets
from agmodel.data.files import as_tsv, read_file
from agmodel.errors import InputError
from agmodel.runs import disk
from agmodel.tasks import make_task

if TYPE_CHECKING:
    pass


def check(
    file: Annotated[Positional[Path], arg(metavar="FILE")],
    json: Json = False,
    *,
    reading: Annotated[ReadingFlags, arg(prefix_name=False, name="")] = ReadingFlags(),  # type: ignore[valid-type]  # noqa: B008
) -> None:
    """Read a data file and say what is in it."""
    chosen = Settings().changed(**ReadingFlags.model_dump(reading, exclude_none=True))
    summary = read_file(file, chosen).summary()
    if json:
        print(jsonlib.dumps(summary))
        return
    for note in summary.pop("notes"):
        console.print(note)
    for name, value in summary.items():
        if isinstance(value, list):
            value = f"{len(value):,} tokens: {' '.join(value[:20])}{' …' * (len(value) > 20)}"
        console.print(f"{name.replace('_', ' ')}: {value}")


def data(
    task: Annotated[Positional[str], arg(metavar="TASK")],
    out: Path,
    seed: int = 1,
    overwrite: bool = False,
) -> None:
    """Write a task's splits as tab-separated files.

    Args:
        task: lookup, lookup-reversed, lookup-noisy, rewriting, scan-jump or scan-length.
        out: The folder to write to.
        seed: Which sample of the data.
        overwrite: Replace files that are there and differ.
    """
    settings = presets().get(f"{task}-guided", Settings()).changed(task=task, data_seed=seed)
    made = make_task(settings)
    contents = {out / f"{name}.tsv": as_tsv(made.split(name)).encode() for name in made.split_names}
    for path, content in contents.items():
        if path.exists() and not overwrite and path.read_bytes() != content:
            raise InputError(f"{path} holds other data. Choose another --out, or add --overwrite.")
    for path, content in contents.items():
        disk.write(path, content)
        console.print(f"{path}: {len(content.splitlines()):,} rows")
