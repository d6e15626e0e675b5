"""The one record of a run to train, whether a command, a sweep, a comparison or a page asks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from agmodel.config.settings import StoredSettings
from agmodel.data.corpus import DataFiles
from agmodel.errors import InputError
from agmodel.runs import folder as files
from agmodel.runs.record import Record
from agmodel.training.preparation import read_task


@dataclass(frozen=True)
class Plan:
    folder: Path
    settings: StoredSettings
    preset: str = ""
    data: DataFiles | dict[str, Any] | None = None  # or DataFiles.of's arguments, to look up later
    weights_if_median: bool = False  # it loses its weights if another run is more typical
    guided: Any = None  # what `guide_task` gives, if that has been found already

    @property
    def files(self) -> DataFiles | None:
        return DataFiles.of(**self.data) if isinstance(self.data, dict) else self.data

    def under(self, parent: Path) -> Self:
        return replace(self, folder=parent / self.folder)

    def is_finished(self) -> bool:
        """A folder that holds another run is refused."""
        if not (self.folder / files.RECORD).exists():
            return False
        record = files.read_record(self.folder)
        self.check_same(record)
        return record.finished

    def check_same(self, saved: Record) -> None:
        differences, data = saved.settings.differences(self.settings), self.files
        if self.weights_if_median and saved.finished:
            differences.pop("weights", None)
        if listed := ", ".join(f"{name} {value}" for name, value in differences.items()):
            regroup = "For other groups, give report a --test-file and the --group-column."
            advice = regroup if set(differences) == {"group_column"} else "Choose another --out."
            raise InputError(f"{self.folder} was started with other settings: {listed}. {advice}")
        if saved.data.fingerprint == (data.fingerprint(self.settings) if data else ""):
            return
        # Files that were saved anew may hold the same rows.
        task = read_task(self.settings, data, bool(saved.data.tokenizer.dot_is_marker))
        if saved.data.digests != {name: task.digest(name) for name in task.split_names}:
            raise InputError(f"{self.folder} was started on other data. Give the same files.")


def over_seeds(plans: Sequence[Plan], seeds: int) -> list[Plan]:
    """Seed by seed from each plan's own, so that training that is cut short covers every model."""
    return [
        replace(plan, settings=plan.settings.changed(seed=plan.settings.seed + later))
        for later in range(seeds)
        for plan in plans
    ]
