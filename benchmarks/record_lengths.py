"""Add to finished runs every length that Longer compositions offers, so that it decodes none.

    python -m benchmarks.record_lengths checkpoints

Runs without weights or rows are passed over, and what a run has rightly recorded stays.
"""

import json
import sys
from pathlib import Path

from agmodel import writer
from agmodel.runs import folder as files
from agmodel.runs.lock import locked
from agmodel.runs.run import Run
from agmodel.runs.stored import LENGTH_COLUMNS
from agmodel.training.final_scores import at_lengths
from agmodel.training.recorder import write_table


def record_lengths(run: Run) -> list[int]:
    """Decode and record the lengths that the run lacks, and return them."""
    splits = run.task.probed_splits
    kept = run.lengths.to_dict("records") if run.record.has_probed(splits) else []
    known = {row["length"] for row in kept}
    missing = [length for length in run.task.lengths() if length not in known]
    if missing:
        rows = kept + at_lengths(run.predictor, missing)
        # The rest of run.json stays as training wrote it, so that a commit shows only what is new.
        fields = json.loads(run.file(files.RECORD).read_bytes())
        fields["probes"] = len(rows)
        if splits:
            fields["probed_splits"] = list(splits)
        record = json.dumps(fields, indent=1, ensure_ascii=False) + "\n"
        with locked(run.path):
            write_table(run.file(files.LENGTHS), rows, LENGTH_COLUMNS)
            writer.write(run.file(files.RECORD), record)
    return missing


def main(folders: list[str]) -> None:
    for folder in folders:
        for path in sorted(Path(folder).rglob(files.RECORD)):
            run = Run.open(path.parent)
            if run.record.finished and run.has_weights and run.has_rows:
                print(path.parent, *record_lengths(run), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
