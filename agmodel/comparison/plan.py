"""The runs of a comparison: several models over seeds, on the same data."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from agmodel.config import resolve
from agmodel.errors import InputError
from agmodel.training.plan import Plan, over_seeds

MOST_SEEDS = 100


def plan(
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


def check_for_ensembles(plans: Sequence[Plan], seeds: int) -> None:
    kept = all(each.settings.weights != "none" and each.settings.keep_data for each in plans)
    if seeds < 2 or not kept:
        raise InputError("An ensemble needs two or more seeds that keep their weights and rows.")
