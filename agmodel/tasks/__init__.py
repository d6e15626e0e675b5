"""The tasks. A new one is a file here and a line in TASKS."""

from collections.abc import Collection
from functools import lru_cache

from agmodel.config import Settings
from agmodel.config.settings import applicable, own_settings
from agmodel.data.corpus import Corpus
from agmodel.errors import unknown
from agmodel.tasks.base import Task
from agmodel.tasks.imported import Imported
from agmodel.tasks.inflection import Inflection
from agmodel.tasks.lookup import Lookup, NoisyLookup, ReversedLookup
from agmodel.tasks.requests import Requests
from agmodel.tasks.rewriting import Rewriting
from agmodel.tasks.scan import ScanJump, ScanLength

TASKS: dict[str, type[Task]] = {
    "lookup": Lookup,
    "lookup-reversed": ReversedLookup,
    "lookup-noisy": NoisyLookup,
    "rewriting": Rewriting,
    "scan-jump": ScanJump,
    "scan-length": ScanLength,
    "requests": Requests,
    "inflection": Inflection,
    "custom": Task,
    "imported": Imported,
}


def task_type(name: str) -> type[Task]:
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    return TASKS[name]


def data_settings(task: str) -> set[str]:
    """Return the names of the settings that decide which rows a task generates."""
    return {"task", "data_seed", *own_settings(task)}


def make_task(
    settings: Settings, corpus: Corpus | None = None, inferred: Collection[str] = ()
) -> Task:
    """Return the task on a corpus, or else on its own rows, which runs of like settings share."""
    if corpus:
        return task_type(settings.task)(settings, corpus, inferred)
    deciding = settings.model_dump(include=data_settings(settings.task))
    return _generated(applicable(deciding))


@lru_cache(maxsize=12)
def _generated(settings: Settings) -> Task:
    return task_type(settings.task)(settings)
