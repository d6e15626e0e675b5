"""Time and memory at ten times the input: `python -m benchmarks.scaling`. For Linux."""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from agmodel import paths
from benchmarks.measured import TINY, as_markdown

ROWS = 20 if TINY else 100_000
COPIED = paths.CHECKPOINTS / "lookup-transformer" if TINY else paths.CHECKPOINTS
OVERVIEW = """
from streamlit.testing.v1 import AppTest
page = AppTest.from_string("import dashboard; dashboard.main()", default_timeout=600).run()
assert page.title and not page.exception and not page.warning
"""


def measure(arguments: list[str], runs: Path) -> tuple[float, float]:
    """Run a Python process, and return its seconds and peak megabytes."""
    environment = os.environ | {"AGMODEL_RUNS": str(runs)}
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments], cwd=paths.APP, env=environment, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed.")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def write_rows(folder: Path, count: int) -> Path:
    """Write a training file whose targets reverse their sources, and return its path."""
    rng = random.Random(0)
    words = [f"w{n}" for n in range(1000)]
    with (folder / "train.tsv").open("w", encoding="utf-8") as file:
        for _ in range(count):
            source = rng.choices(words, k=6)
            file.write(f"{' '.join(source)}\t{' '.join(source[::-1])}\t5 4 3 2 1 0\n")
    return folder / "train.tsv"


def check_a_file(folder: Path, times: int) -> list[str]:
    return ["-m", "agmodel", "check", str(write_rows(folder, times * ROWS))]


def train_on_a_file(folder: Path, times: int) -> list[str]:
    write_rows(folder, times * ROWS)
    return ["-m", "agmodel", "train", "custom-guided", "--data", str(folder), "--steps", "10"]


def open_overview(folder: Path, times: int) -> list[str]:
    for copy in range(times):
        shutil.copytree(COPIED, folder / "runs" / str(copy))
    return ["-c", OVERVIEW]


CASES: dict[str, Callable[[Path, int], list[str]]] = {
    f"`agmodel check`, {ROWS:,} rows": check_a_file,
    f"`agmodel train --steps 10`, {ROWS:,} rows": train_on_a_file,
    "Overview, with a copy of the shipped runs as one's own": open_overview,
}


def main() -> None:
    rows = []
    for name, prepare in CASES.items():
        costs = []
        for times in (1, 10):
            with tempfile.TemporaryDirectory() as scratch:
                costs.append(measure(prepare(Path(scratch), times), Path(scratch, "runs")))
        (seconds, memory), (longer, more) = costs
        ratios = f"{longer / seconds:.1f}×", f"{more / memory:.1f}×"
        rows.append([name, f"{seconds:.1f}", ratios[0], round(memory), ratios[1]])
    print(as_markdown(["Work", "Seconds", "At ten times", "MB", "At ten times"], rows))


if __name__ == "__main__":
    main()
