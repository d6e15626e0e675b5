"""Comparing on test files: existing runs, and the outputs of any other system."""

from collections import defaultdict
from collections.abc import Sequence
from math import nan
from pathlib import Path
from typing import Any

import pandas as pd
from rapidfuzz.distance import Levenshtein

from agmodel.comparison import results
from agmodel.comparison.models import ComparedModel
from agmodel.comparison.results import Scored
from agmodel.comparison.table import Comparison
from agmodel.config import Settings
from agmodel.config.reading import OF_A_FILE, Column, ReadOptions, parse_column
from agmodel.data.corpus import Corpus
from agmodel.data.example import Tokens, with_several_targets
from agmodel.data.file_names import split_names
from agmodel.data.files import DataFile, read_file
from agmodel.data.outputs import read_outputs
from agmodel.data.tokenizer import Tokenizer
from agmodel.errors import InputError
from agmodel.messages import Setting
from agmodel.runs.evaluation import decoded, read_test
from agmodel.runs.row_results import RowResult, row_table
from agmodel.runs.run import Run
from agmodel.tasks.base import Task, digest

Predictions = Sequence[tuple[str, Path]]  # a system's name, and a file of its outputs


def on_files(
    models: Sequence[ComparedModel],
    paths: Sequence[Path],
    predictions: Predictions,
    overrides: dict[str, Any],
) -> Comparison:
    """Compare models and other systems on test files.

    `overrides` says how to read the files, where that differs from how the runs read theirs. Beside
    the options of a run, it may hold `prediction_column`.
    """
    overrides = dict(overrides)
    column = _prediction_column(overrides.pop("prediction_column", None))
    tests = dict(zip(split_names(paths), paths, strict=True))
    if len(tests) < len(paths):
        raise InputError("A test is named after its file, and two of these have one name.")
    if predictions and len(tests) != 1:
        raise InputError("Predictions need one test file, whose rows they answer in order.")
    if taken := {name for name, _ in predictions} & {model.name for model in models}:
        raise InputError(f"{min(taken)} is the name of a model here. Give its rival another.")

    runs = [run for model in models for run in model.runs]
    others = []
    if predictions:  # first, so that a wrong file is refused before anything is decoded
        first_run = runs[0] if runs else None
        test, for_outputs, overrides = _test_of_outputs(paths[0], first_run, overrides)
        others = _other_systems(test, paths[0].stem, predictions, first_run, for_outputs, column)
    own = [_with_test_results(model, tests, overrides) for model in models]
    scored = {run for model in own for run in model.runs}
    left_out = tuple(run for run in runs if run not in scored)
    return Comparison((*own, *others), tuple(tests), left_out)


def _prediction_column(text: object) -> Any:
    try:
        return parse_column(text)
    except ValueError as error:
        raise InputError("Bad ", Setting("prediction_column"), f": {error}.") from None


def _with_test_results(
    model: ComparedModel, tests: dict[str, Path], overrides: dict[str, Any]
) -> ComparedModel:
    """Return the model with those of its runs that can be scored on every test."""
    kept = []
    by_test: dict[str, list[Scored]] = {name: [] for name in tests}
    for run in model.runs:
        if not run.record.finished:
            continue
        found = {
            name: _score_run(run, _read_test_file(run, path, overrides), name)
            for name, path in tests.items()
        }
        scored = {name: one for name, one in found.items() if one}
        if len(scored) == len(tests):
            kept.append(run)
            for name, one in scored.items():
                by_test[name].append(one)
    if not kept:
        raise InputError(
            f"No finished run of {model.name} keeps weights to decode a new file with."
        )
    return ComparedModel(model.name, tuple(kept), by_test)


def _read_test_file(run: Run | None, path: Path, overrides: dict[str, Any]) -> DataFile:
    """Read a test file as the run would or, with no run, as the overrides say.

    A run decides how text is split. An override may repeat that choice, but one that changes it is
    refused.
    """
    if run is None:
        options = Settings().changed(**overrides)
        return read_file(path, options, overrides=overrides, empty_answers=True)
    own = dict(run.settings)
    own |= {f"{side}_tokens": run.settings.splitting(side) for side in ("source", "target")}
    anew = {
        name: value for name, value in overrides.items() if name in OF_A_FILE or own[name] != value
    }
    return read_test(run, path, anew)


def _score_run(run: Run, file: DataFile, name: str) -> Scored | None:
    """Score a run on a file, or return None if that needs weights which it does not keep.

    A run that was tested on these very rows is scored from its stored results.
    """
    pairs = digest(file.examples, guided=False)
    same_rows = [split for split, own in run.record.data.pair_digests.items() if own == pairs]
    split = same_rows[-1] if same_rows else ""
    if split not in ("", "train") and run.has_row_results:
        lengths = [len(example.target) for example in file.examples]
        table = pd.DataFrame(results.stored(run, [split]).rows[0]).assign(target_length=lengths)
    elif run.has_weights:
        rows = run.retokenized(file.examples)
        table = row_table(run.task, rows, (one.row_result for one in decoded(run, name, rows)))
        if "train" in same_rows:  # even a run that does not keep those rows knows them
            table = table.assign(seen=True)
            split = "train"
    else:
        return None
    table = table.assign(any_correct=results.any_correct(table))
    return _scored(run.path, run.settings.seed, table, file)._replace(run=run, split=split)


def _test_of_outputs(
    path: Path, run: Run | None, overrides: dict[str, Any]
) -> tuple[DataFile, ReadOptions, dict[str, Any]]:
    """Read the test file against which other systems' outputs are scored.

    Return that file, the options for reading the outputs, and the overrides that apply to the test.
    An input format in the overrides is tried on the test first. If the test cannot be read in it,
    it is taken to be the format of the outputs.
    """
    options: ReadOptions = Settings().changed(**overrides)
    if run:
        options = run.read_options(
            {name: overrides[name] for name in overrides if name in OF_A_FILE}
        )
    try:
        test = _read_test_file(run, path, overrides)
        return test, options.model_copy(update={"input_format": None}), overrides
    except InputError as error:
        if not options.input_format:
            raise
        refusal = error
    for_test = {name: value for name, value in overrides.items() if name != "input_format"}
    try:
        return _read_test_file(run, path, for_test), options, for_test
    except InputError:
        raise refusal from None


def _other_systems(
    test: DataFile,
    split: str,
    predictions: Predictions,
    run: Run | None,
    options: ReadOptions,
    column: Column,
) -> list[ComparedModel]:
    """Score files of outputs. They are split and judged as the run's are, if there is a run."""
    tokenizer = Tokenizer(**test.tokenizer.model_dump(include=set(Tokenizer.model_fields)))
    task = Task(Settings(), Corpus({}, tokenizer))
    judge = run.task if run and not test.tokenizer.subwords else task
    seeds: dict[str, list[Scored]] = {name: [] for name, _ in predictions}
    for name, path in predictions:
        file = read_outputs(path, options, tokenizer, test, column)
        table = row_table(task, test.examples, _row_results(judge, test, file.outputs))
        table = table.assign(
            length=list(map(judge.length, test.examples)),
            any_correct=(table.correct | _are_some_answer(test, file.outputs)).astype(float),
        )
        first_output = (
            f"The first output of {name}, in {path.name}, is read as {file.first_output}."
        )
        notes = (*([] if run else test.notes), first_output, *file.notes)
        seed = len(seeds[name]) + 1
        seeds[name].append(_scored(path, seed, table, test)._replace(notes=notes))
    return [ComparedModel(name, (), {split: each}) for name, each in seeds.items()]


def _row_results(task: Task, file: DataFile, outputs: Sequence[Tokens]) -> list[RowResult]:
    """Return how each of another system's outputs went. None is known to be capped."""
    row_results = []
    for example, output in zip(file.examples, map(list, outputs), strict=True):
        edits = Levenshtein.distance(output, task.answer(example, output))
        row_results.append((not edits, edits, False))
    return row_results


def _are_some_answer(file: DataFile, outputs: Sequence[Tokens]) -> pd.Series:
    """Say of each output whether any row with its source has it as the target."""
    answers = defaultdict(set)
    for example in file.examples:
        answers[example.source].add(example.target)
    pairs = zip(file.examples, outputs, strict=True)
    return pd.Series([output in answers[example.source] for example, output in pairs])


def _scored(path: Path, seed: int, table: pd.DataFrame, file: DataFile) -> Scored:
    """Return one seed's results on a file, with each row's group."""
    if not with_several_targets(file.examples):
        table = table.assign(any_correct=nan)
    return Scored(path, seed, [table.assign(group=file.groups or "").to_records(index=False)])
