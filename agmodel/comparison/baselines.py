"""Which model of a comparison the others are judged against, unless the user names one."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from agmodel import writer
from agmodel.comparison.models import ComparedModel
from agmodel.runs import identity, migration
from agmodel.runs.run import Run

RECORD = ".comparison.json"  # in a comparison's folder


def default_baseline(models: Sequence[ComparedModel]) -> ComparedModel:
    """Return the baseline that a comparison's folder was made with, or else an unguided model."""
    for model in models:
        of_others = set().union(*(_folders(other) for other in models if other is not model))
        for folder in _folders(model) & of_others:
            if _stored_baseline(folder) == model.runs[0].record.preset:
                return model
    return _unguided(models)


def store_baseline(folder: Path, preset: str) -> None:
    """Keep in a comparison's folder which preset is its baseline, for later reports."""
    writer.write(folder / RECORD, json.dumps({"baseline": preset}) + "\n")


def is_counterpart(baseline: Run, guided: Run) -> bool:
    """Return whether the first run is the second without its guidance."""
    if baseline.settings.supervision != "none" or guided.settings.supervision == "none":
        return False
    return identity.same_network(baseline.record, guided.record)


def _stored_baseline(folder: Path) -> str | None:
    """Return the preset of the baseline of the comparison in a folder, if it holds one."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return str(json.loads((folder / RECORD).read_bytes())["baseline"])
    return migration.comparison_baseline(folder)


def _folders(model: ComparedModel) -> set[Path]:
    """Return the folders that would be the comparison's, which keeps its runs as MODEL/seed-N."""
    return {run.path.parent.parent for run in model.runs}


def _unguided(models: Sequence[ComparedModel]) -> ComparedModel:
    """Return another model's unguided counterpart; failing that any unguided one, or the first."""
    baselines = [model for model in models if model.runs[0].settings.supervision == "none"]
    for baseline in baselines:
        if any(is_counterpart(baseline.runs[0], other.runs[0]) for other in models):
            return baseline
    return (baselines or models)[0]
