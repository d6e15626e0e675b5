"""Where runs become a model, for the commands and the pages alike.

Runs are one model when they were trained on the same rows and links with the same settings, but
for their seeds. A seed that was trained twice counts once. A folder's name plays no part.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence

from agmodel.runs import identity
from agmodel.runs.record import Record
from agmodel.runs.run import Run


def pool(runs: Sequence[Run]) -> list[list[Run]]:
    """Return the runs of each model, in the order in which they were given."""
    datasets = identity.datasets([run.record for run in runs], tests=False)
    models: dict[tuple[str, str], list[Run]] = {}
    for run, dataset in zip(runs, datasets, strict=True):
        models.setdefault((dataset, _recipe(run.record)), []).append(run)
    return list(models.values())


def distinct_seeds(runs: Iterable[Run]) -> tuple[Run, ...]:
    """Return one run for each pair of seed and data seed.

    Of several, a finished run is preferred, then one with weights or row results, then the first.
    """
    kept: dict[tuple[int, int], Run] = {}
    for run in runs:
        seeds = run.settings.seed, run.settings.data_seed
        if seeds not in kept or _completeness(run) > _completeness(kept[seeds]):
            kept[seeds] = run
    return tuple(kept.values())


def model_id(record: Record) -> str:
    """Return an id for a run's model on its tests, which no renaming or deleting changes."""
    content = repr((identity.rows_key(record, tests=True), _recipe(record)))
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def _recipe(record: Record) -> str:
    """Return all that decides a model but its rows, as text."""
    # Defaults are left out, so that a release which adds a setting changes no model's id.
    settings = record.settings.model_dump(
        mode="json", exclude=identity.OF_ONE_RUN | identity.OF_READING, exclude_defaults=True
    )
    links = identity.links_origin(record), identity.file_links_digest(record)
    return json.dumps([settings, links, record.data.tokenizer.revision], sort_keys=True)


def _completeness(run: Run) -> tuple[bool, bool]:
    return run.record.finished, run.has_row_results or run.has_weights
