"""The commands that say which model is better."""

import sys
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from tyro.conf import Positional, UseAppendAction, arg

from agmodel.cli.flags import (
    AS_USUAL,
    Changes,
    DecodingDevice,
    Device,
    Json,
    ReadingArguments,
    given,
)
from agmodel.cli.printing import aside
from agmodel.config.recipes import USUAL_MODELS
from agmodel.errors import InputError
from agmodel.paths import expanded

if TYPE_CHECKING:
    from agmodel.comparison.table import Comparison

Format = Literal["markdown", "latex", "csv"]


def compare(
    settings: Annotated[Changes, arg(prefix_name=False, name="")],
    data: Path | None = None,
    train_file: Path | None = None,
    validation_file: Path | None = None,
    test_file: tuple[Path, ...] = (),
    models: tuple[str, ...] = USUAL_MODELS,
    seeds: int = 3,
    ensemble: bool = False,
    out: Path | None = None,
    overwrite: bool = False,
    json: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    device: Device = "auto",
) -> None:
    """Train models over seeds and say which is better. Started again, it goes on where it was.

    Args:
        settings: Changes to every model's settings.
        data: A folder with train.tsv, perhaps validation.tsv, and any test files.
        train_file: In place of --data, the training file under any name.
        validation_file: The file that chooses the checkpoints.
        test_file: One or more files to compare on.
        models: Presets or TOML files, of which the first is the baseline.
        seeds: How many runs of each model, with seeds from --seed on.
        ensemble: Also score each model's seeds decoding as one.
        out: The folder for the runs and the report. By default one under ./runs or AGMODEL_RUNS.
        overwrite: Replace a report's files that compare did not write, such as your table.tex.
        json: Print JSON, and nothing else.
        jobs: How many runs at once; by default one for each core.
        scheduler: The address of a Dask scheduler to train on.
        device: Where to train.
    """
    from agmodel.comparison.commands import train_and_report

    named = {"data": data, "train_file": train_file, "validation_file": validation_file}
    comparison, folder = train_and_report(
        named | {"test_file": test_file},
        models,
        seeds,
        out,
        jobs,
        scheduler,
        device,
        True,
        given(settings),
        overwrite,
        ensemble,
    )
    aside.print(f"The runs and the report are in {folder}.")
    _print(comparison, "markdown", json)


def report(
    runs: Annotated[
        Positional[tuple[str, ...]], arg(metavar="[RUN ...]", help_behavior_hint="")
    ] = (),
    test_file: UseAppendAction[tuple[tuple[Path, ...], ...]] = (),
    predictions: Annotated[
        UseAppendAction[tuple[tuple[str, ...], ...]], arg(metavar="NAME=FILE ...")
    ] = (),
    baseline: str | None = None,
    ensemble: bool = False,
    format: Format = "markdown",
    json: Json = False,
    device: DecodingDevice = "auto",
    *,
    reading: ReadingArguments = AS_USUAL,
) -> None:
    """Compare runs that exist, and other systems' outputs. Runs that differ only in seed pool.

    Args:
        runs: Run folders, folders of them, or names of shipped runs.
        test_file: Files to score them on, in place of their own tests.
        predictions: Any system's outputs, one a line, in the test file's order. A name that is
            given twice has two seeds.
        baseline: The model to judge the others against. By default the first that is named. In a
            folder of several it is the folder's own baseline, or else the unguided twin.
        ensemble: Also score each model's seeds decoding as one.
        format: How to print the table.
    """
    from agmodel.comparison.commands import compare_runs

    tests = list(chain(*test_file))
    outputs = [_name_and_file(text) for text in chain(*predictions)]
    comparison = compare_runs(runs, baseline, tests, outputs, given(reading), ensemble, device)
    _print(comparison, format, json)


def _name_and_file(text: str) -> tuple[str, Path]:
    name, _, file = text.partition("=")
    if not (name.strip() and file):
        raise InputError(f"--predictions takes NAME=FILE, not '{text}'. Runs go before it.")
    return name.strip(), expanded(file)


def _print(comparison: "Comparison", form: Format, json: bool) -> None:
    """Beside anything but Markdown, the words go to standard error, so that it can be piped."""
    from agmodel.comparison.report import findings
    from agmodel.comparison.report_folder import table_file

    if json:
        print(comparison.table.to_json(orient="records", double_precision=15))
    else:
        print(table_file(comparison, form).decode("utf-8-sig"), end="")
    prose = form == "markdown" and not json
    print(f"\n{findings(comparison)}", end="", file=sys.stdout if prose else sys.stderr)
