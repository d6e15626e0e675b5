"""`weights = "median"`: of the runs in a sweep's folder, the most typical one keeps its weights."""

from statistics import median

from agmodel.runs import folder as files
from agmodel.runs.lock import locked
from agmodel.runs.run import Run
from agmodel.training.plan import Plan


def keep_median_weights(plans: list[Plan]) -> None:
    """Drop the weights of the runs that asked for this, but for the one nearest the median."""
    for parent in {plan.folder.parent for plan in plans if plan.weights_if_median}:
        in_folder = [plan for plan in plans if plan.folder.parent == parent]
        runs = {plan.folder: Run.open(plan.folder) for plan in in_folder}
        middle = median(run.test_score for run in runs.values())  # of all, even those not asked
        asked = [runs[plan.folder] for plan in in_folder if plan.weights_if_median]
        candidates = [run for run in asked if run.has_weights]
        candidates.sort(key=lambda run: abs(run.test_score - middle))
        for run in candidates[1:]:
            _drop_weights(run)


def _drop_weights(run: Run) -> None:
    with locked(run.path):
        settings = run.settings.changed(weights="none")
        files.write_record(run.path, run.record.model_copy(update={"settings": settings}))
        run.file(files.WEIGHTS).unlink()
