"""A whole comparison: training its runs, and the report that it leaves in their folder."""

import hashlib
import itertools
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from agmodel import paths, plugins
from agmodel.charts import export
from agmodel.comparison import report, report_folder
from agmodel.comparison.charts import accuracy_chart, difference_chart
from agmodel.comparison.latex import as_latex
from agmodel.comparison.models import ComparedModel, ensemble_of, named_models, unguided
from agmodel.comparison.scoring import Predictions, on_files
from agmodel.comparison.table import Comparison
from agmodel.data.corpus import NOT_TESTS, DataFiles
from agmodel.errors import InputError, unknown
from agmodel.runs import folder as files
from agmodel.runs.catalog import find_run, run_folders
from agmodel.runs.run import Run
from agmodel.tasks import task_type

COMMAND, FINDINGS = "command.txt", "findings.md"
PICTURES = "svg", "pdf"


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
    overwrite: bool = False,
    ensemble: bool = False,
) -> tuple[Comparison, Path]:
    from agmodel.comparison import plan
    from agmodel.jobs.runner import train_all
    from agmodel.training.progress import progress_bars

    plans, given = plan.plan(models, seeds, data, changes), DataFiles.of(**data)
    settings = plans[0].settings
    if ensemble:
        plan.check_for_ensembles(plans, seeds)
    # The same files and settings find the same folder, and so resume; others get their own.
    made_of = repr((given and given.fingerprint(settings), sorted(changes.items()))).encode()
    name = given.name if given else settings.task
    usual = paths.user_runs() / f"compare-{name}-{hashlib.sha256(made_of).hexdigest()[:6]}"
    folder = paths.expanded(out) if out else usual
    if folder.is_file() or (folder / files.RECORD).exists():
        raise InputError(f"{folder} is a file or a run. Choose another --out.")
    _claim_older_report(folder)
    splits = [*given.paths] if given else [*task_type(settings.task).generated]
    tests = [split for split in splits if split not in NOT_TESTS] or ["validation"]
    report_folder.check_replaceable(folder, _file_names(tests), overwrite)
    with progress_bars("", shown=progress) as watch:
        runs = train_all([each.under(folder) for each in plans], jobs, scheduler, device, watch)
    trained = named_models(runs)
    comparison = Comparison.of([*trained, *map(ensemble_of, trained if ensemble else ())])
    flags = data | {"models": list(models), "seeds": seeds, "ensemble": ensemble or None}
    flags |= changes | {"out": folder.absolute()}
    named = (word for name in plugins.LOADED for word in ("--plugin", name))
    command = shlex.join(["agmodel", *named, "compare", *_as_words(flags)])
    contents = dict(_report_files(comparison)) | {COMMAND: f"{command}\n".encode()}
    report_folder.write_files(folder, contents, overwrite)
    return comparison, folder


def compare_runs(
    names: Sequence[str],
    baseline: str | None = None,
    test_files: Sequence[Path] = (),
    predictions: Predictions = (),
    reading: dict[str, Any] | None = None,
    ensemble: bool = False,
) -> Comparison:
    """The baseline is the one that is asked for, or else the first that is named by itself."""
    if not (names or predictions):
        raise InputError("Name one or more runs, a folder of them, or files of --predictions.")
    found = [_find_runs(name) for name in names]
    models, reading = named_models([run for runs in found for run in runs]), reading or {}
    if not (test_files or predictions):
        for name in reading:
            if any(getattr(model.runs[0].settings, name) != reading[name] for model in models):
                raise InputError(f"--{name.replace('_', '-')} needs a --test-file to read.")
    others = dict(predictions)
    if baseline:
        first = baseline if baseline in others else _named(baseline, models, others).name
    elif models:
        first = (models[0] if len(named_models(found[0])) == 1 else usual_baseline(models)).name
    else:
        first = predictions[0][0]
    if ensemble:
        models += [*map(ensemble_of, models)]
    if test_files or predictions:
        return on_files(models, test_files, predictions, reading).against(first)
    return Comparison.of(sorted(models, key=lambda model: model.name != first))


def usual_baseline(models: Sequence[ComparedModel]) -> ComparedModel:
    """The one that a comparison's folder was made with, or else the unguided twin."""
    homes = [{run.path.parent for run in model.runs} for model in models]
    for model, own in zip(models, homes, strict=True):
        for home in (home for home in own if home.name == _first_model(home.parent)):
            if any(other.parent == home.parent for other in set().union(*homes) - own):
                return model
    return unguided(models)


def table_file(comparison: Comparison, form: report.Format) -> bytes:
    if form == "csv":
        return export.to_csv(report.for_spreadsheet(comparison))
    write = as_latex if form == "latex" else report.as_markdown
    return write(report.readable(comparison), report.legend(comparison)).encode()


def _find_runs(name: str) -> list[Run]:
    """A folder stands for all runs in it, and a shipped name for all its seeds."""
    path = paths.expanded(name)
    if not (path / files.RECORD).exists() and (inside := list(run_folders(path))):
        return list(map(Run.open, inside))
    first = Run.open(find_run(name))
    shipped = [] if first.path == path.absolute() else run_folders(first.path.parent)
    return [first, *map(Run.open, shipped)]


def _named(name: str, models: Sequence[ComparedModel], others: Iterable[str]) -> ComparedModel:
    """By its name in the table, or as the runs were given."""
    by_name = {model.name: model for model in models}
    if name in by_name:
        return by_name[name]
    with suppress(InputError):
        folders = {run.path.resolve() for run in _find_runs(name)}
        holders = [m for m in models if any(run.path.resolve() in folders for run in m.runs)]
        if len(holders) == 1:
            return holders[0]
    raise unknown("model", name, [*by_name, *others])


def _first_model(folder: Path) -> str:
    """Of the comparison that this folder holds, if it holds one."""
    with suppress(OSError, ValueError, IndexError):
        words = shlex.split((folder / COMMAND).read_text(encoding="utf-8"))
        return Path(words[words.index("--models") + 1]).stem
    return ""


def _claim_older_report(folder: Path) -> None:
    """Older releases did not list what they wrote."""
    if not (folder / report_folder.WRITTEN).exists() and (first := _first_model(folder)):
        records = map(files.read_record, run_folders(folder / first))
        splits = {split for record in records for split in record.data.digests}
        older = [folder / name for name in _file_names(splits)] if splits else []
        report_folder.claim(folder, {p.name: p.read_bytes() for p in older if p.is_file()})


def _file_names(splits: Iterable[str]) -> list[str]:
    figures = itertools.product(("accuracy", "difference"), splits, PICTURES)
    tables = [f"table.{suffix}" for suffix in report.SUFFIXES.values()]
    return [*tables, FINDINGS, COMMAND, *(f"{name}-{s}.{suffix}" for name, s, suffix in figures)]


def _report_files(comparison: Comparison) -> Iterator[tuple[str, bytes]]:
    for form, suffix in report.SUFFIXES.items():
        yield f"table.{suffix}", table_file(comparison, form)
    yield FINDINGS, report.findings(comparison).encode()
    for split in comparison.splits:
        seeds, table = comparison.seeds(split), comparison.on(split)
        charts = {"accuracy": accuracy_chart(table, seeds)}
        if len(table) > 1:
            charts["difference"] = difference_chart(table)
        for name, suffix in itertools.product(charts, PICTURES):
            yield f"{name}-{split}.{suffix}", export.convert(charts[name], suffix)


def _as_words(flags: dict[str, Any]) -> Iterator[str]:
    for name, value in flags.items():
        flag = name.replace("_", "-")
        values = value if isinstance(value, list | tuple) else [value]
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif value is not None and values:
            is_file = name == "data" or name.endswith("_file")
            yield f"--{flag}"
            yield from (str(paths.expanded(one).absolute() if is_file else one) for one in values)
