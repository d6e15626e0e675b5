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
    """Return the plans of a sweep file. Each run's folder is GROUP/VARIANT."""
    shared = read_toml(spec)
    tables = shared.pop("runs", [{}])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError(f"{spec}: write each grid as a [[runs]] table.")
    grids = [shared | table for table in tables]
    try:
        _check_size(grids)
        plans = [plan for grid in grids for plan in _expand(grid, spec.parent)]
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
    """Return the keys that a grid varies, each with its values."""
    axes = {key: value for key, value in table.items() if isinstance(value, list)}
    axes.pop("test_file", None)  # a run may have several
    if "preset" not in table or not all(axes.values()):
        raise InputError("every grid needs a preset, and no list may be empty.")
    return axes


def _expand(table: dict[str, Any], base: Path) -> Iterator[Plan]:
    """Yield a plan for each combination of a grid's values. Its files are relative to `base`."""
    axes = _axes(table)
    groups: set[str] = set()
    for values in itertools.product(*axes.values()):
        varied = dict(zip(axes, values, strict=True))
        changes = table | varied
        preset_name = str(changes.pop("preset"))
        data = {key: _paths(changes.pop(key), base) for key in FILE_KEYS if changes.get(key)}
        group = _folder_name(changes.pop("name", preset_name))
        weights = changes.get("weights")
        if weights == "first" and group in groups:
            changes["weights"] = "none"
        elif weights in ("first", "median"):
            changes["weights"] = "float16"
        groups.add(group)
        settings = preset(preset_name).changed(**changes)
        task_type(settings.task)  # refuses a task that does not exist
        folder = Path(group, _variant(varied, group, settings.seed))
        yield Plan(folder, settings, preset_name, data, weights_if_median=weights == "median")


def _variant(varied: dict[str, Any], group: str, seed: int) -> str:
    """Return the name of a run's folder: what sets it apart in its group, and its seed."""
    parts = []
    if varied.get("preset", group) != group:
        parts.append(varied["preset"])
    for key, value in varied.items():
        if key not in ("preset", "seed"):
            parts.append(f"{key}-{Path(str(value)).name}")
    parts.append(f"seed-{seed}")
    return "_".join(map(_folder_name, parts))


def _paths(named: object, base: Path) -> Path | list[Path]:
    if isinstance(named, list):
        return [(base / str(name)).resolve() for name in named]
    return (base / str(named)).resolve()


def _folder_name(text: object) -> str:
    return re.sub(r"[^\w.]+|_|^\.", "-", str(text).lower())
