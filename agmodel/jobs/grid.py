"""A sweep file, expanded into the runs that it asks for.

Each [[runs]] table is a grid: any value may be a list, and every combination is one run. Keys
outside the tables hold for all of them.
"""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from agmodel.config import preset
from agmodel.config.recipes import read_toml
from agmodel.errors import InputError
from agmodel.tasks import task_type
from agmodel.training.plan import Plan

FILE_KEYS = ("data", "train_file", "validation_file", "test_file")
MOST_RUNS = 10_000


def read_grid(spec: Path) -> list[Plan]:
    """Each run's folder is group/variant."""
    shared = read_toml(spec)
    tables = shared.pop("runs", [{}])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError(f"{spec}: write each grid as a [[runs]] table.")
    try:
        _check_size(shared | table for table in tables)
        plans = [plan for table in tables for plan in _expand(shared | table, spec.parent)]
    except InputError as error:
        raise InputError(f"{spec}: {error}") from None
    for name, uses in Counter(plan.folder.as_posix() for plan in plans).items():
        if uses > 1:
            raise InputError(f"{spec}: two runs would share {name}. Give their tables each a name.")
    # Seed by seed, so that a sweep that is cut short has covered the whole grid.
    return sorted(plans, key=lambda plan: plan.settings.seed)


def _check_size(tables: Iterable[dict[str, Any]]) -> None:
    sizes = (math.prod(map(len, _axes(table).values())) for table in tables)
    if any(total > MOST_RUNS for total in itertools.accumulate(sizes)):
        raise InputError(
            f"it asks for over {MOST_RUNS:,} runs, which is the limit. Shorten its lists, or "
            "split it into several sweeps."
        )


def _axes(table: dict[str, Any]) -> dict[str, list[Any]]:
    axes = {key: value for key, value in table.items() if isinstance(value, list)}
    axes.pop("test_file", None)  # a run may have several
    if "preset" not in table or not all(axes.values()):
        raise InputError("every grid needs a preset, and no list may be empty.")
    return axes


def _expand(table: dict[str, Any], base: Path) -> Iterator[Plan]:
    axes = _axes(table)
    groups: set[str] = set()
    for values in itertools.product(*axes.values()):
        varied = dict(zip(axes, values, strict=True))
        changes = table | varied
        start = str(changes.pop("preset"))
        data = {key: _paths(changes.pop(key), base) for key in FILE_KEYS if changes.get(key)}
        group = _folder_name(changes.pop("name", start))
        weights = changes.get("weights")
        if weights in ("first", "median"):
            changes["weights"] = "none" if weights == "first" and group in groups else "float16"
        groups.add(group)
        settings = preset(start).changed(**changes)
        task_type(settings.task)
        parts = [start] if varied.pop("preset", group) != group else []
        parts += [f"{k}-{Path(str(v)).name}" for k, v in varied.items() if k != "seed"]
        variant = "_".join(map(_folder_name, [*parts, f"seed-{settings.seed}"]))
        yield Plan(Path(group, variant), settings, start, data, weights == "median")


def _paths(named: object, base: Path) -> Path | list[Path]:
    if isinstance(named, list):
        return [(base / str(name)).resolve() for name in named]
    return (base / str(named)).resolve()


def _folder_name(text: object) -> str:
    return re.sub(r"[^\w.]+|_|^\.", "-", str(text).lower())
