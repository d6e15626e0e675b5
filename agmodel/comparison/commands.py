"""A whole comparison: training its runs, and the report that it leaves in their folder."""

import hashlib
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from agmodel import manifest, paths, plugins
from agmodel.comparison.models import ComparedModel, ensemble_of, named_models, unguided
from agmodel.comparison.report_folder import COMMAND, ReportFolder, file_names
from agmodel.comparison.scoring import Predictions, on_files
from agmodel.comparison.table import Comparison
from agmodel.data.corpus import NOT_TESTS, DataFiles
from agmodel.data.file_names import files_of
from agmodel.errors import InputError, unknown
from agmodel.runs import folder as files
from agmodel.runs.catalog import find_run, run_folders
from agmodel.runs.run import Run
from agmodel.tasks import task_type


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
    data_files = given.paths.values() if given else ()
    inputs = [file for path in data_files for file in files_of(path, settings)]
    report_folder = ReportFolder(folder, inputs, overwrite)
    report_folder.check(file_names(tests))
    with progress_bars("", shown=progress) as watch:
        runs = train_all([each.under(folder) for each in plans], jobs, scheduler, device, watch)
    trained = named_models(runs)
    comparison = Comparison.of([*trained, *map(ensemble_of, trained if ensemble else ())])
    flags = data | {"models": list(models), "seeds": seeds, "ensemble": ensemble or None}
    flags |= changes | {"out": folder.absolute()}
    named = (word for name in plugins.LOADED for word in ("--plugin", name))
    command = shlex.join(["agmodel", *named, "compare", *_as_words(flags)])
    report_folder.write(comparison, command)
    return comparison, folder


def compare_runs(
    names: Sequence[str],
    baseline: str | None = None,
    test_files: Sequence[Path] = (),
    predictions: Predictions = (),
    reading: dict[str, Any] | None = None,
    ensemble: bool = False,
    device: str = "cpu",
) -> Comparison:
    """The baseline is the one that is asked for, or else the first that is named by itself."""
    if not (names or predictions):
        raise InputError("Name one or more runs, a folder of them, or files of --predictions.")
    found = [_find_runs(name, device) for name in names]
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


def _find_runs(name: str, device: str = "cpu") -> list[Run]:
    """Open the runs that a name stands for: a run, all in a folder, or a shipped model's seeds."""
    path = paths.expanded(name)
    is_run = (path / files.RECORD).exists()
    folders = [] if is_run else list(run_folders(path))
    if not folders:
        first = find_run(name)
        other_seeds = [] if is_run else run_folders(first.parent)
        folders = [first, *other_seeds]
    return [Run.open(folder, device) for folder in folders]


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
    if not (folder / manifest.WRITTEN).exists() and (first := _first_model(folder)):
        records = map(files.read_record, run_folders(folder / first))
        splits = {split for record in records for split in record.data.digests}
        older = [folder / name for name in file_names(splits)] if splits else []
        manifest.add(folder, {p.name: p.read_bytes() for p in older if p.is_file()})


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
