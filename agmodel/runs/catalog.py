"""Finding runs, the shipped ones and a user's own, and listing them as the pages' models."""

import difflib
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from agmodel import paths
from agmodel.config import presets
from agmodel.errors import InputError, unknown
from agmodel.runs import folder as files
from agmodel.runs import identity
from agmodel.runs.model_names import name_models
from agmodel.runs.run import Run
from agmodel.runs.seeds_to_models import distinct_seeds, pool

COMPARISON_FOLDER = re.compile(r"^compare-.*-[0-9a-f]{6}/")  # as compare names it by default


def own_key(name: str) -> str:
    """Return how a URL names a user's model or run."""
    return f"my-{name}"


@dataclass(frozen=True)
class ModelRuns:
    """A model under its name, with a run for each seed; or a shipped grid of several models."""

    name: str
    runs: tuple[Run, ...]  # one with weights first
    shipped: bool
    data: str = ""  # the name of its data among all runs, which may have it from other files
    short_name: str = ""  # without its comparison's folder, unless others on its data have it too
    folders: dict[str, Run] = field(default_factory=dict, compare=False)  # repeated seeds too
    aliases: Sequence[str] = field(default=(), compare=False)  # names that saved links may have
    linked_as: str = ""  # the alias in the visitor's URL, if it has one

    @property
    def first(self) -> Run:
        return self.runs[0]

    @property
    def is_preset(self) -> bool:
        return self.shipped and self.name in presets()

    @property
    def key(self) -> str:
        """How a URL names it."""
        return self.name if self.shipped else own_key(self.linked_as or self.name)

    @cached_property
    def is_grid(self) -> bool:
        """Whether its runs are of several models."""
        return self.shipped and len(pool(self.runs)) > 1

    @cached_property
    def dataset(self) -> str:
        return self.data or identity.dataset(self.first.record)

    def called(self, key: str) -> "ModelRuns | None":
        """Return this model if a URL's key is its name or an alias, and otherwise None.

        If the key names the folder of one of its runs, that run comes first in the result.
        """
        if key == self.key:
            return self
        alias = next((alias for alias in self.aliases if own_key(alias) == key), None)
        if alias is None:
            return None
        if run := self.folders.get(alias):
            return replace(self, name=alias, short_name="", runs=distinct_seeds([run, *self.runs]))
        return replace(self, linked_as=alias)


class Problem(NamedTuple):
    """A run that does not open."""

    folder: Path
    message: str


@dataclass(frozen=True)
class Catalog:
    """All the models that the pages can show, and the runs that do not open."""

    models: tuple[ModelRuns, ...]
    problems: tuple[Problem, ...]

    @property
    def own_runs(self) -> list[Run]:
        return [run for model in self.models for run in model.folders.values()]

    def shipped(self, *names: str) -> list[ModelRuns]:
        """Return those of the named shipped models that are there."""
        by_name = {model.name: model for model in self.models if model.shipped}
        return [by_name[name] for name in names if name in by_name]

    def holding(self, folder: Path) -> ModelRuns | None:
        """Return the user's model that has the run in this folder."""
        for model in self.models:
            if any(run.path == folder for run in model.folders.values()):
                return model
        return None


def is_run(name: str) -> bool:
    """Say whether the name is that of a run folder or a shipped model."""
    return name in _shipped_names() or os.path.exists(paths.expanded(name) / files.RECORD)


def find_run(name: str | Path) -> Path:
    """Return the folder of a run, given its path or a shipped model's name."""
    path = paths.expanded(name)
    if (path / files.RECORD).exists():
        return path
    seeds = list(run_folders(paths.CHECKPOINTS / path)) if _is_bare_name(path) else []
    if not seeds:
        raise _why_not_found(str(name), path)
    with_weights = [folder for folder in seeds if (folder / files.WEIGHTS).exists()]
    return (with_weights or seeds)[0]


def _why_not_found(name: str, path: Path) -> InputError:
    """Return the error for a name that is no run, with what the user may have meant."""
    if name in presets():
        return InputError(f"No {name} run is shipped. Make one with: agmodel train {name}")
    if path.exists():
        inside = next(run_folders(path), None)
        hint = f" Name one of the runs in it, such as {inside}." if inside else ""
        return InputError(f"{path} is not a run folder: it has no {files.RECORD}.{hint}")
    root = paths.user_runs()
    own = {str(folder.relative_to(root)): folder for folder in run_folders(root)}
    if near := difflib.get_close_matches(path.name, own, n=1, cutoff=0.8):
        return InputError(f"{path} is not a run folder. Did you mean {own[near[0]]}?")
    if _is_bare_name(path):
        return unknown("run folder or preset", name, {*presets(), *_shipped_names()})
    message = f"{path} is not a run folder: it does not exist."
    if len(path.parts) == 2 and not path.parent.exists():
        message += f" If it is a Hugging Face model, first run: agmodel import {name}"
    return InputError(message)


def _is_bare_name(path: Path) -> bool:
    return len(path.parts) == 1 and not path.name.startswith(".")


def _shipped_names() -> list[str]:
    return [folder.name for folder in paths.CHECKPOINTS.glob("*")]


def default_folder(name: str, reuse: bool = False) -> Path:
    """Return a free folder among the user's runs: name, name-2 and so on.

    With `reuse`, return the last that is taken, if any is.
    """
    root = paths.user_runs()
    numbered = (root / f"{name}-{number}" for number in itertools.count(2))
    taken = list(itertools.takewhile(Path.exists, itertools.chain([root / name], numbered)))
    if not taken:
        return root / name
    return taken[-1] if reuse else root / f"{name}-{len(taken) + 1}"


def read_catalog() -> Catalog:
    """Return the shipped models and the user's own, and the runs that do not open."""
    shipped = _shipped(paths.CHECKPOINTS)
    root = paths.user_runs().absolute()
    runs, problems = _open_all(root, shipped=False)
    # The oldest run names its data, so that a later one changes no URL.
    oldest_first = [model.first for model in shipped.models] + sorted(runs, key=saved_at)
    names = identity.datasets([run.record for run in oldest_first])
    datasets = dict(zip(oldest_first, names, strict=True))
    own = _with_short_names(_own_models(runs, datasets, root))
    return Catalog(shipped.models + own, shipped.problems + problems)


@lru_cache(maxsize=1)
def _shipped(root: Path) -> Catalog:
    """Return the shipped models, each named after its experiment. A grid's share that name."""
    runs, problems = _open_all(root, shipped=True)
    by_name: dict[str, list[Run]] = {}
    for seeds in pool([run for run in runs if run.record.finished]):
        experiment = seeds[0].path.relative_to(root).parts[0]
        by_name.setdefault(experiment, []).extend(seeds)
    models = [ModelRuns(name, tuple(seeds), shipped=True) for name, seeds in by_name.items()]
    return Catalog(tuple(models), problems)


def _open_all(root: Path, shipped: bool) -> tuple[list[Run], tuple[Problem, ...]]:
    """Return the runs under a folder, those with weights first, and those that do not open."""
    runs, problems = [], []
    for folder in run_folders(root):
        try:
            runs.append(Run.open(folder) if shipped else _open_checked(folder, _stamp(folder)))
        except (InputError, OSError) as error:
            problems.append(Problem(folder, str(error)))
    runs.sort(key=lambda run: (not run.has_weights, not run.record.finished))
    return runs, tuple(problems)


def _own_models(runs: list[Run], datasets: dict[Run, str], root: Path) -> list[ModelRuns]:
    """Return the user's models. A page shows one task, so runs are pooled within each."""
    by_dataset: dict[str, list[Run]] = {}
    for run in runs:
        by_dataset.setdefault(datasets[run], []).append(run)
    pooled = [seeds for on_dataset in by_dataset.values() for seeds in pool(on_dataset)]
    names = name_models(pooled, root)

    # A model's name goes before another's folder, and a folder before an earlier name.
    model_names = {stored.name for stored in names}
    folder_names = {folder for stored in names for folder in stored.folders}
    models = []
    for seeds, stored in zip(pooled, names, strict=True):
        folders = {run.path.relative_to(root).as_posix(): run for run in seeds}
        of_others = model_names | (folder_names - folders.keys())
        aliases = [alias for alias in stored.aliases if alias not in of_others]
        model = ModelRuns(
            stored.name, distinct_seeds(seeds), shipped=False, data=datasets[seeds[0]]
        )
        models.append(replace(model, folders=folders, aliases=aliases))
    return models


def _with_short_names(models: list[ModelRuns]) -> tuple[ModelRuns, ...]:
    short_names = {model: COMPARISON_FOLDER.sub("", model.name) for model in models}
    uses = Counter((name, model.data) for model, name in short_names.items())
    return tuple(
        replace(model, short_name=name) if uses[name, model.data] == 1 else model
        for model, name in short_names.items()
    )


def run_folders(root: Path, depth: int = 4) -> Iterator[Path]:
    """Yield the run folders under `root`. Links are not followed, so none lies outside it."""
    if not root.is_dir():
        return
    for entry in sorted(os.scandir(root), key=lambda entry: entry.name):
        if not entry.is_dir(follow_symlinks=False) or entry.name.startswith("."):
            continue
        if os.path.exists(os.path.join(entry.path, files.RECORD)):
            yield root / entry.name
        elif depth > 1:
            yield from run_folders(root / entry.name, depth - 1)


def saved_at(run: Run) -> float:
    """Return when a run was last saved, or 0 if it has been moved since it was opened."""
    with suppress(OSError):
        return run.file(files.RECORD).stat().st_mtime
    return 0


def _stamp(folder: Path) -> tuple[tuple[int, int], ...]:
    """Return the time and size of each of a run's files."""
    home = files.home(folder)
    present = [home / name for name in files.FILES if (home / name).exists()]
    return tuple((status.st_mtime_ns, status.st_size) for status in map(Path.stat, present))


@lru_cache(maxsize=8192)
def _open_checked(folder: Path, stamp: object) -> Run:
    """Open a run and check it for damage. The stamp keeps a stale one from being handed out."""
    run = Run.open(folder)
    run.verify()
    return run
