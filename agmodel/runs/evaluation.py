"""Scoring a run on test files or on its own splits, whole and by group."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from agmodel.data.example import Example, with_several_targets
from agmodel.data.file_names import split_names
from agmodel.data.files import DataFile, read_file
from agmodel.data.vocabulary import unknown_tokens
from agmodel.errors import InputError, run_name, unknown
from agmodel.measures import GIVEN_LINKS, INFERRED_LINKS
from agmodel.paths import expanded
from agmodel.runs.record import METRICS
from agmodel.steering import Steering

if TYPE_CHECKING:
    from agmodel.inference.metrics import Outcome
    from agmodel.runs.run import Run


def read_test(run: "Run", path: Path, overrides: dict[str, Any]) -> DataFile:
    """Read a test file as the run read its own, but for the options that are given."""
    options = run.reading(overrides)
    file = read_file(path, options, run.record.data.tokenizer, overrides, empty_answers=True)
    run.check_features(path, file.examples, overrides)
    for note in file.notes:
        warnings.warn(note, stacklevel=1)
    return file


def rows_to_diagnose(
    run: "Run", data: str | Path, overrides: dict[str, Any]
) -> "tuple[Run, str, list[Example]]":
    """Return the run, a name, and the rows of a split or a file, with the links that the run has.

    A run that does not keep its rows comes back with those of the file, if it was made with it.
    """
    if not data and run.record.imported:
        raise InputError(f"{run_name(run.path)} was imported, so it has no rows. Give it a file.")
    data = data or run.headline_split
    splits = run.record.data.digests
    if isinstance(data, str) and data in splits and (run.has_rows or not expanded(data).is_file()):
        if overrides:
            raise InputError(f"{data} is one of the run's splits, so no file is read for it.")
        return run, data, run.split(data)
    path = expanded(data)
    if splits and path.name == data and not path.suffix and not path.exists():
        raise unknown("file or split", path.name, splits)
    rows = run.retokenized(read_test(run, path, overrides).examples)
    if not run.has_rows:
        with suppress(InputError):
            run = run.with_files(path)
    own_splits = run.task.corpus.splits.values() if run.task.corpus else []
    links = {(row.source, row.target): row.guidance for split in own_splits for row in split}
    linked = [row._replace(guidance=row.guidance or links.get(row[:2])) for row in rows]
    return run, path.name, linked


def decoded(
    run: "Run", name: str, rows: Sequence[Example], oracle: bool = False, beam: int = 1
) -> "list[Outcome]":
    from agmodel.inference.metrics import outcomes

    steering = run.steering(Steering.of(oracle))
    if steering.needs_guidance and not any(row.guidance for row in rows):
        raise InputError(f"{name} has no guidance for the oracle to follow.")
    return outcomes(run.predictor, rows, steering, beam, whole=True)


def evaluate(
    run: "Run", paths: Sequence[str | Path], oracle: bool, beam: int, overrides: dict[str, Any]
) -> pd.DataFrame:
    """Return a row of scores for each file, or else for each of the run's splits, and its groups.

    Where the oracle is followed, the rows also have `marks`, as in a comparison's table.
    """
    data = run.record.data
    if run.record.imported and not paths:
        raise InputError(f"{run_name(run.path)} was imported, so it has no rows. Give it a file.")
    if overrides.get("group_column") not in (None, run.settings.group_column) and not paths:
        raise InputError("Groups are read from a file. Name the one that has that column.")
    test_paths = list(map(expanded, paths))
    named = zip(split_names(test_paths), test_paths, strict=True)
    files = [(name, read_test(run, path, overrides)) for name, path in named]
    tests = [(name, run.retokenized(file.examples), file.groups) for name, file in files]
    tests = tests or [(name, run.split(name), data.groups.get(name, [])) for name in data.digests]
    entries = []
    for name, rows, groups in tests:
        marks = {}
        if oracle or run.needs_oracle:
            is_inferred = not paths and name in data.inferred  # a file brings its own links
            marks["marks"] = [GIVEN_LINKS, INFERRED_LINKS] if is_inferred else [GIVEN_LINKS]
        judged = decoded(run, name, rows, oracle, beam)
        entries += [{"name": name, **scores, **marks} for scores in _by_group(run, judged, groups)]
    return pd.DataFrame(entries).astype(dict.fromkeys(METRICS, float))


def _by_group(run: "Run", judged: "list[Outcome]", groups: list[str]) -> Iterator[dict[str, Any]]:
    """The whole comes first."""
    from agmodel.inference.metrics import accuracies

    several = with_several_targets([one.example for one in judged])
    answered = {one.example.source for one in judged if one.correct}
    for group in [None, *sorted(set(groups) - {""})]:
        part = [one for row, one in enumerate(judged) if not group or groups[row] == group]
        rows = [one.example for one in part]
        sources = {row.source for row in rows}
        tokens = sum(len(run.task.tokenizer.as_read(row.target)) for row in rows)
        yield {
            "group": group,
            "examples": len(part),
            **accuracies(part, run.settings.stop_token),
            **({"any_answer_accuracy": len(answered & sources) / len(sources)} if several else {}),
            "token_error_rate": sum(one.distance for one in part) / tokens if tokens else None,
            "unknown_tokens": unknown_tokens(rows, *run.predictor.batcher[:2]),
        }
