"""The models of a comparison: their seeds, and which of them can fairly be the baseline."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from agmodel.comparison.results import Scored, can_be_scored
from agmodel.errors import InputError
from agmodel.runs import identity
from agmodel.runs.ensemble import EnsembleRun, ensemble
from agmodel.runs.run import Run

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
        return next(((run.settings.model, run.settings.supervision) for run in self.runs), ("", ""))

    @property
    def is_ensemble(self) -> bool:
        return any(isinstance(run, EnsembleRun) for run in self.runs)


def ensemble_of(model: ComparedModel) -> ComparedModel:
    """Its seeds as one system, or one for each sample of the data, as each has its own answers."""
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


def distinct_seeds(runs: Iterable[Run]) -> tuple[Run, ...]:
    """A seed that comes twice counts once."""
    kept: dict[tuple[int, int], Run] = {}
    for run in runs:
        seeds = run.settings.seed, run.settings.data_seed
        if seeds not in kept or not can_be_scored(kept[seeds]):
            kept[seeds] = run
    return tuple(kept.values())


def unguided(models: Sequence[ComparedModel]) -> ComparedModel:
    """The unguided twin of another model; failing that any unguided one, or the first."""
    plain = [m for m in models if m.runs[0].settings.supervision == "none"]
    twins = [m for m in plain if any(is_twin(m.runs[0], other.runs[0]) for other in models)]
    return (twins or plain or models)[0]


def is_twin(plain: Run, guided: Run) -> bool:
    """Whether the first is the second without its guidance."""
    differ = plain.settings.supervision == "none" != guided.settings.supervision
    return differ and identity.same_network(plain.record, guided.record)


def trained_alike(first: Run, second: Run) -> bool:
    """False for a short trial beside a full run."""
    fewer, more = sorted(run.record.total_steps for run in (first, second))
    return more < FAR_LONGER * fewer
