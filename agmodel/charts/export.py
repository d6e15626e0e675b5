"""Charts, heatmaps and tables as files."""

import csv
import pickle
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agmodel.charts.heatmap import GREEN, Cell, Heatmap
from agmodel.charts.heatmap_picture import heatmap_chart
from agmodel.charts.text import not_a_formula, visible
from agmodel.charts.viewer import document
from agmodel.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Spec = dict[str, Any]  # Vega-Lite, as Altair writes it

MAP_FORMATS = ("html", "svg", "png", "pdf", "csv")
CONVERTER = Path(__file__).with_name("converter.py")


def map_format(name: str | Path) -> str:
    """Return the one of MAP_FORMATS that a file's name ends in."""
    suffix = Path(name).suffix.removeprefix(".").lower()
    if suffix not in MAP_FORMATS:
        raise InputError(f"The name '{name}' must end in .{', .'.join(MAP_FORMATS)}.")
    return suffix


def map_file(
    heatmap: Heatmap, suffix: str, captions: Sequence[str] = (), color: str = GREEN
) -> bytes:
    """Return a map in one of the MAP_FORMATS. The first caption is the title."""
    if suffix == "html":
        return document(heatmap, color, captions).encode()
    if suffix == "csv":
        return to_csv(attention_table(heatmap))
    return convert(heatmap_chart(heatmap, color, captions), suffix)


def convert(chart: Spec, suffix: str) -> bytes:
    """Return the chart as a picture: "svg", "png" or "pdf"."""
    return convert_all([(chart, suffix)])[0]


def convert_all(wanted: Sequence[tuple[Spec, str]]) -> list[bytes]:
    """Return a picture for each chart and suffix, starting the converter only once."""
    request = pickle.dumps([(_all_visible(chart), suffix) for chart, suffix in wanted])
    command = [sys.executable, "-P", str(CONVERTER)]  # -P keeps its folder off the import path
    try:
        converter = subprocess.run(command, input=request, capture_output=True)
    except OSError as error:
        raise InputError(f"The picture converter could not start: {error.strerror}.") from None
    if converter.returncode != 0:
        raise InputError(f"The picture converter failed: {_failure_cause(converter)}")
    return pickle.loads(converter.stdout)


def _failure_cause(converter: "subprocess.CompletedProcess[bytes]") -> str:
    """Return why the converter ended without its pictures."""
    complaints = converter.stderr.decode(errors="replace").strip().splitlines()
    raised_in_python = converter.returncode == 1 and complaints
    if raised_in_python:
        return complaints[-1].strip()
    return "it was aborted, as happens where memory is limited, such as by ulimit -v."


def attention_table(heatmap: Heatmap) -> "pd.DataFrame":
    """Return a row for each cell of the map."""
    import pandas as pd

    cells = [cell for row in heatmap.rows for cell in heatmap.cells(row, every=True)]
    table = pd.DataFrame(cells, columns=Cell._fields)
    return table.rename(columns={"guided": "inferred_link"} if heatmap.inferred else {})


def to_csv(table: "pd.DataFrame") -> bytes:
    """Return a table for a spreadsheet: marked as UTF-8, quoted, and with nothing to run."""
    safe = table.map(not_a_formula).rename(columns=not_a_formula)
    return safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).encode("utf-8-sig")


def _all_visible(part: Any) -> Any:
    """Return a chart's spec with every text in it safe to draw."""
    if isinstance(part, dict):
        return {name: _all_visible(value) for name, value in part.items()}
    if isinstance(part, list):
        return [_all_visible(value) for value in part]
    return visible(part) if isinstance(part, str) else part
