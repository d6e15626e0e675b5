"""Finding runs, the shipped ones and a user's own, and pooling those that differ only in seed."""

import difflib
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterator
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
from agmodel.runs.run import Run


def own_key(name: str) -> str:
    """How a URL names a user's run."""
    return f"my-{name}"


@dataclass(frozen=True)
class Group:
    """A user's runs that differ only in seed, or the runs of one shipped experiment."""

    name: str
    runs: tuple[Run, ...]  # one with weights first
    shipped: bool
    other_names: tuple[tuple[str, Run], ...] = field(default=(), compare=False)
    data: str = ""  # the name of its data among all runs, which may have it from other files
    short_name: str = ""  # without its comparison's folder, unless others on its data have it too

    @property
    def first(self) -> Run:
        return self.runs[0]

    @property
    def is_preset(self) -> bool:
        return self.shipped and self.name in presets()

    @property
    def key(self) -> str:
        """How a URL names it."""
        return self.name if self.shipped else own_key(self.name)

    @cached_property
    def is_grid(self) -> bool:
        """Whether its runs differ in more than their seeds."""
        return len({identity.recipe(run.record, self.data) for run in self.runs}) > 1

    @cached_property
    def dataset(self) -> str:
        return self.data or identity.dataset(self.first.record)

    def called(self, key: str) -> "Group | None":
        """The group, if a URL means it. The name of one of its runs puts that run first."""
        for name, run in self.other_names if key != self.key else ():
            if key == own_key(name):
                runs = run, *(other for other in self.runs if other is not run)
                return replace(self, name=name, short_name="", runs=runs)
        return self if key == self.key else None


class Problem(NamedTuple):
    """A run that does not open."""

    folder: Path
    message: str


@dataclass(frozen=True)
class Catalog:
    groups: tuple[Group, ...]
    problems: tuple[Problem, ...]

    @property
    def own_runs(self) -> list[Run]:
        return [run for group in self.groups if not group.shipped for run in group.runs]

    def shipped(self, *names: str) -> list[Group]:
        """Those of the named groups that are there."""
        return [g for name in names for g in self.groups if g.shipped and g.name == name]


def is_run(name: str) -> bool:
    shipped = (folder.name for folder in paths.CHECKPOINTS.glob("*"))
    return name in shipped or os.path.exists(paths.expanded(name) / files.RECORD)


def find_run(name: str | Path) -> Path:
    path = paths.expanded(name)
    if (path / files.RECORD).exists():
        return path
    plain = len(path.parts) == 1 and not path.name.startswith(".")
    if folders := list(run_folders(paths.CHECKPOINTS / path)) if plain else []:
        return next((f for f in folders if (f / files.WEIGHTS).exists()), folders[0])
    if str(name) in presets():
        raise InputError(f"No {name} run is shipped. Make one with: agmodel train {name}")
    if path.exists():
        inside = [str(folder) for folder in itertools.islice(run_folders(path), 1)]
        hint = f" Name one of the runs in it, such as {inside[0]}." if inside else ""
        raise InputError(f"{path} is not a run folder: it has no {files.RECORD}.{hint}")
    root = paths.user_runs()
    own = {str(folder.relative_to(root)): folder for folder in run_folders(root)}
    if near := difflib.get_close_matches(path.name, own, n=1, cutoff=0.8):
        raise InputError(f"{path} is not a run folder. Did you mean {own[near[0]]}?")
    if not plain:
        message = f"{path} is not a run folder: it does not exist."
        if len(path.parts) == 2 and not path.parent.exists():
            message += f" If it is a Hugging Face model, first run: agmodel import {name}"
        raise InputError(message)
    shipped = (folder.name for folder in paths.CHECKPOINTS.glob("*"))
    raise unknown("run folder or preset", str(name), {*presets(), *shipped})


def default_folder(name: str, reuse: bool = False) -> Path:
    """A free folder among the user's runs: name, name-2 and so on. With `reuse`, the last taken."""
    root = paths.user_runs()
    folders = itertools.chain([root / name], (root / f"{name}-{n}" for n in itertools.count(2)))
    taken = list(itertools.takewhile(Path.exists, folders))
    if not taken:
        return root / name
    return taken[-1] if reuse else root / f"{name}-{len(taken) + 1}"


def read_catalog() -> Catalog:
    shipped, root = _shipped(paths.CHECKPOINTS), paths.user_runs().absolute()
    runs, problems = _open_all(root, shipped=False)
    # The oldest run names its data, so that a later one changes no URL.
    named = [*(group.first for group in shipped.groups), *sorted(runs, key=_saved_at)]
    data = dict(zip(named, identity.datasets([run.record for run in named]), strict=True))
    return Catalog(shipped.groups + _pooled(runs, data, root), shipped.problems + problems)


@lru_cache(maxsize=1)
def _shipped(root: Path) -> Catalog:
    """Shipped runs do not change, so they are listed once."""
    runs, problems = _open_all(root, shipped=True)
    experiments: dict[str, list[Run]] = {}
    for run in runs:
        if run.record.finished:
            experiments.setdefault(run.path.relative_to(root).parts[0], []).append(run)
    return Catalog(tuple(Group(n, tuple(r), True) for n, r in experiments.items()), problems)


def _open_all(root: Path, shipped: bool) -> tuple[list[Run], tuple[Problem, ...]]:
    runs, problems = [], []
    for folder in run_folders(root):
        try:
            runs.append(Run.open(folder) if shipped else _open(folder, _stamp(folder)))
        except (InputError, OSError) as error:
            problems.append(Problem(folder, str(error)))
    runs.sort(key=lambda run: (not run.has_weights, not run.record.finished))
    return runs, tuple(problems)


def _pooled(runs: list[Run], data: dict[Run, str], root: Path) -> tuple[Group, ...]:
    """A second run with the same seeds starts another group, so that none counts twice."""
    pools: dict[object, list[Run]] = {}
    seen: Counter[object] = Counter()
    recipes = {run: identity.recipe(run.record, data[run]) for run in runs}
    for run, recipe in recipes.items():
        seeded = recipe, run.settings.seed, run.settings.data_seed
        pools.setdefault((recipe, seen[seeded]), []).append(run)
        seen[seeded] += 1
    relative = {run: run.path.relative_to(root) for run in runs}
    labels = {(_without_seeds(relative[run]), recipes[run]) for run in runs}
    free = {label for label, uses in Counter(label for label, _ in labels).items() if uses == 1}
    groups = []
    for pool in pools.values():
        names = [(label, run) for run in pool if (label := _without_seeds(relative[run])) in free]
        free -= {label for label, _ in names}
        names += [(relative[run].as_posix(), run) for run in pool]
        groups.append(Group(names[0][0], tuple(pool), False, tuple(names), data[pool[0]]))
    short = [re.sub(r"^compare-.*-[0-9a-f]{6}/", "", group.name) for group in groups]
    uses = Counter((name, group.data) for name, group in zip(short, groups, strict=True))
    return tuple(
        replace(group, short_name=name) if uses[name, group.data] == 1 else group
        for name, group in zip(short, groups, strict=True)
    )


def _without_seeds(path: Path) -> str:
    """A label for the runs of a sweep, whose folders are named after their settings."""
    if len(path.parts) == 1:
        return path.name
    varied = [part for part in path.name.split("_") if not part.startswith(("seed-", "data-seed-"))]
    return "/".join([*path.parts[:-1], *varied])


def run_folders(root: Path, depth: int = 4) -> Iterator[Path]:
    """Links are not followed, so nothing outside the root is listed."""
    entries = sorted(os.scandir(root), key=lambda entry: entry.name) if root.is_dir() else []
    for entry in entries:
        if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
            if os.path.exists(os.path.join(entry.path, files.RECORD)):
                yield root / entry.name
            elif depth > 1:
                yield from run_folders(root / entry.name, depth - 1)


def _saved_at(run: Run) -> float:
    with suppress(OSError):  # it may have been moved since it was opened
        return run.file(files.RECORD).stat().st_mtime
    return 0


def _stamp(folder: Path) -> tuple[tuple[int, int], ...]:
    home = files.home(folder)
    found = (path.stat() for name in files.FILES if (path := home / name).exists())
    return tuple((status.st_mtime_ns, status.st_size) for status in found)


@lru_cache(maxsize=8192)
def _open(folder: Path, stamp: object) -> Run:
    """The stamp changes with the folder's files, so that a stale run is never handed out."""
    run = Run.open(folder)
    run.verify()
    return run
