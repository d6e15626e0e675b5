"""What a diagnosis costs beside decoding: `python -m benchmarks.diagnosis_speed`.

The model is among the smallest that ship, so decoding is cheap and the ratio near its worst.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import agmodel
from agmodel.runs.evaluation import decoded, read_test
from benchmarks.measured import TINY, as_markdown

ROWS = 20 if TINY else 10_000
REPEATS = 3


def cpu_seconds(work: Callable[[], object]) -> float:
    """Return the least CPU time that the work takes in a few tries."""
    times = []
    for _ in range(REPEATS):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def main() -> None:
    run = agmodel.load("scan-length-baseline")
    rows = run.split("train")[:ROWS]
    lines = [f"{' '.join(row.source)}\t{' '.join(row.target)}\n" for row in rows]
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "test.tsv")
        file.write_text("".join(lines), encoding="utf-8")
        decoding = cpu_seconds(lambda: decoded(run, file.name, read_test(run, file, {}).examples))
        diagnosing = cpu_seconds(lambda: run.diagnose(file))
    cells = [
        f"{len(rows):,}",
        f"{decoding:.1f}",
        f"{diagnosing:.1f}",
        f"{diagnosing / decoding:.2f}×",
    ]
    print(as_markdown(["Rows", "Decoding", "Diagnosing", "Ratio"], [cells]))


if __name__ == "__main__":
    main()
