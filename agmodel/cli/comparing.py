"""The commands that say which model is better."""

import sys
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from tyro.conf import Positional, UseAppendAction, arg

from agmodel import writer
from agmodel.cli.flags import (
    DEFAULT_READING,
    Changes,
    DecodingDevice,
    Device,
    Json,
    ReadingArguments,
    overrides_of,
)
from agmodel.cli.printing import aside
from agmodel.errors import InputError
from agmodel.paths import expanded

if TYPE_CHECKING:
    from agmodel.comparison.table import Comparison

Format = Literal["markdown", "latex", "csv"]
FIGURE_SUFFIXES = ".svg", ".pdf", ".png"


def compare(
    settings: Annotated[Changes, arg(prefix_name=False, name="")],
    data: Path | None = None,
    train_file: Path | None = None,
    validation_file: Path | None = None,
    test_file: tuple[Path, ...] = (),
    models: tuple[str, ...] = (),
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
        models: Presets or TOML files, the baseline first. By default, those that suit the data.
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
        models or None,
        seeds,
        out,
        jobs,
        scheduler,
        device,
        True,
        overrides_of(settings),
        overwrite,
        ensemble,
    )
    aside.print(f"The runs and the report are in {folder}.")
    _print([comparison], "markdown", json)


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
    figure: Path | None = None,
    overwrite: bool = False,
    device: DecodingDevice = "auto",
    prediction_column: str | None = None,
    *,
    reading: ReadingArguments = DEFAULT_READING,
) -> None:
    """Compare runs that exist, and other systems' outputs. Runs that differ only in seed pool.

    Args:
        runs: Run folders, folders of them, or names of shipped runs. Several data sets give one
            table of models by data sets, where TITLE=FOLDER names a column.
        test_file: Files to score them on, in place of their own tests.
        predictions: Any system's outputs, one a line, in the test file's order. A name that is
            given twice has two seeds.
        baseline: The model to judge the others against. By default the first that is named. In a
            folder of several it is the folder's own baseline, or else the unguided counterpart.
        ensemble: Also score each model's seeds decoding as one.
        format: How to print the table.
        figure: An SVG, PDF or PNG file in which to draw the accuracies.
        overwrite: Replace that file if it exists.
        prediction_column: The outputs' column in the files of predictions, as a number from 1 or a
            name. A header prediction, predicted or hypothesis needs no flag.
    """
    from agmodel.comparison.existing_runs import compare_runs

    tests = list(chain(*test_file))
    outputs = [_name_and_file(text) for text in chain(*predictions)]
    if figure:
        _check_figure(figure, [*tests, *(path for _, path in outputs)], overwrite)
    read_options = overrides_of(reading)
    if prediction_column is not None:
        if not outputs:
            raise InputError("--prediction-column needs files of --predictions to read.")
        read_options["prediction_column"] = prediction_column
    comparisons = compare_runs(runs, baseline, tests, outputs, read_options, ensemble, device)
    by_group = "group_column" in read_options and any(each.has_groups for each in comparisons)
    _print(comparisons, format, json, by_group)
    if figure:
        _draw(comparisons, by_group, figure)


def _check_figure(path: Path, inputs: list[Path], overwrite: bool) -> None:
    if path.suffix.lower() not in FIGURE_SUFFIXES:
        raise InputError(f"The name '{path}' must end in {', '.join(FIGURE_SUFFIXES)}.")
    writer.check_outputs([expanded(path)], inputs, overwrite)


def _draw(comparisons: "list[Comparison]", by_group: bool, path: Path) -> None:
    from agmodel.charts import export
    from agmodel.comparison.charts import summary_chart
    from agmodel.comparison.summary import SummaryTable

    chart = summary_chart(SummaryTable(comparisons, by_group).scores)
    writer.write(expanded(path), export.convert(chart, path.suffix.lower().removeprefix(".")))


def _name_and_file(text: str) -> tuple[str, Path]:
    name, _, file = text.partition("=")
    if not (name.strip() and file):
        raise InputError(f"--predictions takes NAME=FILE, not '{text}'. Runs go before it.")
    return name.strip(), expanded(file)


def _print(
    comparisons: "list[Comparison]", form: Format, json: bool, by_group: bool = False
) -> None:
    """Print the table and the findings: the full table of one data set, or else the summary."""
    from agmodel.comparison.report import findings_by_data_set
    from agmodel.comparison.report_folder import summary_file, table_file
    from agmodel.comparison.summary import SummaryTable

    summary = SummaryTable(comparisons, by_group)
    if json:
        print(summary.all_rows.to_json(orient="records", double_precision=15))
    elif by_group or len(comparisons) > 1:
        print(summary_file(summary, form).decode("utf-8-sig"), end="")
    else:
        print(table_file(comparisons[0], form).decode("utf-8-sig"), end="")
    # Beside anything but Markdown the words go to standard error, so that the table can be piped.
    stream = sys.stdout if form == "markdown" and not json else sys.stderr
    print(f"\n{findings_by_data_set(comparisons)}", end="", file=stream)
