"""The models of a comparison: their seeds, their names and their ensembles."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from math import nan
from statistics import fmean

from agmodel import paths
from agmodel.comparison.results import Scored
from agmodel.config.reading import OF_A_FILE
from agmodel.errors import InputError
from agmodel.runs import identity
from agmodel.runs.ensemble import EnsembleRun, ensemble
from agmodel.runs.record import Record
from agmodel.runs.run import Run
from agmodel.runs.seeds_to_models import distinct_seeds, pool

MOST_DIFFERENCES_NAMED = 2
FAR_LONGER = 5  # times the steps of another run


@dataclass(frozen=True)
class ComparedModel:
    """A model: runs that differ only in their seed and their sample of the data."""

    name: str
    runs: tuple[Run, ...]  # none for another system, of which there are only outputs
    on_files: Mapping[str, list[Scored]] = field(default_factory=dict, compare=False)  # by test

    @property
    def kind(self) -> tuple[str, str]:
        """Its network and supervision, if they are known."""
        if not self.runs:
            return "", ""
        settings = self.runs[0].settings
        return settings.model, settings.supervision

    @property
    def name_without_data(self) -> str:
        """Its name among models on several data sets, such as guided for lookup-guided."""
        if not self.runs:
            return self.name
        run = self.runs[0]
        if not run.record.data.fingerprint:
            return self.name.removeprefix(f"{run.settings.task}-")
        if run.path.is_relative_to(paths.CHECKPOINTS):
            return self.name.replace(run.path.parent.name, run.record.preset)
        return self.name

    @property
    def validation_accuracy(self) -> float:
        """The mean over its seeds, if each was scored on validation rows by itself."""
        scores = [run.validation_score for run in self.runs]
        known = [score for score in scores if score is not None]
        return fmean(known) if known and not self.is_ensemble else nan

    @property
    def has_stop_token(self) -> bool:
        return all(run.settings.stop_token for run in self.runs)

    @property
    def is_ensemble(self) -> bool:
        return any(isinstance(run, EnsembleRun) for run in self.runs)


def named_models(runs: Sequence[Run]) -> list[ComparedModel]:
    """Return the models that these runs make, each under a name of its own."""
    models: dict[str, ComparedModel] = {}
    for seeds in pool(runs):
        name = _default_name(seeds[0])
        if name in models:
            other_names = _other_names(name, seeds[0].record, models[name].runs[0].record)
            name = next(other for other in other_names if other not in models)
        models[name] = ComparedModel(name, distinct_seeds(seeds))
    return list(models.values())


def _default_name(run: Run) -> str:
    """Return a shipped model's name, an imported one's, or else the preset's."""
    if run.path.is_relative_to(paths.CHECKPOINTS):
        return run.path.parent.name
    if run.record.imported:
        return run.record.data.name
    return run.record.preset or f"{run.settings.task}-{run.settings.condition}"


def _other_names(name: str, record: Record, namesake: Record) -> Iterator[str]:
    """Yield names for a second model of one preset: how it differs, and then numbers."""
    differences = _differences(record, namesake)
    if 0 < len(differences) <= MOST_DIFFERENCES_NAMED:
        yield f"{name} ({', '.join(differences)})"
    for number in count(2):
        yield f"{name} ({number})"


def _differences(record: Record, other: Record) -> list[str]:
    """Return in words what makes a run another model than the other."""
    ours, theirs = identity.datasets([record, other], tests=False)
    same_rows = ours == theirs
    without_effect = identity.OF_ONE_RUN | (identity.OF_READING if same_rows else set(OF_A_FILE))
    settings = record.settings.differences(other.settings)
    told = [f"{name} {value}" for name, value in settings.items() if name not in without_effect]
    if told:
        return told
    if not same_rows:
        return ["other rows"]
    if record.data.tokenizer.revision != other.data.tokenizer.revision:
        return ["other revision"]
    return ["other links"]


def ensemble_of(model: ComparedModel) -> ComparedModel:
    """Return a model's seeds as one system, or as one for each sample of the data."""
    samples: dict[int, list[Run]] = {}
    for run in model.runs:
        if run.record.finished and run.has_weights:
            samples.setdefault(run.settings.data_seed, []).append(run)
    size = max(map(len, samples.values()), default=0)
    if size < 2:
        raise InputError(
            f"An ensemble needs two finished seeds with weights, on the same data, and "
            f"{model.name} has {size}."
        )
    runs = tuple(ensemble(seeds) for seeds in samples.values() if len(seeds) == size)
    return ComparedModel(f"{model.name}, ensemble of {size}", runs)


def trained_alike(first: Run, second: Run) -> bool:
    """Return whether two runs trained about as long, which a trial and a full run did not."""
    fewer, more = sorted(run.record.total_steps for run in (first, second))
    return more < FAR_LONGER * fewer
