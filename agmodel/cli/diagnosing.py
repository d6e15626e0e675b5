"""The command that says why a run fails."""

import json as jsonlib
from typing import TYPE_CHECKING, Annotated, Any

from rich.table import Table
from tyro.conf import Positional, arg

import agmodel
from agmodel.cli.flags import AS_TRAINED, DecodingDevice, FileArguments, Json, RunName, overrides_of
from agmodel.cli.printing import console

if TYPE_CHECKING:
    from agmodel.data.example import Example
    from agmodel.runs.run import Run

IN_EXAMPLE = ["source", "features", "answer", "output", "error", "unread"]
NO_LINKS = (
    "These rows have no links, so the words that were never read are not known. "
    "A run trained with --guidance learn has links for its own files."
)


def diagnose(
    run: RunName,
    file: Annotated[
        Positional[str],
        arg(
            metavar="[FILE]",
            help="A data file with targets, or a split's name. By default the run's test.",
            help_behavior_hint="",
        ),
    ] = "",
    json: Json = False,
    device: DecodingDevice = "auto",
    *,
    reading: FileArguments = AS_TRAINED,
) -> None:
    """Say how a run's outputs go wrong, with an example."""
    from agmodel.runs.evaluation import rows_to_diagnose

    loaded, name, rows = rows_to_diagnose(agmodel.load(run, device), file, overrides_of(reading))
    report = _report(loaded, name, tuple(rows))
    if json:
        print(jsonlib.dumps(report))
    else:
        _print(report)


def _report(run: "Run", name: str, rows: "tuple[Example, ...]") -> dict[str, Any]:
    """Diagnose the rows, and return the result as `--json` prints it."""
    from agmodel.analysis import diagnosis
    from agmodel.analysis.inspection import trace_of
    from agmodel.analysis.maps import heatmap_of
    from agmodel.steering import Steering

    table, failures, finding, typical = diagnosis.summary(run, rows)
    example = None
    if typical is not None:
        heatmap = heatmap_of(run, trace_of(run, rows[typical], Steering()), words=True)
        example = table[IN_EXAMPLE].iloc[typical].to_dict() | {"finding": heatmap.never_looked}
    return {
        "name": name,
        "examples": len(table),
        "failures": failures,
        "finding": f"On {name}, the model {finding}",
        "errors": diagnosis.by_kind(table),
        "causes": table.cause.value_counts().to_dict(),
        "has_links": bool(table.has_links.any()),
        "example": example,
    }


def _print(report: dict[str, Any]) -> None:
    """Print a report's finding, its example, and the failures of each kind."""
    console.print(report["finding"])
    example = report["example"]
    if not example:
        return
    console.print("\nOne of those:")
    for part in "source", "features", "answer", "output":
        if example[part] or part == "output":
            console.print(f"  {part}: {example[part]}")
    if example["finding"]:
        console.print(example["finding"])
    if not report["has_links"]:
        console.print(NO_LINKS)
    table = Table("error", "failures", box=None, pad_edge=False)
    table.columns[1].justify = "right"
    for kind, count in report["errors"].items():
        table.add_row(kind, f"{count:,}")
    console.print("", table)
