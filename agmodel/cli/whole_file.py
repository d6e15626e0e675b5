"""`predict --input`: decoding a file, and saying what is odd about its rows."""

import json
import sys
from collections.abc import Container, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from agmodel.charts.export import to_csv
from agmodel.cli.outputs import STDOUT, deliver
from agmodel.cli.printing import aside
from agmodel.data import pharaoh
from agmodel.data.example import Example
from agmodel.data.inputs import InputFile, read_inputs
from agmodel.data.tokenizer import Tokenizer
from agmodel.data.writing import by_line, filled
from agmodel.errors import InputError
from agmodel.steering import Steering
from agmodel.tasks.base import Task
from agmodel.trace import Hypothesis

if TYPE_CHECKING:
    from agmodel.inference.predictions import Prediction
    from agmodel.runs.run import Run

MOST_NAMED_ROWS = 20


class Search(NamedTuple):
    """How each row is decoded."""

    oracle: bool
    beam: int
    n_best: int | None
    max_length: int | None


def predict_file(
    run: "Run", path: Path, out: Path, links: Path | None, search: Search, overrides: dict[str, Any]
) -> None:
    """Decode a file into `out`, and write the links that attention gives into `links`.

    `overrides` holds the flags that say how to read the file.
    """
    from agmodel.inference.predictions import best_outputs, predictions
    from agmodel.training.progress import progress_bars

    task = run.task
    steering = run.steering(Steering.of(search.oracle))
    file = read_inputs(
        path, run.read_options(overrides), task.tokenizer, steering.needs_guidance, overrides
    )
    run.check_features(path, file.examples, overrides)
    writes_parquet = not (file.is_text or search.n_best)
    if writes_parquet and out == STDOUT and sys.stdout.isatty():
        raise InputError("Parquet cannot be shown on a screen. Name a file with --out.")
    rows = run.retokenized(file.examples)
    if not run.settings.stop_token:
        rows = [row if row.target else _solved(task, row) for row in rows]
    if steering.needs_guidance and not any(row.guidance for row in rows):
        raise InputError(f"{path.name} has no guidance for the oracle to follow.")
    predictor = run.predictor.limited(search.max_length)
    with progress_bars("", shown=True) as watch:
        for note in file.notes:
            watch.note(note)
        progress = partial(watch.progress, "Decoding")
        if search.n_best is None:
            decoded = predictions(predictor, rows, steering, search.beam, progress)
            outputs = [task.tokenizer.join(prediction.output) for prediction in decoded]
            content = filled(file, outputs, for_spreadsheet=out.suffix.lower() == ".csv")
        else:
            ranked = best_outputs(predictor, rows, steering, search.n_best, search.beam, progress)
            decoded = [best_first[0] for best_first in ranked]
            content = _n_best_file(task.tokenizer, file, ranked, out.suffix.lower())
    contents = {out: content}
    if links:
        contents[links] = _links_file(task.tokenizer, file, decoded)
    prints_rows = out == STDOUT and not search.n_best
    deliver(contents, file.table.encoding if prints_rows else "utf-8")
    _report_unknown_tokens(file, rows, predictor.batcher.sources)
    _report_cut_off_rows(file, decoded)
    _report_accuracy(task, rows, decoded)


def _solved(task: Task, row: Example) -> Example:
    """Return the row with its answer, if the task knows it. That tells a model its length."""
    with suppress(InputError):
        return task.solve(row.source) or row
    return row


def _n_best_file(
    tokenizer: Tokenizer, file: InputFile, ranked: "list[list[Prediction]]", suffix: str
) -> bytes:
    """Return a line of JSON for each input or, for .csv and .tsv, a row for each output."""
    import pandas as pd

    json_lines = []
    table_rows = []
    for line, example, best_first in zip(file.lines, file.examples, ranked, strict=True):
        source, features = Tokenizer.typed(tokenizer, example.source)
        entry: dict[str, Any] = {"line": line, "source": source}
        if features:
            entry["features"] = features
        hypotheses = []
        for rank, prediction in enumerate(best_first, 1):
            text = tokenizer.join(prediction.output)
            hypothesis = Hypothesis(text, prediction.log_probability)._asdict()
            hypotheses.append(hypothesis)
            table_rows.append({**entry, "rank": rank, **hypothesis})
        entry |= {"text": hypotheses[0]["text"], "hypotheses": hypotheses}
        json_lines.append(json.dumps(entry, ensure_ascii=False) + "\n")
    if suffix == ".csv":
        return to_csv(pd.DataFrame(table_rows))
    if suffix == ".tsv":
        return pd.DataFrame(table_rows).to_csv(sep="\t", index=False).encode()
    return "".join(json_lines).encode()


def _links_file(tokenizer: Tokenizer, file: InputFile, decoded: "list[Prediction]") -> bytes:
    """Return where each output looked, as Pharaoh links, line for line with the input."""
    numbered = []
    for line, row, prediction in zip(file.lines, file.examples, decoded, strict=True):
        links = tokenizer.links_as_read(row.source, prediction.output, prediction.looked)
        with_output = row._replace(target=tuple(tokenizer.as_read(prediction.output)))
        numbered.append((line, pharaoh.as_pharaoh(pharaoh.pairs(with_output, links))))
    return by_line(numbered, file.line_count).encode()


def _report_unknown_tokens(file: InputFile, rows: list[Example], known: Container[str]) -> None:
    described = []
    for line, row in zip(file.lines, rows, strict=True):
        unknown = [token for token in dict.fromkeys(row.source) if token not in known]
        if unknown:
            described.append(f"{line} ({' '.join(unknown)})")
    _report_rows("Rows with tokens that training never saw", described)


def _report_cut_off_rows(file: InputFile, decoded: "list[Prediction]") -> None:
    numbered = zip(file.lines, decoded, strict=True)
    lines = [str(line) for line, prediction in numbered if prediction.ending == "capped"]
    _report_rows("Rows on which the model did not stop, and was cut off", lines)


def _report_accuracy(task: Task, rows: list[Example], decoded: "list[Prediction]") -> None:
    are_right = []
    for row, prediction in zip(rows, decoded, strict=True):
        if row.target:
            are_right.append(prediction.output == task.answer(row, prediction.output))
    if are_right:
        right = sum(are_right)
        aside.print(f"Of the {len(are_right):,} rows with a target, {right:,} came out right.")


def _report_rows(kind: str, rows: Sequence[str]) -> None:
    """Say how many rows of this kind there are, if any, and name the first ones."""
    if rows:
        more = " …" if len(rows) > MOST_NAMED_ROWS else ""
        aside.print(f"{kind}: {len(rows):,}. By line: {', '.join(rows[:MOST_NAMED_ROWS])}{more}")
