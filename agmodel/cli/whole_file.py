"""`predict --input`: decoding a file, and saying what is odd about its rows."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from agmodel.cli.outputs import deliver
from agmodel.cli.printing import aside
from agmodel.data import pharaoh
from agmodel.data.example import Example
from agmodel.data.inputs import read_inputs
from agmodel.data.tokenizer import Tokenizer
from agmodel.errors import InputError
from agmodel.steering import Steering

if TYPE_CHECKING:
    from agmodel.inference.predictions import Prediction
    from agmodel.runs.run import Run

NAMED = 20


def predict_file(
    run: "Run", path: Path, out: Path, alignments: Path | None, oracle: bool, beam: int
) -> None:
    from agmodel.inference.predictions import predictions
    from agmodel.training.progress import progress_bars

    task, steering = run.task, run.steering(Steering.of(oracle))
    file = read_inputs(path, run.settings, task.tokenizer, steering.needs_guidance)
    rows = [task.with_guidance(task.tokenizer.respelled(row)) for row in file.examples]
    if steering.needs_guidance and not any(row.guidance for row in rows):
        raise InputError(f"{path.name} has no guidance for the oracle to follow.")
    with progress_bars("", shown=True) as watch:
        for note in file.notes:
            watch.note(note)
        found = predictions(
            run.predictor, rows, steering, beam, partial(watch.progress, "Decoding")
        )
    deliver(file.filled([task.tokenizer.join(one.output) for one in found]).encode(), out)
    pairs = list(zip(rows, found, strict=True))
    if alignments:
        lines = map(partial(_pharaoh_line, task.tokenizer), file.examples, found)
        deliver("".join(lines).encode(), alignments)

    known = run.predictor.batcher.sources
    unseen = [[token for token in dict.fromkeys(row.source) if token not in known] for row in rows]
    by_line = zip(file.lines, unseen, strict=True)
    _name(
        "Rows with tokens that training never saw",
        [f"{n} ({' '.join(t)})" for n, t in by_line if t],
    )
    capped = [str(line) for line, one in zip(file.lines, found, strict=True) if one.capped]
    _name("Rows on which the model did not stop, and was cut off", capped)
    if marks := [one.output == task.answer(row, one.output) for row, one in pairs if row.target]:
        aside.print(f"Of the {len(marks):,} rows with a target, {sum(marks):,} came out right.")


def _pharaoh_line(tokenizer: Tokenizer, row: Example, found: "Prediction") -> str:
    links = tokenizer.links_as_read(row.source, found.output, found.looked)
    written = row._replace(target=tuple(tokenizer.as_read(found.output)))
    return pharaoh.as_pharaoh(pharaoh.pairs(written, links)) + "\n"


def _name(kind: str, rows: Sequence[str]) -> None:
    if rows:
        more = " …" * (len(rows) > NAMED)
        aside.print(f"{kind}: {len(rows):,}. By line: {', '.join(rows[:NAMED])}{more}")
