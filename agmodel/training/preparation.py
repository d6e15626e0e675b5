"""From settings and files to the task to train on, and the record of a new run."""

import math
import pkgutil
import random
import uuid
from collections import Counter
from dataclasses import replace
from importlib.metadata import version

from agmodel import plugins
from agmodel.config import Settings, presets
from agmodel.data.ceiling import ceiling_notes
from agmodel.data.corpus import Corpus, read_corpus
from agmodel.data.example import Example
from agmodel.data.files import describe_row
from agmodel.data.splits import DataFiles
from agmodel.data.tokenizer import Tokenizer
from agmodel.data.vocabulary import unknown_tokens
from agmodel.errors import InputError
from agmodel.guidance.association import are_words
from agmodel.guidance.sources import with_inferred_guidance
from agmodel.messages import Message, Setting
from agmodel.progress import Progress
from agmodel.runs.record import DataRecord, Record
from agmodel.tasks import make_task, task_type
from agmodel.tasks.base import Task
from agmodel.version import __version__

FEATURE_SETS = 500  # the most that a run records
ROWS_A_PASS = 10_000  # more rows do not lengthen the fewest epochs


def read_task(settings: Settings, data: DataFiles | None, dot_is_marker: bool = False) -> Task:
    """Return the task on its own data or on the files, with only `train_rows` training rows."""
    dot_is_marker |= bool(task_type(settings.task).generated)  # no solver takes a dot
    corpus = read_corpus(data, settings, dot_is_marker) if data else None
    task = make_task(settings, corpus)
    if not settings.train_rows:
        return task
    corpus = _corpus_of(task)
    rows = task.split("train")
    if settings.train_rows < len(rows):
        rows = random.Random(settings.data_seed).sample(rows, settings.train_rows)
    return make_task(settings, replace(corpus, splits=corpus.splits | {"train": rows}))


def guide_task(settings: Settings, task: Task, progress: Progress) -> tuple[Task, str]:
    """Return the task with the guidance that the settings ask for, and where that came from."""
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
            "Add a guidance column, or learn it from the pairs with ",
            Setting("guidance", "learn"),
            ".",
        )
    return task, guidance_source


def model_tokenizer(settings: Settings, task: Task, progress: Progress) -> Tokenizer:
    """Return the model's own tokenizer if it has one, and otherwise that of the task's files."""
    if not settings.kind.tokenizer:
        return task.tokenizer
    make_tokenizer = pkgutil.resolve_name(settings.kind.tokenizer)
    return make_tokenizer(settings, task, progress)


def retokenize_task(settings: Settings, task: Task, tokenizer: Tokenizer) -> Task:
    """Return the task in the model's own tokens."""
    if tokenizer == task.tokenizer:
        return task
    splits = {name: list(map(tokenizer.retokenized, task.split(name))) for name in task.split_names}
    corpus = _corpus_of(task)
    all_rows = [row for rows in splits.values() for row in rows]
    notes = corpus.notes + tokenizer.notes_on(all_rows)
    corpus = replace(corpus, splits=splits, tokenizer=tokenizer, notes=notes)
    return make_task(settings, corpus, task.inferred)


def describe_data(task: Task, guidance_source: str, as_read: Task | None = None) -> DataRecord:
    """Return what a run records about its data.

    `as_read` is the task before a model's own tokenizer split it anew. Runs are paired by its rows.
    """
    as_read = as_read or task
    corpus = task.corpus or Corpus({})
    train = task.split("train")
    lengths = [task.length(example) for example in train]
    sources, targets = _vocabularies(train)
    learned_from_files = guidance_source == "learn" and bool(corpus.fingerprint)
    return DataRecord(
        kept=task.corpus is not None,
        name=corpus.name,
        fingerprint=corpus.fingerprint,
        digests={name: task.digest(name) for name in task.split_names},
        pair_digests={name: as_read.digest(name, guided=False) for name in task.split_names},
        tokenizer=task.tokenizer,
        guidance=guidance_source,
        by_association=learned_from_files and are_words(as_read.split("train")),
        inferred=list(task.inferred),
        feature_sets=_common_feature_sets(task),
        length_ratio=max(len(example.target) / len(example.source) for example in train),
        trained_lengths=(min(lengths), max(lengths)),
        groups=corpus.groups if task.settings.keep_data else {},
        seen_in_training=_seen_in_training(task),
        notes=list(map(Message, _data_notes(task))),
        source_vocabulary=sorted(sources),
        target_vocabulary=sorted(targets),
    )


def reading_notes(task: Task, retokenized: Task | None = None) -> list[str]:
    """Return what to tell someone who is about to train, so that a misread file is seen in time."""
    notes = _data_notes(retokenized or task)
    is_from_files = task.corpus and task.corpus.fingerprint
    if not is_from_files:
        return notes
    first_row = describe_row(task.split("train")[0])
    return [f"The first training row, as it was read:\n  {first_row}", *notes]


def new_record(settings: Settings, preset: str, data: DataRecord, steps: int) -> Record:
    """Return the record of a run that has not begun, with a new id."""
    return Record(
        id=uuid.uuid4().hex[:16],
        preset=preset,
        settings=settings,
        plugins=plugins.needed_by(settings),
        versions={"agmodel": __version__, "torch": version("torch")},
        total_steps=steps,
        data=data,
    )


def epoch_rows(settings: Settings, task: Task) -> list[Example]:
    """Return the rows that an epoch passes over."""
    rows = task.split("train")
    return list(dict.fromkeys(rows)) if settings.distinct_rows else rows


def total_steps(settings: Settings, rows: int) -> int:
    """Return the most updates that a run on this many training rows takes."""
    steps_an_epoch = math.ceil(rows / settings.batch_size)
    if settings.auto_steps:
        fewest_epochs = settings.fewest_epochs * min(1, ROWS_A_PASS / rows)
        epochs = max(settings.auto_epochs / math.sqrt(rows), fewest_epochs)
        return math.ceil(epochs * steps_an_epoch)
    if settings.epochs:
        return settings.epochs * steps_an_epoch
    return settings.steps


def _vocabularies(rows: list[Example]) -> tuple[set[str], set[str]]:
    """Return the tokens of the sources, and those of the targets."""
    sources = {token for row in rows for token in row.source}
    targets = {token for row in rows for token in row.target}
    return sources, targets


def _common_feature_sets(task: Task) -> list[str]:
    """Return the training rows' features as they are typed, the commonest first."""
    if not task.tokenizer.has_features:
        return []
    counts: Counter[str] = Counter()
    for row in task.split("train"):
        _, features = task.tokenizer.typed(row.source)
        counts[features] += 1
    return [features for features, _ in counts.most_common(FEATURE_SETS)]


def _data_notes(task: Task) -> list[str]:
    """Return the notes from reading the files, and those on how the splits overlap."""
    notes = list(task.corpus.notes) if task.corpus else []
    if not task.tokenizer.subwords:  # which can spell any word
        sources, targets = _vocabularies(task.split("train"))
        for name in task.split_names[1:]:
            if unknown := unknown_tokens(task.split(name), sources, targets):
                notes.append(f"Tokens in {name} that the training rows lack: {unknown:,}.")
        notes += _ceilings(task)
    for name, count in _seen_in_training(task).items():
        rows = len(task.split(name))
        notes.append(f"Rows of {name} whose source also occurs in training: {count:,} of {rows:,}.")
    return notes


def _ceilings(task: Task) -> list[str]:
    """Return a note for each test file on which unknown tokens keep the accuracy low."""
    if not (task.corpus and task.corpus.fingerprint):
        return []
    copying = []
    if not task.settings.kind.copies:
        on_files = {name: each for name, each in presets().items() if each.task == "custom"}
        copying = [name for name, each in on_files.items() if each.kind.copies]
    tests = {name: task.split(name) for name in task.split_names[2:]}
    return list(ceiling_notes(task.split("train"), tests, task.settings, copying))


def _seen_in_training(task: Task) -> dict[str, int]:
    """Count the rows whose source training has too, for each held-out split that has any."""
    trained = {row.source for row in task.split("train")}
    counts = {}
    for name in task.split_names[1:]:
        if count := sum(row.source in trained for row in task.split(name)):
            counts[name] = count
    return counts


def _corpus_of(task: Task) -> Corpus:
    splits = {name: task.split(name) for name in task.split_names}
    return task.corpus or Corpus(splits, task.tokenizer)


def _has_guidance(task: Task) -> bool:
    return any(task.with_guidance(row).guidance for row in task.split("train"))
