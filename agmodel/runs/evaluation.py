"""Scoring a run on test files or on its own splits, whole and by group."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from agmodel.data.example import Example, with_several_targets
from agmodel.data.file_names import split_names
from agmodel.data.files import DataFile, read_file
from agmodel.data.vocabulary import unknown_tokens
from agmodel.errors import InputError, run_name, unknown
from agmodel.measures import GIVEN_LINKS, INFERRED_LINKS
from agmodel.paths import expanded
from agmodel.runs.loaded import LoadedRun
from agmodel.runs.record import METRICS
from agmodel.steering import Steering

if TYPE_CHECKING:
    from agmodel.inference.metrics import Outcome

AnyRun = TypeVar("AnyRun", bound=LoadedRun)


def read_test(run: LoadedRun, path: Path, overrides: dict[str, Any]) -> DataFile:
    """Read a test file as the run read its own, but for the options that are given."""
    options = run.read_options(overrides)
    file = read_file(path, options, run.record.data.tokenizer, overrides, empty_answers=True)
    run.check_features(path, file.examples, overrides)
    for note in file.notes:
        warnings.warn(note, stacklevel=1)
    return file


def rows_to_diagnose(
    run: AnyRun, data: str | Path, overrides: dict[str, Any]
) -> tuple[AnyRun, str, list[Example]]:
    """Return the run, a name, and the rows of a split or a file, with the links that the run has.

    `overrides` are options for reading a file. If the run keeps no rows and the file is one that it
    was made with, the returned run has that split attached.
    """
    if not data and run.record.imported:
        raise InputError(f"{run_name(run.path)} was imported, so it has no rows. Give it a file.")
    data = data or run.headline_split
    splits = run.record.data.digests
    path = expanded(data)
    names_split = isinstance(data, str) and data in splits
    if names_split and (run.has_rows or not path.is_file()):
        if overrides:
            raise InputError(f"{data} is one of the run's splits, so no file is read for it.")
        return run, str(data), run.split(str(data))
    is_bare_name = path.name == data and not path.suffix
    if splits and is_bare_name and not path.exists():
        raise unknown("file or split", path.name, splits)
    rows = run.retokenized(read_test(run, path, overrides).examples)
    if not run.has_rows:
        with suppress(InputError):  # the file is not one of the run's own
            run = run.with_files(path)
    return run, path.name, _with_own_links(run, rows)


def _with_own_links(run: LoadedRun, rows: list[Example]) -> list[Example]:
    """Give each row that has no links those of the same pair in the run's own splits."""
    own_splits = run.task.corpus.splits.values() if run.task.corpus else []
    own_links = {(row.source, row.target): row.guidance for split in own_splits for row in split}
    linked = []
    for row in rows:
        links = row.guidance or own_links.get((row.source, row.target))
        linked.append(row._replace(guidance=links))
    return linked


def decoded(
    run: LoadedRun, name: str, rows: Sequence[Example], oracle: bool = False, beam: int = 1
) -> "list[Outcome]":
    """Decode each row to its end, and return how it went. `name` is for an error."""
    from agmodel.inference.metrics import outcomes

    steering = run.steering(Steering.of(oracle))
    if steering.needs_guidance and not any(row.guidance for row in rows):
        raise InputError(f"{name} has no guidance for the oracle to follow.")
    return outcomes(run.predictor, rows, steering, beam, whole=True)


def evaluate(
    run: LoadedRun, paths: Sequence[str | Path], oracle: bool, beam: int, overrides: dict[str, Any]
) -> pd.DataFrame:
    """Return a row of scores for each file, or else for each of the run's splits, and its groups.

    Where the oracle is followed, the rows also have `marks`, as in a comparison's table.
    """
    data = run.record.data
    if run.record.imported and not paths:
        raise InputError(f"{run_name(run.path)} was imported, so it has no rows. Give it a file.")
    if overrides.get("group_column") not in (None, run.settings.group_column) and not paths:
        raise InputError("Groups are read from a file. Name the one that has that column.")
    tests = []
    test_paths = list(map(expanded, paths))
    for name, path in zip(split_names(test_paths), test_paths, strict=True):
        file = read_test(run, path, overrides)
        tests.append((name, run.retokenized(file.examples), file.groups))
    if not paths:
        tests = [(name, run.split(name), data.groups.get(name, [])) for name in data.digests]
    entries = []
    for name, rows, groups in tests:
        marks = {}
        if oracle or run.needs_oracle:
            is_inferred = not paths and name in data.inferred  # a file brings its own links
            marks["marks"] = [GIVEN_LINKS, INFERRED_LINKS] if is_inferred else [GIVEN_LINKS]
        judged = decoded(run, name, rows, oracle, beam)
        entries += [{"name": name, **scores, **marks} for scores in _by_group(run, judged, groups)]
    return pd.DataFrame(entries).astype(dict.fromkeys(METRICS, float))


def _by_group(
    run: LoadedRun, judged: "list[Outcome]", groups: list[str]
) -> Iterator[dict[str, Any]]:
    """Yield the scores of all the rows, and then those of each group."""
    from agmodel.inference.metrics import accuracies

    batcher = run.predictor.batcher
    several = with_several_targets([one.example for one in judged])
    answered = {one.example.source for one in judged if one.correct}
    for group in [None, *sorted(set(groups) - {""})]:
        part = [one for row, one in enumerate(judged) if not group or groups[row] == group]
        rows = [one.example for one in part]
        sources = {row.source for row in rows}
        tokens = sum(len(run.task.tokenizer.as_read(row.target)) for row in rows)
        edits = sum(one.distance for one in part)
        scores: dict[str, Any] = {"group": group, "examples": len(part)}
        scores |= accuracies(part, run.settings.stop_token)
        if several:
            scores["any_answer_accuracy"] = len(answered & sources) / len(sources)
        scores["token_error_rate"] = edits / tokens if tokens else None
        scores["unknown_tokens"] = unknown_tokens(rows, batcher.sources, batcher.targets)
        yield scores
