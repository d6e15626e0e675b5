"""Comparing on test files: existing runs, and the outputs of any other system."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from rapidfuzz.distance import Levenshtein

from agmodel.comparison import results
from agmodel.comparison.models import ComparedModel
from agmodel.comparison.results import Scored
from agmodel.comparison.table import Comparison
from agmodel.config import Reading, Settings
from agmodel.config.reading import OF_A_FILE
from agmodel.data.corpus import Corpus
from agmodel.data.files import DataFile, read_file
from agmodel.data.outputs import read_outputs
from agmodel.data.tokenizer import Tokenizer
from agmodel.errors import InputError
from agmodel.runs.evaluation import decoded, read_test
from agmodel.runs.row_results import Mark, row_table
from agmodel.runs.run import Run
from agmodel.tasks.base import Task, digest

Predictions = Sequence[tuple[str, Path]]  # a system's name, and a file of its outputs


def on_files(
    models: Sequence[ComparedModel],
    paths: Sequence[Path],
    predictions: Predictions,
    given: dict[str, Any],
) -> Comparison:
    """`given` says how to read the files, where that differs from how the runs read theirs."""
    tests = {path.stem: path for path in paths}
    if len(tests) < len(paths):
        raise InputError("A test is named after its file, and two of these have one name.")
    if predictions and len(tests) != 1:
        raise InputError("Predictions need one test file, whose rows they answer in order.")
    if taken := {name for name, _ in predictions} & {model.name for model in models}:
        raise InputError(f"{min(taken)} is the name of a model here. Give its rival another.")
    # These come first, so that a wrong file is refused before anything is decoded.
    runs = [run for model in models for run in model.runs]
    others = _other_systems(paths[0], predictions, runs[:1], given) if predictions else []
    own = [_tested(model, tests, given) for model in models]
    left_out = tuple(run for run in runs if not any(run in model.runs for model in own))
    return Comparison((*own, *others), tuple(tests), left_out)


def _tested(model: ComparedModel, tests: dict[str, Path], given: dict[str, Any]) -> ComparedModel:
    """With those of its runs that can be scored on every test."""
    found = {
        run: [_of_run(run, _read(run, path, given), name) for name, path in tests.items()]
        for run in model.runs
        if run.record.finished
    }
    kept = {run: [*filter(None, each)] for run, each in found.items() if all(each)}
    if not kept:
        raise InputError(
            f"No finished run of {model.name} keeps weights to decode a new file with."
        )
    by_test = map(list, zip(*kept.values(), strict=True))
    return ComparedModel(model.name, tuple(kept), dict(zip(tests, by_test, strict=True)))


def _read(run: Run, path: Path, given: dict[str, Any]) -> DataFile:
    """How text is split belongs to the run, so it may only be repeated."""
    own = dict(run.settings)
    own |= {f"{side}_tokens": run.settings.splitting(side) for side in ("source", "target")}
    anew = {name: value for name, value in given.items() if name in OF_A_FILE or own[name] != value}
    return read_test(run, path, anew)


def _of_run(run: Run, file: DataFile, name: str) -> Scored | None:
    """A run that was tested on these rows needs no weights, so all of a model's seeds count."""
    pairs, own = digest(file.examples, guided=False), list(run.record.data.pair_digests.items())
    split = next((split for split, wanted in reversed(own[1:]) if wanted == pairs), "")
    if split and run.has_row_results:
        lengths = [len(example.target) for example in file.examples]
        table = pd.DataFrame(results.stored(run, [split]).rows[0]).assign(target_length=lengths)
    elif run.has_weights:
        rows = run.retokenized(file.examples)
        marks = (one.mark for one in decoded(run, name, rows))
        table = row_table(run.task, rows, marks)
        if own[:1] == [("train", pairs)]:  # even a run that does not keep those rows knows them
            table, split = table.assign(seen=True), "train"
    else:
        return None
    return _scored(run.path, run.settings.seed, table, file)._replace(run=run, split=split)


def _other_systems(
    path: Path, predictions: Predictions, runs: Sequence[Run], given: dict[str, Any]
) -> list[ComparedModel]:
    """Their outputs are split and judged as the first run's are, if there is a run."""
    reading: Reading = Settings().changed(**given)
    if runs:
        file, reading = _read(runs[0], path, given), runs[0].settings.changed(**given)
    else:
        file = read_file(path, reading, given=given)
    plain = Tokenizer(**file.tokenizer.model_dump(include=set(Tokenizer.model_fields)))
    task = Task(Settings(), Corpus({}, plain))
    judge = runs[0].task if runs and not file.tokenizer.subwords else task
    seeds: dict[str, list[Scored]] = {name: [] for name, _ in predictions}
    for name, outputs in predictions:
        written = read_outputs(outputs, reading, plain, file, path.name)
        table = row_table(task, file.examples, _marks(judge, file, written))
        table = table.assign(length=list(map(judge.length, file.examples)))
        seeds[name].append(_scored(outputs, len(seeds[name]) + 1, table, file))
    return [ComparedModel(name, (), {path.stem: each}) for name, each in seeds.items()]


def _marks(task: Task, file: DataFile, outputs: Iterable[Sequence[str]]) -> list[Mark]:
    pairs = zip(file.examples, map(list, outputs), strict=True)
    edits = (Levenshtein.distance(output, task.answer(row, output)) for row, output in pairs)
    return [(not count, count, False) for count in edits]


def _scored(path: Path, seed: int, table: pd.DataFrame, file: DataFile) -> Scored:
    return Scored(path, seed, [table.assign(group=file.groups or "").to_records(index=False)])
