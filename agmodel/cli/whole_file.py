"""`predict --input`: decoding a file, and saying what is odd about its rows."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agmodel.cli.outputs import STDOUT, deliver
from agmodel.cli.printing import aside
from agmodel.data import pharaoh
from agmodel.data.example import Example
from agmodel.data.inputs import read_inputs
from agmodel.data.tokenizer import Tokenizer
from agmodel.data.writing import by_line, filled
from agmodel.errors import InputError
from agmodel.steering import Steering
from agmodel.tasks.base import Task

if TYPE_CHECKING:
    from agmodel.inference.predictions import Prediction
    from agmodel.runs.run import Run

NAMED = 20


def predict_file(
    run: "Run",
    path: Path,
    out: Path,
    alignments: Path | None,
    oracle: bool,
    beam: int,
    given: dict[str, Any],
) -> None:
    from agmodel.inference.predictions import predictions
    from agmodel.training.progress import progress_bars

    task, steering = run.task, run.steering(Steering.of(oracle))
    file = read_inputs(path, run.reading(given), task.tokenizer, steering.needs_guidance, given)
    run.check_features(path, file.examples, given)
    if not file.text and out == STDOUT and sys.stdout.isatty():
        raise InputError("Parquet cannot be shown on a screen. Name a file with --out.")
    rows = [task.with_guidance(task.tokenizer.retokenized(row)) for row in file.examples]
    if not run.settings.stop_token:
        rows = [row if row.target else _solved(task, row) for row in rows]
    if steering.needs_guidance and not any(row.guidance for row in rows):
        raise InputError(f"{path.name} has no guidance for the oracle to follow.")
    with progress_bars("", shown=True) as watch:
        for note in file.notes:
            watch.note(note)
        found = predictions(
            run.predictor, rows, steering, beam, partial(watch.progress, "Decoding")
        )
    outputs = [task.tokenizer.spelling(task.tokenizer.join(one.output)) for one in found]
    content = filled(file, outputs, for_spreadsheet=out.suffix.lower() == ".csv")
    deliver(content, out, file.text.encoding if file.text else "")
    pairs = list(zip(rows, found, strict=True))
    if alignments:
        lines = map(partial(_pharaoh_line, task.tokenizer), file.examples, found)
        deliver(by_line(zip(file.lines, lines, strict=True), file.line_count).encode(), alignments)

    known = run.predictor.batcher.sources
    unseen = [[token for token in dict.fromkeys(row.source) if token not in known] for row in rows]
    named = zip(file.lines, unseen, strict=True)
    _name(
        "Rows with tokens that training never saw",
        [f"{n} ({' '.join(t)})" for n, t in named if t],
    )
    capped = [str(line) for line, one in zip(file.lines, found, strict=True) if one.capped]
    _name("Rows on which the model did not stop, and was cut off", capped)
    if marks := [one.output == task.answer(row, one.output) for row, one in pairs if row.target]:
        aside.print(f"Of the {len(marks):,} rows with a target, {sum(marks):,} came out right.")


def _solved(task: Task, row: Example) -> Example:
    """A model with no stop token has to be told the length, which its task may know."""
    with suppress(InputError):
        return task.solve(row.source) or row
    return row


def _pharaoh_line(tokenizer: Tokenizer, row: Example, found: "Prediction") -> str:
    links = tokenizer.links_as_read(row.source, found.output, found.looked)
    written = row._replace(target=tuple(tokenizer.as_read(found.output)))
    return pharaoh.as_pharaoh(pharaoh.pairs(written, links))


def _name(kind: str, rows: Sequence[str]) -> None:
    if rows:
        more = " …" if len(rows) > NAMED else ""
        aside.print(f"{kind}: {len(rows):,}. By line: {', '.join(rows[:NAMED])}{more}")
