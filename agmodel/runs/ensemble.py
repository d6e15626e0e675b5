"""Several runs that decode as one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from agmodel.errors import InputError
from agmodel.runs.evaluation import decoded
from agmodel.runs.row_results import row_table
from agmodel.runs.run import Run

if TYPE_CHECKING:
    from agmodel.inference.predictor import Predictor


@dataclass(frozen=True, eq=False, repr=False)
class EnsembleRun(Run):
    """Runs that decode together. What it stores, such as `scores`, is the first run's."""

    members: Sequence[Run] = ()

    @property
    def predictor(self) -> "Predictor":
        from agmodel.inference.predictor import Predictor
        from agmodel.models.ensemble import Ensemble

        predictors = [member.predictor for member in self.members]
        model = Ensemble([predictor.model for predictor in predictors])
        length_ratio = max(predictor.length_ratio for predictor in predictors)
        return Predictor(model, predictors[0].batcher, predictors[0].task, length_ratio)

    @property
    def has_row_results(self) -> bool:
        return self.has_rows

    @property
    def row_results(self) -> pd.DataFrame:
        tables = []
        for name in list(self.record.data.digests)[1:]:
            rows = self.split(name)
            row_results = (one.row_result for one in decoded(self, name, rows))
            tables.append(row_table(self.task, rows, row_results).assign(split=name))
        return pd.concat(tables, ignore_index=True).drop(columns="features")


def ensemble(runs: Sequence[Run]) -> Run:
    """Return a run that decodes with all of these at once, or refuse those that do not fit."""
    first, *others = runs
    for other in others:
        for trait, theirs in _traits(other).items():
            if theirs != _traits(first)[trait]:
                raise InputError(
                    f"{first.path} and {other.path} cannot decode as one ensemble, because they "
                    f"differ in {trait}."
                )
    return EnsembleRun(first.path, first.record, first.device, members=runs) if others else first


def _traits(run: Run) -> dict[str, object]:
    """Return what the runs of an ensemble must share, by how an error names it."""
    data = run.record.data
    vocabularies = data.tokenizer.vocabulary() or (data.source_vocabulary, data.target_vocabulary)
    return {
        "their vocabularies": vocabularies,
        "how they split text": data.tokenizer,
        "having a stop token": run.settings.stop_token,
        "being able to copy": run.settings.kind.copies,
        "needing the oracle": run.needs_oracle,
        "the rules of their task, such as its tables": run.task.rules(),
    }
