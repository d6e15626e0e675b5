"""Finding runs: the shipped ones and a user's own."""

import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from agmodel import places
from agmodel.config import presets
from agmodel.errors import InputError, unknown
from agmodel.runs import folder as files
from agmodel.runs.run import Run
from agmodel.tasks import TASKS


@dataclass(frozen=True)
class Group:
    """Runs that belong together: the seeds of one sweep folder, or a run on its own."""

    name: str
    runs: tuple[Run, ...]  # one with weights first
    shipped: bool

    @property
    def first(self) -> Run:
        return self.runs[0]

    @property
    def is_preset(self) -> bool:
        return self.shipped and self.name in presets()

    @property
    def key(self) -> str:
        """How a URL names it."""
        return self.name if self.shipped else f"my-{self.name}"

    @cached_property
    def is_grid(self) -> bool:
        """Whether its runs differ in more than their seeds."""
        apart = {"seed", "data_seed", "weights"}
        kinds = {
            (r.settings.model_dump_json(exclude=apart), r.record.data.fingerprint)
            for r in self.runs
        }
        return len(kinds) > 1

    @property
    def dataset(self) -> str:
        """The same for runs that can be compared: a task's name, with a hash if on given data."""
        task, data = self.first.settings.task, self.first.record.data
        return f"{task}-{data.fingerprint}" if data.fingerprint else task


@dataclass(frozen=True)
class Catalog:
    groups: tuple[Group, ...]
    problems: tuple[str, ...]  # a message for each run that does not open

    def shipped(self, *names: str) -> list[Group]:
        """Those of the named groups that are there."""
        return [g for name in names for g in self.groups if g.shipped and g.name == name]


def find_run(name: str | Path) -> Path:
    path = Path(name).expanduser()
    if (path / files.RECORD).exists():
        return path
    if str(name) in presets():
        folders = list(_run_folders(places.CHECKPOINTS / name))
        if not folders:
            raise InputError(f"No {name} run is shipped. Make one with: agmodel train {name}")
        return next((f for f in folders if (f / files.WEIGHTS).exists()), folders[0])
    if path.exists() or len(path.parts) > 1:
        raise InputError(f"{path} is not a run folder: it has no {files.RECORD}.")
    raise unknown("run folder or preset", str(name), presets())


def default_folder(name: str, reuse: bool = False) -> Path:
    """A free folder among the user's runs: name, name-2 and so on. With `reuse`, the last taken."""
    root = places.user_runs()
    folders = itertools.chain([root / name], (root / f"{name}-{n}" for n in itertools.count(2)))
    taken = list(itertools.takewhile(Path.exists, folders))
    if not taken:
        return root / name
    return taken[-1] if reuse else root / f"{name}-{len(taken) + 1}"


def read_catalog() -> Catalog:
    shipped = _shipped(places.CHECKPOINTS)
    own = _read(places.user_runs().absolute(), shipped=False)
    return Catalog(shipped.groups + own.groups, shipped.problems + own.problems)


@lru_cache(maxsize=1)
def _shipped(root: Path) -> Catalog:
    """Shipped runs do not change, so they are listed once."""
    return _read(root, shipped=True)


def _read(root: Path, shipped: bool) -> Catalog:
    found: dict[str, list[Run]] = {}
    problems = []
    for folder in _run_folders(root):
        try:
            run = Run.open(folder) if shipped else _open(folder, _stamp(folder))
        except (InputError, OSError) as error:
            problems.append(str(error))
            continue
        if run.record.finished or not shipped:
            found.setdefault(_group_name(folder, root, shipped), []).append(run)
    groups = []
    for name, runs in found.items():
        runs.sort(key=lambda run: (not run.has_weights, not run.record.finished))
        group = Group(name, tuple(runs), shipped)
        if shipped or not group.is_grid:
            groups.append(group)
        else:  # named like seeds of one model, but not so
            groups += [Group(run.path.relative_to(root).as_posix(), (run,), False) for run in runs]
    return Catalog(tuple(groups), tuple(problems))


def _group_name(folder: Path, root: Path, shipped: bool) -> str:
    """A shipped experiment is one group. A user's sweep has one for each setting that it tries."""
    path = folder.relative_to(root)
    if shipped:
        return path.parts[0]
    if len(path.parts) == 1:
        return path.name
    varied = [part for part in path.name.split("_") if not part.startswith(("seed-", "data-seed-"))]
    return "/".join([*path.parts[:-1], *varied])


def _run_folders(root: Path, depth: int = 4) -> Iterator[Path]:
    """Links are not followed, so nothing outside the root is listed."""
    entries = sorted(os.scandir(root), key=lambda entry: entry.name) if root.is_dir() else []
    for entry in entries:
        if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
            if os.path.exists(os.path.join(entry.path, files.RECORD)):
                yield root / entry.name
            elif depth > 1:
                yield from _run_folders(root / entry.name, depth - 1)


def _stamp(folder: Path) -> tuple[tuple[int, int], ...]:
    found = (path.stat() for name in files.FILES if (path := folder / name).exists())
    return tuple((status.st_mtime_ns, status.st_size) for status in found)


@lru_cache(maxsize=8192)
def _open(folder: Path, stamp: object) -> Run:
    """The stamp changes with the folder's files, so that a stale run is never handed out."""
    run = Run.open(folder)
    if run.settings.task not in TASKS:
        raise files.damaged(folder / files.RECORD, f"there is no task '{run.settings.task}'")
    run.verify()
    return run
