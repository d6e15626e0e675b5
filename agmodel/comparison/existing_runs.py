"""What `report` compares: the runs that the user names, on each of their data sets."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from agmodel import paths
from agmodel.comparison import data_sets
from agmodel.comparison.baselines import default_baseline
from agmodel.comparison.models import ComparedModel, ensemble_of, named_models
from agmodel.comparison.scoring import Predictions, on_files
from agmodel.comparison.table import Comparison
from agmodel.errors import InputError, unknown
from agmodel.runs import folder as files
from agmodel.runs.catalog import find_run, run_folders
from agmodel.runs.run import Run


class Argument(NamedTuple):
    """The runs that one of the user's arguments stands for."""

    runs: list[Run]
    folder: str  # the last part of its path
    title: str  # for its data set, if it was given as TITLE=FOLDER

    @property
    def run_folders(self) -> set[Path]:
        return {run.path for run in self.runs}


def compare_runs(
    names: Sequence[str],
    baseline: str | None = None,
    test_files: Sequence[Path] = (),
    predictions: Predictions = (),
    overrides: dict[str, Any] | None = None,
    ensemble: bool = False,
    device: str = "cpu",
) -> list[Comparison]:
    """Return a comparison for each data set of the named runs, or one on the test files."""
    if not (names or predictions):
        raise InputError("Name one or more runs, a folder of them, or files of --predictions.")
    arguments = [_read_argument(name, device) for name in names]
    if test_files or predictions:
        return [_on_files(arguments, baseline, test_files, predictions, overrides or {}, ensemble)]

    runs = [run for argument in arguments for run in argument.runs]
    _check_overrides_match_runs(runs, overrides or {})
    parts = data_sets.by_data_set(runs)
    models_by_part = [named_models(part) for part in parts]
    baselines = _baselines(models_by_part, arguments, baseline)
    titles = _titles(parts, arguments)

    comparisons = []
    for models, first, title in zip(models_by_part, baselines, titles, strict=True):
        others = [model for model in _with_ensembles(models, ensemble) if model is not first]
        comparisons.append(replace(Comparison.of([first, *others]), title=title))
    return comparisons


def _on_files(
    arguments: list[Argument],
    baseline: str | None,
    test_files: Sequence[Path],
    predictions: Predictions,
    overrides: dict[str, Any],
    ensemble: bool,
) -> Comparison:
    """Return one comparison of all runs and other systems, whatever they were trained on."""
    models = named_models([run for argument in arguments for run in argument.runs])
    systems = [name for name, _ in predictions]
    if baseline and baseline in systems:
        first = baseline
    elif baseline or models:
        first = _baselines([models], arguments, baseline, systems)[0].name
    else:
        first = systems[0]
    comparison = on_files(_with_ensembles(models, ensemble), test_files, predictions, overrides)
    return comparison.against(first)


def _with_ensembles(models: list[ComparedModel], wanted: bool) -> list[ComparedModel]:
    return [*models, *map(ensemble_of, models)] if wanted else models


def _read_argument(text: str, device: str) -> Argument:
    title, separator, name = text.partition("=")
    if not (separator and name) or paths.expanded(text).exists():
        title, name = "", text
    return Argument(_find_runs(name, device), paths.expanded(name).resolve().name, title.strip())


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


def _check_overrides_match_runs(runs: list[Run], overrides: dict[str, Any]) -> None:
    """Refuse a flag for reading that differs from the runs' own, since no file is read."""
    for name, value in overrides.items():
        if any(getattr(run.settings, name) != value for run in runs):
            raise InputError(f"--{name.replace('_', '-')} needs a --test-file to read.")


def _titles(parts: list[list[Run]], arguments: list[Argument]) -> list[str]:
    """Return the name of each data set: the user's, or else one made from its files or folder."""
    holders = [_holding(part, arguments) for part in parts]
    records = [part[0].record for part in parts]
    titles = data_sets.distinct_names(records, [holding[0].folder for holding in holders])
    for place, holding in enumerate(holders):
        own_titles = [argument.title for argument in holding if argument.title]
        if own_titles:
            titles[place] = own_titles[0]
    for title in titles:
        if titles.count(title) > 1:
            raise InputError(f"Two data sets would be called {title}. Give each its own title.")
    return titles


def _holding(runs: Sequence[Run], arguments: list[Argument]) -> list[Argument]:
    """Return the arguments that stand for any of these runs."""
    folders = {run.path for run in runs}
    return [each for each in arguments if folders & each.run_folders]


def _baselines(
    parts: list[list[ComparedModel]],
    arguments: list[Argument],
    asked_for: str | None,
    systems: Sequence[str] = (),
) -> list[ComparedModel]:
    """Return the baseline on each data set, which is the same model wherever that was trained."""
    if asked_for:
        named = filter(None, (_model_called(asked_for, models) for models in parts))
        first = next(named, None)
        if not first:
            known = [model.name for models in parts for model in models]
            raise unknown("model", asked_for, [*known, *systems])
    else:
        first = _own_baseline(parts[0], arguments)

    baselines = []
    for models in parts:
        same = first if first in models else _model_with_name(first.name_without_data, models)
        baselines.append(same or _own_baseline(models, arguments))
    return baselines


def _own_baseline(models: list[ComparedModel], arguments: list[Argument]) -> ComparedModel:
    """Return the first model if it was named by itself, and else the default baseline."""
    first_argument = _holding(models[0].runs, arguments)[0]
    if len(named_models(first_argument.runs)) == 1:
        return models[0]
    return default_baseline(models)


def _model_called(name: str, models: list[ComparedModel]) -> ComparedModel | None:
    """Return the model that has this name in a table, or whose runs it stands for."""
    if model := _model_with_name(name, models):
        return model
    with suppress(InputError):
        folders = {run.path.resolve() for run in _find_runs(name)}
        holders = [model for model in models if folders & _real_folders(model)]
        if len(holders) == 1:
            return holders[0]
    return None


def _model_with_name(name: str, models: list[ComparedModel]) -> ComparedModel | None:
    by_name = {model.name_without_data: model for model in reversed(models)}
    by_name |= {model.name: model for model in models}
    return by_name.get(name)


def _real_folders(model: ComparedModel) -> set[Path]:
    return {run.path.resolve() for run in model.runs}
