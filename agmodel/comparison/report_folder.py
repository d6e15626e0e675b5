"""The report that a comparison leaves in its folder: first the tables, and then the figures."""

import itertools
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from agmodel import manifest, writer
from agmodel.charts import export
from agmodel.comparison import report
from agmodel.comparison.charts import accuracy_chart, difference_chart
from agmodel.comparison.latex import as_latex, summary_as_latex
from agmodel.comparison.summary import SummaryTable
from agmodel.comparison.table import Comparison
from agmodel.errors import InputError
from agmodel.runs import migration

COMMAND = "command.txt"
FINDINGS = "findings.md"
PICTURES = ("svg", "pdf")


@dataclass(frozen=True)
class ReportFolder:
    """Where a report goes. A file that no report wrote is replaced only with `overwrite`."""

    path: Path
    inputs: list[Path]  # never replaced
    overwrite: bool

    def check(self, names: Iterable[str]) -> None:
        """Refuse the folder if files of these names cannot be written in it."""
        outputs = [self.path / name for name in names]
        writer.check_outputs(outputs, self.inputs, self.overwrite, replaceable=self._own_files())

    def write(self, comparison: Comparison, command: str) -> None:
        """Replace any earlier report. Figures that fail are a warning, and the tables stay."""
        tables = _tables(comparison) | {COMMAND: f"{command}\n".encode()}
        earlier_files = self._own_files()
        self._write_files(tables)
        for path in earlier_files:
            if path.name not in tables:  # an earlier figure would not match these tables
                path.unlink()
        try:
            self._write_files(_figures(comparison))
        except InputError as error:
            warnings.warn(f"The tables are written, but no figures. {error}", stacklevel=1)

    def _own_files(self) -> list[Path]:
        return manifest.unedited_files(self.path) + migration.unlisted_report(self.path)

    def _write_files(self, contents: dict[str, bytes]) -> None:
        self.check(contents)
        manifest.add(self.path, contents)  # first, so that a report cut short can be written again
        writer.write_all({self.path / name: content for name, content in contents.items()})


def file_names(splits: Iterable[str]) -> list[str]:
    """Return the names of all files that a report on these test splits may have."""
    names = [f"table.{suffix}" for suffix in report.SUFFIXES.values()]
    names += [FINDINGS, COMMAND]
    for kind, split, suffix in itertools.product(("accuracy", "difference"), splits, PICTURES):
        names.append(f"{kind}-{split}.{suffix}")
    return names


def table_file(comparison: Comparison, form: report.Format) -> bytes:
    """Return the comparison's table as Markdown, LaTeX or CSV."""
    if form == "csv":
        return export.to_csv(report.for_spreadsheet(comparison.table))
    write = as_latex if form == "latex" else report.as_markdown
    return write(report.readable(comparison), report.legend(comparison)).encode()


def summary_file(summary: SummaryTable, form: report.Format) -> bytes:
    """Return the summary as Markdown or LaTeX, or as CSV every row of its comparisons."""
    if form == "csv":
        return export.to_csv(report.for_spreadsheet(summary.all_rows))
    text = summary_as_latex(summary) if form == "latex" else summary.as_markdown()
    return text.encode()


def _tables(comparison: Comparison) -> dict[str, bytes]:
    contents = {FINDINGS: report.findings(comparison).encode()}
    for form, suffix in report.SUFFIXES.items():
        contents[f"table.{suffix}"] = table_file(comparison, form)
    return contents


def _figures(comparison: Comparison) -> dict[str, bytes]:
    wanted = {}
    for split in comparison.splits:
        table = comparison.on(split)
        charts = {"accuracy": accuracy_chart(table, comparison.seeds(split))}
        if len(table) > 1:
            charts["difference"] = difference_chart(table)
        for kind, suffix in itertools.product(charts, PICTURES):
            wanted[f"{kind}-{split}.{suffix}"] = (charts[kind], suffix)
    pictures = export.convert_all(list(wanted.values()))
    return dict(zip(wanted, pictures, strict=True))
