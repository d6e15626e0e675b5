"""Finding runs: the shipped ones and a user's own."""

import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from agmodel import places
from agmodel.config import presets, unknown
from agmodel.errors import InputError
from agmodel.runs import folder as files
from agmodel.runs.run import Run
from agmodel.tasks import task_type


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
    def dataset(self) -> str:
        """The same for runs that can be compared: a task's name, with a hash if on given data."""
        task, data = self.first.settings.task, self.first.record.data
        return f"{task}-{data.fingerprint}" if data.fingerprint else task


@dataclass(frozen=True)
class Catalog:
    groups: tuple[Group, ...]
    problems: tuple[str, ...]  # a message for each run that does not open

    def shipped(self, name: str) -> tuple[Run, ...]:
        """The finished runs of one shipped group."""
        runs = (run for g in self.groups if g.shipped and g.name == name for run in g.runs)
        return tuple(run for run in runs if run.record.finished)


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
    groups, problems = [], []
    for root, shipped in ((places.CHECKPOINTS, True), (places.user_runs(), False)):
        found: dict[str, list[Run]] = {}
        for folder in _run_folders(root):
            try:
                run = _open(folder, _stamp(folder))
            except (InputError, OSError) as error:
                problems.append(str(error))
                continue
            if run.record.finished or not shipped:
                found.setdefault(_group_name(folder, root, shipped), []).append(run)
        for name, runs in found.items():
            runs.sort(key=lambda run: (not run.has_weights, not run.record.finished))
            groups.append(Group(name, tuple(runs), shipped))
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


def _stamp(folder: Path) -> tuple[int, int]:
    status = (folder / files.RECORD).stat()
    return status.st_mtime_ns, status.st_size


@lru_cache(maxsize=4096)
def _open(folder: Path, stamp: tuple[int, int]) -> Run:
    run = Run.open(folder)
    try:
        task_type(run.settings.task)
    except InputError as error:
        raise files.damaged(folder / files.RECORD, error) from None
    return run
