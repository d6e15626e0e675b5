"""From a published file to a trained transducer: `python -m benchmarks.inflection_speed`.

It needs the German files that experiments/inflection.toml names, in downloads/. For Linux.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from agmodel import places

SIZES = {"medium": 1_000, "high": 10_000}


def measure(size: str, out: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes of the whole command, with the aligner and the scoring."""
    command = [sys.executable, "-m", "agmodel", "train", "custom-transducer", f"--out={out}"]
    command += ["--tokens=characters", "--features-column=3", "--device=cpu"]
    files = {"train": f"train-{size}", "validation": "dev", "test": "uncovered-test"}
    command += [f"--{split}-file=downloads/german-{name}" for split, name in files.items()]
    process = subprocess.Popen(command, cwd=places.APP, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        costs = [measure(size, Path(scratch, size)) for size in SIZES]
    print("| Rows | CPU seconds | Ratio | MB | Ratio |\n|---|---|---|---|---|")
    for rows, cost in zip(SIZES.values(), costs, strict=True):
        cells = (
            f"{own:.0f} | {own / first:.1f}×" for own, first in zip(cost, costs[0], strict=True)
        )
        print(f"| {rows:,} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
