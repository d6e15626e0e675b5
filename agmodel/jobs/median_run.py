"""`weights = "median"`: of the runs in a sweep's folder, the most typical one keeps its weights."""

from collections import defaultdict
from pathlib import Path
from statistics import median

from agmodel.jobs.grid import Point
from agmodel.runs import folder as files
from agmodel.runs.lock import locked
from agmodel.runs.run import Run


def keep_median_weights(points: list[Point], out: Path) -> None:
    """All of a folder's runs set the median, even those that were not asked to keep weights."""
    folders = defaultdict(list)
    for point in points:
        folders[Path(point.name).parent].append(point)
    for together in folders.values():
        if any(point.weights_if_median for point in together):
            runs = [Run.open(out / point.name) for point in together]
            asked = [r for r, p in zip(runs, together, strict=True) if p.weights_if_median]
            for run in [run for run in by_distance_from_median(runs) if run in asked][1:]:
                _drop_weights(run)


def by_distance_from_median(runs: list[Run]) -> list[Run]:
    """Those with weights."""
    middle = median(run.test_score for run in runs)
    return sorted((r for r in runs if r.has_weights), key=lambda r: abs(r.test_score - middle))


def _drop_weights(run: Run) -> None:
    with locked(run.path):
        settings = run.settings.changed(weights="none")
        files.write_record(run.path, run.record.model_copy(update={"settings": settings}))
        run.file(files.WEIGHTS).unlink()
