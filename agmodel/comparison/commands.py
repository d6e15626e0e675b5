"""What `compare` does: training a comparison's runs, and leaving its report in their folder."""

import hashlib
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from agmodel import paths, plugins
from agmodel.comparison.baselines import store_baseline
from agmodel.comparison.models import ensemble_of, named_models
from agmodel.comparison.report_folder import ReportFolder, file_names
from agmodel.comparison.table import Comparison
from agmodel.config import Settings, resolve
from agmodel.config.recipes import DEFAULT_MODELS, default_models
from agmodel.data.file_names import files_of
from agmodel.data.splits import NOT_TESTS, DataFiles
from agmodel.errors import InputError
from agmodel.runs import folder as files
from agmodel.tasks import task_type
from agmodel.training.plan import Plan, over_seeds

MOST_SEEDS = 100


def train_and_report(
    data: dict[str, Any],
    models: Sequence[str | Path] | None,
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
    """Train the models over seeds, and return their comparison and the folder of its report."""
    from agmodel.jobs.runner import train_all
    from agmodel.training.progress import progress_bars

    if models is None:
        models = default_models(resolve(DEFAULT_MODELS[0], **changes))
    plans = _plans(models, seeds, data, changes)
    settings = plans[0].settings
    data_files = DataFiles.of(**data)
    if ensemble:
        _check_for_ensembles(plans, seeds)
    folder = paths.expanded(out) if out else _default_folder(data_files, settings, changes)
    if folder.is_file() or (folder / files.RECORD).exists():
        raise InputError(f"{folder} is a file or a run. Choose another --out.")
    report_folder = ReportFolder(folder, _inputs(data_files, settings), overwrite)
    report_folder.check(file_names(_tests(data_files, settings)))

    with progress_bars("", shown=progress) as watch:
        runs = train_all([each.under(folder) for each in plans], jobs, scheduler, device, watch)
    compared = named_models(runs)
    if ensemble:
        compared += [ensemble_of(model) for model in compared]
    comparison = Comparison.of(compared)

    flags = data | {"models": list(models), "seeds": seeds, "ensemble": ensemble or None}
    flags |= changes | {"out": folder.absolute()}
    store_baseline(folder, plans[0].preset)
    report_folder.write(comparison, _command_line(flags))
    return comparison, folder


def _plans(
    models: Sequence[str | Path], seeds: int, data: dict[str, Any], changes: dict[str, Any]
) -> list[Plan]:
    """Return a plan for each model and seed, in the folder MODEL/seed-N."""
    named = {Path(model).stem: model for model in models}
    if not named or len(named) < len(models):
        raise InputError("Name one or more models, each once.")
    if not isinstance(seeds, int) or not 1 <= seeds <= MOST_SEEDS:
        raise InputError(f"The number of seeds must be from 1 to {MOST_SEEDS}.")
    first_seeds = [
        Plan(Path(name), resolve(model, **changes), name, data) for name, model in named.items()
    ]
    return [
        replace(each, folder=each.folder / f"seed-{each.settings.seed}")
        for each in over_seeds(first_seeds, seeds)
    ]


def _check_for_ensembles(plans: Sequence[Plan], seeds: int) -> None:
    """Refuse, before any training, runs that could not decode together afterwards."""
    kept = all(each.settings.weights != "none" and each.settings.keep_data for each in plans)
    if seeds < 2 or not kept:
        raise InputError("An ensemble needs two or more seeds that keep their weights and rows.")


def _default_folder(data: DataFiles | None, settings: Settings, changes: dict[str, Any]) -> Path:
    """Return a folder that the same files and settings find again, so that they resume."""
    fingerprint = data.fingerprint(settings) if data else None
    made_of = repr((fingerprint, sorted(changes.items())))
    digest = hashlib.sha256(made_of.encode()).hexdigest()[:6]
    name = data.name if data else settings.task
    return paths.user_runs() / f"compare-{name}-{digest}"


def _inputs(data: DataFiles | None, settings: Settings) -> list[Path]:
    if not data:
        return []
    return [file for path in data.paths.values() for file in files_of(path, settings)]


def _tests(data: DataFiles | None, settings: Settings) -> list[str]:
    """Return the splits that the report will be on."""
    splits = data.paths if data else task_type(settings.task).generated
    return [split for split in splits if split not in NOT_TESTS] or ["validation"]


def _command_line(flags: dict[str, Any]) -> str:
    """Return the command that repeats a comparison from any folder."""
    words = ["agmodel"]
    for plugin in plugins.LOADED:
        words += ["--plugin", plugin]
    words.append("compare")
    for name, value in flags.items():
        words += _flag_words(name, value)
    return shlex.join(words)


def _flag_words(name: str, value: Any) -> list[str]:
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return [f"--{flag}" if value else f"--no-{flag}"]
    values = value if isinstance(value, list | tuple) else [value]
    if value is None or not values:
        return []
    if name == "data" or name.endswith("_file"):
        values = [paths.expanded(path).absolute() for path in values]
    return [f"--{flag}", *map(str, values)]
