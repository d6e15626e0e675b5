"""The one record of a run to train, whether a command, a sweep, a comparison or a page asks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from agmodel.config.settings import StoredSettings
from agmodel.data.splits import DataFiles
from agmodel.errors import InputError
from agmodel.runs import folder as files
from agmodel.runs.record import Record
from agmodel.training.preparation import read_task


@dataclass(frozen=True)
class Plan:
    """A run to train: its folder, its settings and its data."""

    folder: Path
    settings: StoredSettings
    preset: str = ""
    data: DataFiles | dict[str, Any] | None = None  # or DataFiles.of's arguments, to look up later
    weights_if_median: bool = False  # it loses its weights if another run is more typical
    guided: Any = None  # what `guide_task` gives, if that has been found already

    @property
    def files(self) -> DataFiles | None:
        """The data files, or None for a task that generates its own data."""
        return DataFiles.of(**self.data) if isinstance(self.data, dict) else self.data

    def under(self, parent: Path) -> Self:
        """Return the plan with its folder inside `parent`."""
        return replace(self, folder=parent / self.folder)

    def is_finished(self) -> bool:
        """Return whether the folder holds this run, finished. Another run there is refused."""
        if not (self.folder / files.RECORD).exists():
            return False
        record = files.read_record(self.folder)
        self.check_same(record)
        return record.finished

    def check_same(self, saved: Record) -> None:
        """Refuse a saved run that was started with other settings or on other data."""
        differences = saved.settings.differences(self.settings)
        if self.weights_if_median and saved.finished:
            differences.pop("weights", None)
        if differences:
            listed = ", ".join(f"{name} {value}" for name, value in differences.items())
            advice = "Choose another --out."
            if set(differences) == {"group_column"}:
                advice = "For other groups, give report a --test-file and the --group-column."
            raise InputError(f"{self.folder} was started with other settings: {listed}. {advice}")
        if not self._has_data_of(saved):
            raise InputError(f"{self.folder} was started on other data. Give the same files.")

    def _has_data_of(self, saved: Record) -> bool:
        data = self.files
        fingerprint = data.fingerprint(self.settings) if data else ""
        if saved.data.fingerprint == fingerprint:
            return True
        # Files that were saved anew may hold the same rows.
        task = read_task(self.settings, data, bool(saved.data.tokenizer.dot_is_marker))
        return saved.data.digests == {name: task.digest(name) for name in task.split_names}


def over_seeds(plans: Sequence[Plan], seeds: int) -> list[Plan]:
    """Return each plan with its own seed and the next ones.

    They come seed by seed, so that training that is cut short covers every model.
    """
    return [
        replace(plan, settings=plan.settings.changed(seed=plan.settings.seed + offset))
        for offset in range(seeds)
        for plan in plans
    ]
