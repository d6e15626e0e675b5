"""The commands that work on data files alone."""

import json as jsonlib
from functools import partial
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from agmodel import writer
from agmodel.cli.flags import AS_USUAL, Json, Overwrite, ReadingArguments, given, reading_of
from agmodel.cli.outputs import STDOUT, check_outputs, deliver, with_parallel_files
from agmodel.cli.printing import aside, console
from agmodel.config import Settings, presets
from agmodel.data import pharaoh
from agmodel.data.files import as_tsv, describe_row, read_file
from agmodel.data.writing import by_line
from agmodel.errors import InputError
from agmodel.tasks import make_task


def check(
    file: Annotated[Positional[Path], arg(metavar="FILE")],
    json: Json = False,
    *,
    reading: ReadingArguments = AS_USUAL,
) -> None:
    """Read a data file and say what is in it."""
    summary = read_file(file, reading_of(reading), given=given(reading)).summary()
    if json:
        print(jsonlib.dumps(summary))
        return
    for note in summary.pop("notes"):
        console.print(note)
    for name, value in summary.items():
        if isinstance(value, list):
            value = f"{len(value):,} tokens: {' '.join(value[:20])}{' …' if value[20:] else ''}"
        console.print(f"{name.replace('_', ' ')}: {value}")


def align(
    file: Annotated[Positional[Path], arg(metavar="FILE")],
    out: Annotated[Path | None, arg(help="The file for the links, in place of the screen.")] = None,
    json: Json = False,
    overwrite: Overwrite = False,
    *,
    reading: ReadingArguments = AS_USUAL,
) -> None:
    """Learn links from a file's pairs. If it has links of its own, score against them."""
    from agmodel.guidance.learned import learn_links
    from agmodel.training.progress import GUIDING, progress_bars

    out = None if out == STDOUT else out
    chosen = reading_of(reading)
    check_outputs([out], with_parallel_files(file, chosen), overwrite)
    read = read_file(file, chosen, gaps=True)
    for note in [*read.notes, f"The first row, as it was read: {describe_row(read.examples[0])}"]:
        aside.print(note)
    bare = [example._replace(guidance=None) for example in read.examples]
    with progress_bars("", shown=True) as watch:
        link = learn_links(bare, Settings().data_seed, partial(watch.progress, GUIDING))
        found = list(map(pharaoh.pairs, bare, link(bare)))
    own = list(map(pharaoh.own_links, read.examples, (row.guidance for row in read.rows)))
    placed = zip((row.line for row in read.rows), map(pharaoh.as_pharaoh, found), strict=True)
    text, scores = by_line(placed, read.line_count), pharaoh.agreement(found, own)
    scored = scores["alignment_error_rate"] is not None
    if out or not json:
        deliver({out or STDOUT: text.encode()})
    if json:
        print(jsonlib.dumps(scores if out or scored else scores | {"links": text.splitlines()}))
        return
    for name, value in scores.items():
        if value is not None:
            (console if out else aside).print(f"{name.replace('_', ' ')}: {value:.3f}")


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
    if out == STDOUT:
        raise InputError("Each split is a file of its own, so --out must name a folder.")
    settings = presets().get(f"{task}-guided", Settings()).changed(task=task, data_seed=seed)
    made = make_task(settings)
    contents = {out / f"{name}.tsv": as_tsv(made.split(name)).encode() for name in made.split_names}
    unchanged = [path for path, content in contents.items() if _holds(path, content)]
    writer.check_outputs(contents, overwrite=overwrite, replaceable=unchanged)
    writer.write_all(contents)
    for path, content in contents.items():
        console.print(f"{path}: {len(content.splitlines()):,} rows")


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content
