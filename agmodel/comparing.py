"""A whole comparison: training its runs, and the report that it leaves in their folder."""

import hashlib
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from agmodel import places
from agmodel.analysis import report
from agmodel.analysis.comparison import Comparison, pooled
from agmodel.charts import export
from agmodel.charts.intervals import accuracy_chart, difference_chart
from agmodel.data.corpus import DataFiles
from agmodel.errors import InputError
from agmodel.runs import disk
from agmodel.runs import folder as files
from agmodel.runs.catalog import find_run, run_folders
from agmodel.runs.run import Run

COMMAND = "command.txt"


def train_and_report(
    data: dict[str, Any],
    models: Sequence[str | Path],
    seeds: int,
    out: str | Path | None,
    jobs: int | None,
    scheduler: str | None,
    device: str,
    progress: bool,
    changes: dict[str, Any],
) -> tuple[Comparison, Path]:
    from agmodel.jobs import contest
    from agmodel.training.progress import progress_bars

    points, given = contest.plan(models, seeds, data, changes), DataFiles.of(**data)
    # The same files and settings find the same folder, and so resume; others get their own.
    made_of = repr((given and given.fingerprint(), sorted(changes.items()))).encode()
    name = given.name if given else points[0].settings.task
    usual = places.user_runs() / f"compare-{name}-{hashlib.sha256(made_of).hexdigest()[:6]}"
    folder = Path(out).expanduser() if out else usual
    if folder.is_file() or (folder / files.RECORD).exists():
        raise InputError(f"{folder} is a file or a run. Choose another --out.")
    with progress_bars("", shown=progress) as watch:
        runs = contest.train_all(points, folder, jobs, scheduler, device, watch)
    comparison = Comparison.of(pooled(runs))
    flags = data | {"models": list(models), "seeds": seeds} | changes | {"out": folder.absolute()}
    write_report(comparison, folder, shlex.join(["agmodel", "compare", *_as_words(flags)]))
    return comparison, folder


def find_runs(names: Sequence[str]) -> list[Run]:
    """A folder stands for all runs in it, and a shipped name for all its seeds."""
    if not names:
        raise InputError("Name one or more runs. The first is the baseline.")
    runs: list[Run] = []
    for name in names:
        path = Path(name).expanduser()
        if not (path / files.RECORD).exists() and (inside := list(run_folders(path))):
            runs += map(Run.open, inside)
            continue
        first = Run.open(find_run(name))
        shipped = [] if first.path == path.absolute() else run_folders(first.path.parent)
        runs += [first, *map(Run.open, shipped)]
    return runs


def table_file(comparison: Comparison, form: report.Format) -> bytes:
    if form == "csv":
        return export.to_csv(report.with_seed_counts(comparison))
    write = report.as_latex if form == "latex" else report.as_markdown
    return write(report.readable(comparison)).encode()


def write_report(comparison: Comparison, folder: Path, command: str) -> None:
    for form, suffix in report.SUFFIXES.items():
        disk.write(folder / f"table.{suffix}", table_file(comparison, form))
    disk.write(folder / "findings.md", report.findings(comparison))
    disk.write(folder / COMMAND, command + "\n")
    for split in comparison.splits:
        seeds, table = comparison.seeds(split), comparison.on(split)
        charts = {"accuracy": accuracy_chart(table, seeds)}
        if len(table) > 1:
            charts["difference"] = difference_chart(table)
        for name, chart in charts.items():
            disk.write(folder / f"{name}-{split}.svg", export.to_svg(chart))
            disk.write(folder / f"{name}-{split}.pdf", export.to_pdf(chart))


def _as_words(flags: dict[str, Any]) -> Iterator[str]:
    for name, value in flags.items():
        flag = name.replace("_", "-")
        values = value if isinstance(value, list | tuple) else [value]
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif value is not None and values:
            is_file = name == "data" or name.endswith("_file")
            yield f"--{flag}"
            yield from (str(Path(one).absolute() if is_file else one) for one in values)
