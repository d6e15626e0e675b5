"""From settings and data to a run folder that is ready to train in."""

import math
import random
import shutil
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from agmodel import __version__
from agmodel.config import Settings
from agmodel.data.corpus import Corpus, read_folder
from agmodel.data.example import Example
from agmodel.data.files import as_json_lines
from agmodel.data.vocabulary import unknown_tokens
from agmodel.errors import InputError
from agmodel.guidance.origins import with_inferred_guidance
from agmodel.runs import folder as files
from agmodel.runs.folder import DataRecord, Record
from agmodel.tasks import make_task
from agmodel.tasks.base import Task

BATCH_BYTES = 4 * 2**30
VOCABULARY_WEIGHTS = 10**8  # with gradients and Adam's state, about 3 GB


def prepare_task(settings: Settings, data: Path | None) -> Task:
    """The task on its own data or on a folder's, cut down and guided as the settings ask."""
    corpus = read_folder(data) if data else None
    if settings.train_rows or settings.guidance != "given":
        task = make_task(settings, corpus)
        corpus = corpus or Corpus({name: task.split(name) for name in task.split_names})
        rows = corpus.splits["train"]
        if settings.train_rows and settings.train_rows < len(rows):
            rows = random.Random(settings.data_seed).sample(rows, settings.train_rows)
            corpus = replace(corpus, splits=corpus.splits | {"train": rows})
        if settings.guidance != "given":
            corpus = with_inferred_guidance(corpus, settings)
    return make_task(settings, corpus)


def new_record(settings: Settings, task: Task) -> Record:
    train = task.split("train")
    needs_guidance = settings.supervision in ("guided", "oracle")
    if needs_guidance and not any(task.with_guidance(row).guidance for row in train):
        raise InputError(
            f"A {settings.condition} model needs guidance, and the training rows have none. "
            "Add a guidance column, or infer it with --guidance align or --guidance diagonal."
        )
    _check_memory(settings, train)
    lengths = [task.length(example) for example in train]
    sources = {token for example in train for token in example.source}
    targets = {token for example in train for token in example.target}
    corpus = task.corpus or Corpus({})
    notes = list(corpus.notes)
    for name in task.split_names[1:]:
        if unknown := unknown_tokens(task.split(name), sources, targets):
            notes.append(f"Tokens in {name} that the training rows lack: {unknown:,}.")
    batches = math.ceil(len(train) / settings.batch_size)
    return Record(
        settings=settings,
        versions={"agmodel": __version__, "torch": version("torch")},
        total_steps=settings.epochs * batches if settings.epochs else settings.steps,
        data=DataRecord(
            kept=task.corpus is not None,
            name=corpus.name,
            fingerprint=corpus.fingerprint,
            digests={name: task.digest(name) for name in task.split_names},
            dot_is_marker=corpus.dot_is_marker,
            length_ratio=max(len(example.target) / len(example.source) for example in train),
            trained_lengths=(min(lengths), max(lengths)),
            notes=notes,
            source_vocabulary=sorted(sources),
            target_vocabulary=sorted(targets),
        ),
    )


def _check_memory(settings: Settings, train: list[Example]) -> None:
    """Backpropagation keeps a vector for each pair of step and position, and each step's logits."""
    steps = max(len(row.target) for row in train) + 1
    positions = max(len(row.source) for row in train) + 1
    pairwise = dict(settings).get("alignment", "dot") != "dot"
    outputs = len({token for row in train for token in row.target})
    floats = steps * (
        positions * (settings.hidden if pairwise else 16) + 16 * settings.hidden + 4 * outputs
    )
    tokens = outputs + len({token for row in train for token in row.source})
    if tokens * max(settings.hidden, settings.embedding) > VOCABULARY_WEIGHTS:
        raise InputError(
            f"With {tokens:,} different tokens, the model would be too large. Use hidden and "
            f"embedding sizes of {VOCABULARY_WEIGHTS // tokens} or less, or smaller tokens."
        )
    fitting = BATCH_BYTES // (4 * floats)
    if min(settings.batch_size, len(train)) > fitting:
        advice = f"a batch size of {fitting} or less" if fitting else "a smaller hidden size"
        raise InputError(
            f"With rows of up to {max(steps, positions) - 1:,} tokens, a batch would take over "
            f"{BATCH_BYTES // 2**30} GB. Use {advice}."
        )


def open_folder(folder: Path, record: Record, task: Task, resume: bool, overwrite: bool) -> Record:
    """The record to go on from: the folder's own when resuming, or else the new one."""
    if (folder / files.RECORD).exists():
        if resume:
            saved = files.read_record(folder)
            check_same(saved.settings, record.settings, folder)
            if saved.data.digests != record.data.digests:
                raise InputError(f"{folder} was started on other data. Give the same --data.")
            record = saved
        elif overwrite:
            for name in files.FILES[1:]:
                (folder / name).unlink(missing_ok=True)
            shutil.rmtree(folder / files.DATA, ignore_errors=True)
        else:
            raise InputError(
                f"{folder} already holds a run. Go on with --resume, replace it with --overwrite, "
                "or choose another --out."
            )
    elif folder.is_file() or any(path.suffix != ".partial" for path in folder.glob("[!.]*")):
        raise InputError(f"{folder} exists and is not a run folder. Choose a new or empty one.")
    if not record.finished:
        files.write_record(folder, record)
        for name in task.split_names if record.data.kept else ():
            files.write(files.data_path(folder, name), as_json_lines(task.split(name)))
    return record


def check_same(saved: Settings, wanted: Settings, folder: Path) -> None:
    differences = [f"{name} {value}" for name, value in saved.differences(wanted).items()]
    if differences:
        raise InputError(f"{folder} was started with other settings: {', '.join(differences)}.")
