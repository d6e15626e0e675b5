"""`predict --input`: decoding a file, and saying what is odd about its rows."""

import json
import sys
from collections.abc import Sequence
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

NAMED = 20


class Search(NamedTuple):
    oracle: bool
    beam: int
    n_best: int | None
    max_length: int | None


def predict_file(
    run: "Run", path: Path, out: Path, links: Path | None, search: Search, given: dict[str, Any]
) -> None:
    from agmodel.inference.predictions import best_outputs, predictions
    from agmodel.training.progress import progress_bars

    task, steering = run.task, run.steering(Steering.of(search.oracle))
    file = read_inputs(path, run.reading(given), task.tokenizer, steering.needs_guidance, given)
    run.check_features(path, file.examples, given)
    if not (file.is_text or search.n_best) and out == STDOUT and sys.stdout.isatty():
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
            found = predictions(predictor, rows, steering, search.beam, progress)
            outputs = [task.tokenizer.join(one.output) for one in found]
            content = filled(file, outputs, for_spreadsheet=out.suffix.lower() == ".csv")
        else:
            lists = best_outputs(predictor, rows, steering, search.n_best, search.beam, progress)
            found, content = [best[0] for best in lists], _listed(task.tokenizer, file, lists, out)
    contents = {out: content}
    if links:
        lines = map(partial(_pharaoh_line, task.tokenizer), file.examples, found)
        contents[links] = by_line(zip(file.lines, lines, strict=True), file.line_count).encode()
    prints_rows = out == STDOUT and not search.n_best
    deliver(contents, file.table.encoding if prints_rows else "utf-8")
    pairs = list(zip(rows, found, strict=True))

    known = predictor.batcher.sources
    unseen = [[token for token in dict.fromkeys(row.source) if token not in known] for row in rows]
    named = zip(file.lines, unseen, strict=True)
    _name(
        "Rows with tokens that training never saw",
        [f"{n} ({' '.join(t)})" for n, t in named if t],
    )
    capped = [
        str(line) for line, one in zip(file.lines, found, strict=True) if one.ending == "capped"
    ]
    _name("Rows on which the model did not stop, and was cut off", capped)
    if marks := [one.output == task.answer(row, one.output) for row, one in pairs if row.target]:
        aside.print(f"Of the {len(marks):,} rows with a target, {sum(marks):,} came out right.")


def _listed(
    tokenizer: Tokenizer, file: InputFile, lists: "list[list[Prediction]]", out: Path
) -> bytes:
    """A line of JSON for each input or, in a .csv or .tsv file, a row for each output."""
    import pandas as pd

    entries, rows = [], []
    for line, example, best in zip(file.lines, file.examples, lists, strict=True):
        source, features = Tokenizer.typed(tokenizer, example.source)
        entry = {"line": line, "source": source} | ({"features": features} if features else {})
        scored = [Hypothesis(tokenizer.join(p.output), p.log_probability)._asdict() for p in best]
        entries.append(entry | {"text": scored[0]["text"], "hypotheses": scored})
        rows += [entry | {"rank": rank} | one for rank, one in enumerate(scored, 1)]
    if out.suffix.lower() == ".csv":
        return to_csv(pd.DataFrame(rows))
    if out.suffix.lower() == ".tsv":
        return pd.DataFrame(rows).to_csv(sep="\t", index=False).encode()
    return "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in entries).encode()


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
