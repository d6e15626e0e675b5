"""`weights = "median"`: of the runs in a sweep's folder, the most typical one keeps its weights."""

from statistics import median

from agmodel.runs import folder as files
from agmodel.runs.lock import locked
from agmodel.runs.run import Run
from agmodel.training.plan import Plan


def keep_median_weights(plans: list[Plan]) -> None:
    """All of a folder's runs set the median, even those that were not asked to keep weights."""
    for parent in {plan.folder.parent for plan in plans if plan.weights_if_median}:
        runs = {Run.open(p.folder): p.weights_if_median for p in plans if p.folder.parent == parent}
        middle = median(run.test_score for run in runs)
        asked = [run for run, if_median in runs.items() if if_median and run.has_weights]
        for run in sorted(asked, key=lambda run: abs(run.test_score - middle))[1:]:
            _drop_weights(run)


def _drop_weights(run: Run) -> None:
    with locked(run.path):
        settings = run.settings.changed(weights="none")
        files.write_record(run.path, run.record.model_copy(update={"settings": settings}))
        run.file(files.WEIGHTS).unlink()
