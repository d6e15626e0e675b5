"""A stored run with its model, and the reading of new files as that model needs them."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from agmodel.config.reading import OF_A_FILE, ReadOptions, for_later_file
from agmodel.data.example import Example
from agmodel.data.files import read_file
from agmodel.errors import InputError, run_name, unknown
from agmodel.messages import Setting
from agmodel.paths import expanded
from agmodel.runs import folder as files
from agmodel.runs.row_results import read_links
from agmodel.runs.stored import StoredRun
from agmodel.steering import Steering
from agmodel.tasks.base import digest

if TYPE_CHECKING:
    from agmodel.inference.predictor import Predictor


class LoadedRun(StoredRun):
    """All that decoding and scoring need of a run. Its weights are loaded when first asked for."""

    @property
    def predictor(self) -> "Predictor":
        return _predictor(self)

    def steering(self, wanted: Steering) -> Steering:
        """Return the steering that decoding applies when this one is asked for."""
        return wanted.under(self.settings.supervision)

    def read_options(self, overrides: dict[str, Any]) -> ReadOptions:
        """Return how the run reads a later file, for which these options are given."""
        for name in overrides:
            if name not in OF_A_FILE:
                raise unknown("way to read a file", name, OF_A_FILE)
        settings = self.settings.changed(**overrides) if overrides else self.settings
        return for_later_file(settings, overrides)

    def retokenized(self, rows: list[Example]) -> list[Example]:
        """Return a file's rows in the model's tokens, with any guidance that the task can add."""
        task = self.task
        return [task.with_guidance(task.tokenizer.retokenized(row)) for row in rows]

    def check_features(self, path: Path, rows: list[Example], overrides: dict[str, Any]) -> None:
        """Refuse a file in which no row has a known feature. Its columns are in another order."""
        data = self.record.data
        if not data.feature_sets or "features_column" in overrides:
            return
        known: set[str] = set()
        for feature_set in data.feature_sets:
            known.update(data.tokenizer.source("", feature_set))
        may_have_none = "" in data.feature_sets
        for row in rows:
            features = data.tokenizer.features(row.source)
            if known.intersection(features) or (may_have_none and not features):
                return
        raise InputError(
            f"No row of {path.name} has features that this run knows, such as "
            f"{data.feature_sets[0]}. Say where they are with ",
            Setting("features_column"),
            ".",
        )

    def with_files(self, *paths: str | Path) -> Self:
        """Return a run that does not keep its data, with the splits that these files hold."""
        splits = dict(self.uploaded)
        for path in paths:
            splits |= self._splits_in(expanded(path))
        in_order = {name: splits[name] for name in self.record.data.digests if name in splits}
        return replace(self, uploaded=in_order)

    def _splits_in(self, path: Path) -> dict[str, list[Example]]:
        """Return the run's splits that have this file's rows, with the links that it kept."""
        data = self.record.data
        as_read = read_file(path, self.settings, data.tokenizer).examples
        pair_digest = digest(as_read, guided=False)
        rows = self.retokenized(as_read)
        splits = {}
        for name, wanted in data.pair_digests.items():
            if wanted == pair_digest:
                kept_links = read_links(self.file(files.ROW_RESULTS), name)
                pairs = zip(rows, kept_links, strict=False)
                linked = [row._replace(guidance=links) for row, links in pairs]
                splits[name] = linked or rows
        if not splits:
            raise InputError(f"{path.name} is not a file that {run_name(self.path)} was made with.")
        return splits


@lru_cache(maxsize=12)
def _predictor(run: LoadedRun) -> "Predictor":
    from agmodel.runs.devices import choose_device
    from agmodel.runs.weights import load_weights, new_predictor

    model = load_weights(files.home(run.path), run.record, choose_device(run.device))
    return new_predictor(model, run.record, run.task)
