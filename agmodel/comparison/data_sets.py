"""Parting a report's runs by the data set that they were tested on, and naming each."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence

from agmodel.config.reading import OF_A_FILE
from agmodel.config.settings import own_settings
from agmodel.runs import identity
from agmodel.runs.record import Record
from agmodel.runs.run import Run

THE_WORD_TRAIN = re.compile(r"(^|[\W_]+)train(ing)?(?=$|[\W_])", re.IGNORECASE)


def by_data_set(runs: Sequence[Run]) -> list[list[Run]]:
    """Return the runs of each data set, in the order in which they were given.

    Runs are on one data set if they share a test or their training rows. So a model that was
    trained on fewer rows stands beside the others, and one with a changed test is refused.
    """
    data_sets: list[set[Hashable]] = []  # all that the runs of each have
    for run in runs:
        keys = _keys(run.record)
        overlapping = [other for other in data_sets if other & keys]
        data_sets = [other for other in data_sets if not other & keys]
        data_sets.append(keys.union(*overlapping))

    parts: dict[int, list[Run]] = {}
    for run in runs:
        keys = _keys(run.record)
        number = next(number for number, each in enumerate(data_sets) if keys <= each)
        parts.setdefault(number, []).append(run)
    return list(parts.values())


def _keys(record: Record) -> set[Hashable]:
    """Return what ties a run to a data set: its task if that makes the rows, and its splits."""
    digests = dict(record.data.pair_digests)
    if len(digests) > 2:  # validation counts only where it stands in for a test
        del digests["validation"]
    keys: set[Hashable] = {*digests.values(), identity.dataset(record)}
    if not record.data.fingerprint:
        settings = record.settings
        values = [getattr(settings, name) for name in own_settings(settings.task)]
        keys.add((settings.task, *values))
    return keys


def data_name(record: Record) -> str:
    """Return the name of a run's task or files, such as calendar for calendar.train.tsv."""
    if not record.data.fingerprint:
        return record.settings.task
    return THE_WORD_TRAIN.sub("", record.data.name).strip("-_. ")


def distinct_names(records: Sequence[Record], folders: Sequence[str]) -> list[str]:
    """Return a name for each data set, given one of its runs and the folder that held it.

    A name that several share gains its data settings. One that is still shared, or missing, becomes
    the folder's name, with a number if need be.
    """
    names = [data_name(record) for record in records]
    with_settings = [_with_data_settings(record) for record in records]
    numbered = [f"{folder} ({number})" for number, folder in enumerate(folders, 1)]
    for fallbacks in (with_settings, folders, numbered):
        uses = Counter(names)
        for place, name in enumerate(names):
            if not name or uses[name] > 1:
                names[place] = fallbacks[place]
    return names


def _with_data_settings(record: Record) -> str:
    name = data_name(record)
    changes = identity.data_changes(record)
    details = [f"{key} {value}" for key, value in changes.items() if key not in OF_A_FILE]
    return f"{name} ({', '.join(details)})" if name and details else name
