"""`predict --input`: decoding a file, and saying what is odd about its rows."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from agmodel.cli.printing import aside, deliver
from agmodel.data import pharaoh
from agmodel.data.inputs import read_inputs
from agmodel.errors import InputError
from agmodel.steering import Steering

if TYPE_CHECKING:
    from agmodel.runs.run import Run

NAMED = 20


def predict_file(
    run: "Run", path: Path, out: Path | None, alignments: Path | None, oracle: bool, beam: int
) -> None:
    from agmodel.inference.predictions import predictions
    from agmodel.training.progress import progress_bars

    task, steering = run.task, run.steering(Steering.of(oracle))
    file = read_inputs(path, run.settings, task.tokenizer, steering.needs_guidance)
    rows = list(map(task.with_guidance, file.examples))
    if steering.needs_guidance and not any(row.guidance for row in rows):
        raise InputError(f"{path.name} has no guidance for the oracle to follow.")
    with progress_bars("", shown=True) as watch:
        for note in file.notes:
            watch.note(note)
        found = predictions(
            run.predictor, rows, steering, beam, partial(watch.progress, "Decoding")
        )
    deliver(file.filled([task.tokenizer.join(one.output) for one in found]), out)
    pairs = list(zip(rows, found, strict=True))
    if alignments:
        links = (
            pharaoh.pairs(row._replace(target=(*one.output,)), one.looked) for row, one in pairs
        )
        deliver("".join(f"{pharaoh.as_pharaoh(link)}\n" for link in links), alignments)

    known = set(run.record.data.source_vocabulary)
    unseen = [[token for token in dict.fromkeys(row.source) if token not in known] for row in rows]
    lines = zip(file.lines, unseen, strict=True)
    _name(
        "Rows with tokens that training never saw", [f"{n} ({' '.join(t)})" for n, t in lines if t]
    )
    capped = [str(line) for line, one in zip(file.lines, found, strict=True) if one.capped]
    _name("Rows on which the model did not stop, and was cut off", capped)
    if marks := [one.output == task.answer(row, one.output) for row, one in pairs if row.target]:
        aside.print(f"Of the {len(marks):,} rows with a target, {sum(marks):,} came out right.")


def _name(kind: str, rows: Sequence[str]) -> None:
    if rows:
        more = " …" * (len(rows) > NAMED)
        aside.print(f"{kind}: {len(rows):,}. By line: {', '.join(rows[:NAMED])}{more}")
