"""The commands that work on data files alone."""

import json as jsonlib
from functools import partial
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.table import Table
from tyro.conf import Positional, arg

from agmodel import writer
from agmodel.cli.flags import (
    DEFAULT_READING,
    Json,
    Overwrite,
    ReadingArguments,
    overrides_of,
    read_options_of,
)
from agmodel.cli.outputs import STDOUT, check_outputs, deliver, with_parallel_files
from agmodel.cli.printing import aside, console
from agmodel.config import Settings, presets
from agmodel.data import pharaoh
from agmodel.data.example import Example
from agmodel.data.files import as_tsv, describe_row, read_file
from agmodel.data.writing import by_line
from agmodel.errors import InputError
from agmodel.guidance.summary import link_summary
from agmodel.tasks import make_task

SHOWN_TOKENS = 20  # of a vocabulary


def check(
    file: Annotated[Positional[Path], arg(metavar="FILE")],
    json: Json = False,
    *,
    reading: ReadingArguments = DEFAULT_READING,
) -> None:
    """Read a data file and say what is in it."""
    summary = read_file(file, read_options_of(reading), overrides=overrides_of(reading)).summary()
    if json:
        print(jsonlib.dumps(summary))
        return
    for note in summary.pop("notes"):
        console.print(note)
    for name, value in summary.items():
        if isinstance(value, list):
            more = " …" if len(value) > SHOWN_TOKENS else ""
            value = f"{len(value):,} tokens: {' '.join(value[:SHOWN_TOKENS])}{more}"
        console.print(f"{name.replace('_', ' ')}: {value}")


def align(
    file: Annotated[Positional[Path], arg(metavar="FILE")],
    out: Annotated[Path | None, arg(help="The file for the links, in place of the screen.")] = None,
    json: Json = False,
    overwrite: Overwrite = False,
    *,
    reading: ReadingArguments = DEFAULT_READING,
) -> None:
    """Learn links from a file's pairs. If it has links of its own, score against them."""
    out = None if out == STDOUT else out
    options = read_options_of(reading)
    check_outputs([out], with_parallel_files(file, options), overwrite)
    data_file = read_file(file, options, gaps=True)
    for note in data_file.notes:
        aside.print(note)
    aside.print(f"The first row, as it was read: {describe_row(data_file.examples[0])}")

    linked = _with_learned_links(data_file.examples)
    learned = [pharaoh.pairs(row, row.guidance or ()) for row in linked]
    own = []
    numbered = []
    for example, row, links in zip(data_file.examples, data_file.rows, learned, strict=True):
        own.append(pharaoh.own_links(example, row.guidance))
        numbered.append((row.line, pharaoh.as_pharaoh(links)))
    text = by_line(numbered, data_file.line_count)
    scores = pharaoh.agreement(learned, own)

    if out or not json:
        deliver({out or STDOUT: text.encode()})
    if not json:
        stream = console if out else aside
        _print_link_summary(linked, stream)
        _print_agreement(scores, stream)
    elif out or scores["alignment_error_rate"] is not None:
        print(jsonlib.dumps(scores))
    else:
        print(jsonlib.dumps({**scores, "links": text.splitlines()}))


def _with_learned_links(examples: list[Example]) -> list[Example]:
    """Return the rows with links that are learned from the pairs alone, in place of their own."""
    from agmodel.guidance.learned import learn_links
    from agmodel.training.progress import GUIDING, progress_bars

    unlinked = [example._replace(guidance=None) for example in examples]
    with progress_bars("", shown=True) as watch:
        link = learn_links(unlinked, Settings().data_seed, partial(watch.progress, GUIDING))
        links = link(unlinked)
    return [row._replace(guidance=found) for row, found in zip(unlinked, links, strict=True)]


def _print_link_summary(rows: list[Example], stream: Console) -> None:
    table = Table("output", "uses", "links to", box=None, pad_edge=False)
    for output, uses, links_to in link_summary(rows):
        table.add_row(output, f"{uses:,}", links_to)
    stream.print(table)


def _print_agreement(scores: dict[str, float | None], stream: Console) -> None:
    for name, value in scores.items():
        if value is not None:
            stream.print(f"{name.replace('_', ' ')}: {value:.3f}")


def data(
    task: Annotated[Positional[str], arg(metavar="TASK")],
    out: Path,
    seed: int = 1,
    overwrite: bool = False,
) -> None:
    """Write a task's splits as tab-separated files.

    Args:
        task: lookup, lookup-reversed, lookup-noisy, rewriting, scan-jump, scan-length or requests.
        out: The folder to write to.
        seed: Which sample of the data.
        overwrite: Replace files that are there and differ.
    """
    if out == STDOUT:
        raise InputError("Each split is a file of its own, so --out must name a folder.")
    settings = presets().get(f"{task}-guided", Settings()).changed(task=task, data_seed=seed)
    generator = make_task(settings)
    contents = {}
    for name in generator.split_names:
        contents[out / f"{name}.tsv"] = as_tsv(generator.split(name)).encode()
    unchanged = [path for path, content in contents.items() if _holds(path, content)]
    writer.check_outputs(contents, overwrite=overwrite, replaceable=unchanged)
    writer.write_all(contents)
    for path, content in contents.items():
        console.print(f"{path}: {len(content.splitlines()):,} rows")


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content
