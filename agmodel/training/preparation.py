"""From settings and files to the task to train on, and the record of a new run."""

import math
import pkgutil
import random
import uuid
from collections import Counter
from dataclasses import replace
from importlib.metadata import version

from agmodel import __version__, plugins
from agmodel.config import Settings
from agmodel.data.corpus import Corpus, DataFiles, read_corpus
from agmodel.data.files import describe_row
from agmodel.data.tokenizer import Tokenizer
from agmodel.data.vocabulary import unknown_tokens
from agmodel.errors import InputError
from agmodel.guidance.sources import Progress, with_inferred_guidance
from agmodel.runs.record import DataRecord, Record
from agmodel.tasks import make_task, task_type
from agmodel.tasks.base import Task

FEATURE_SETS = 500
ROWS_A_PASS = 10_000  # more rows do not lengthen the fewest epochs


def read_task(settings: Settings, data: DataFiles | None, dot_is_marker: bool = False) -> Task:
    """The task on its own data or on the files, cut down as the settings ask."""
    dot_is_marker |= bool(task_type(settings.task).generated)  # no solver takes a dot
    task = make_task(settings, read_corpus(data, settings, dot_is_marker) if data else None)
    if not settings.train_rows:
        return task
    corpus, rows = _corpus_of(task), task.split("train")
    if settings.train_rows < len(rows):
        rows = random.Random(settings.data_seed).sample(rows, settings.train_rows)
    return make_task(settings, replace(corpus, splits=corpus.splits | {"train": rows}))


def guide_task(settings: Settings, task: Task, progress: Progress) -> tuple[Task, str]:
    """The task with the guidance that the settings ask for, and where that came from."""
    guidance_source = settings.guidance
    if guidance_source == "auto":
        guidance_source = "given" if _has_guidance(task) else "learn"
    if guidance_source != "given":
        corpus, inferred = with_inferred_guidance(
            _corpus_of(task), guidance_source, settings.data_seed, progress
        )
        return make_task(settings, corpus, inferred), guidance_source
    if settings.supervision in ("guided", "oracle") and not _has_guidance(task):
        raise InputError(
            f"A {settings.condition} model needs guidance, and the training rows have none. "
            "Add a guidance column, or learn it from the pairs with --guidance learn."
        )
    return task, guidance_source


def model_tokenizer(settings: Settings, task: Task, progress: Progress) -> Tokenizer:
    if make := settings.kind.tokenizer:
        return pkgutil.resolve_name(make)(settings, task, progress)
    return task.tokenizer


def retokenize_task(settings: Settings, task: Task, tokenizer: Tokenizer) -> Task:
    """The task in the model's own tokens."""
    if tokenizer == task.tokenizer:
        return task
    splits = {name: list(map(tokenizer.retokenized, task.split(name))) for name in task.split_names}
    corpus = _corpus_of(task)
    notes = corpus.notes + tokenizer.notes_on([row for rows in splits.values() for row in rows])
    corpus = replace(corpus, splits=splits, tokenizer=tokenizer, notes=notes)
    return make_task(settings, corpus, task.inferred)


def describe_data(task: Task, guidance_source: str, as_read: Task | None = None) -> DataRecord:
    """Rows are paired across runs `as_read`, before any model's tokenizer spells them anew."""
    train, corpus = task.split("train"), task.corpus or Corpus({})
    lengths = [task.length(example) for example in train]
    sources = {token for example in train for token in example.source}
    targets = {token for example in train for token in example.target}
    featured = train if task.tokenizer.has_features else []
    features = Counter(task.tokenizer.typed(example.source)[1] for example in featured)
    return DataRecord(
        kept=task.corpus is not None,
        name=corpus.name,
        fingerprint=corpus.fingerprint,
        digests={name: task.digest(name) for name in task.split_names},
        pair_digests={n: (as_read or task).digest(n, guided=False) for n in task.split_names},
        tokenizer=task.tokenizer,
        guidance=guidance_source,
        inferred=list(task.inferred),
        feature_sets=[text for text, _ in features.most_common(FEATURE_SETS)],
        length_ratio=max(len(example.target) / len(example.source) for example in train),
        trained_lengths=(min(lengths), max(lengths)),
        groups=corpus.groups if task.settings.keep_data else {},
        seen_in_training=_seen_in_training(task),
        notes=_data_notes(task),
        source_vocabulary=sorted(sources),
        target_vocabulary=sorted(targets),
    )


def reading_notes(task: Task, retokenized: Task | None = None) -> list[str]:
    """What to tell someone who is about to train, so that a misread file is seen in time."""
    first = f"The first training row, as it was read:\n  {describe_row(task.split('train')[0])}"
    notes = _data_notes(retokenized or task)
    return [first, *notes] if task.corpus and task.corpus.fingerprint else notes


def new_record(settings: Settings, preset: str, data: DataRecord, steps: int) -> Record:
    return Record(
        id=uuid.uuid4().hex[:16],
        preset=preset,
        settings=settings,
        plugins=plugins.needed_by(settings),
        versions={"agmodel": __version__, "torch": version("torch")},
        total_steps=steps,
        data=data,
    )


def _data_notes(task: Task) -> list[str]:
    train, notes = task.split("train"), list(task.corpus.notes) if task.corpus else []
    sources = {token for example in train for token in example.source}
    targets = {token for example in train for token in example.target}
    for name in () if task.tokenizer.subwords else task.split_names[1:]:
        if unknown := unknown_tokens(task.split(name), sources, targets):
            notes.append(f"Tokens in {name} that the training rows lack: {unknown:,}.")
    for name, count in _seen_in_training(task).items():
        rows = len(task.split(name))
        notes.append(f"Rows of {name} whose source also occurs in training: {count:,} of {rows:,}.")
    return notes


def _seen_in_training(task: Task) -> dict[str, int]:
    trained = {example.source for example in task.split("train")}
    held_out = task.split_names[1:]
    counts = {name: sum(row.source in trained for row in task.split(name)) for name in held_out}
    return {name: count for name, count in counts.items() if count}


def total_steps(settings: Settings, rows: int) -> int:
    batches = math.ceil(rows / settings.batch_size)
    if settings.auto_steps:
        fewest = settings.fewest_epochs * min(1, ROWS_A_PASS / rows)
        return math.ceil(max(settings.auto_epochs / math.sqrt(rows), fewest) * batches)
    return settings.epochs * batches if settings.epochs else settings.steps


def _corpus_of(task: Task) -> Corpus:
    return task.corpus or Corpus({name: task.split(name) for name in task.split_names})


def _has_guidance(task: Task) -> bool:
    return any(task.with_guidance(row).guidance for row in task.split("train"))
