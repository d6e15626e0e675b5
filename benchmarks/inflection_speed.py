"""From a published file to a trained transducer: `python -m benchmarks.inflection_speed`.

It needs the German files that experiments/inflection.toml names, in downloads/. For Linux.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from agmodel import paths
from benchmarks.measured import TINY, publish

SIZES = {"medium": 1_000, "high": 10_000}


def measure(size: str, out: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes of the whole command, with the aligner and the scoring."""
    command = [sys.executable, "-m", "agmodel", "train", "custom-transducer", f"--out={out}"]
    command += ["--tokens=characters", "--features-column=3", "--device=cpu"]
    files = {"train": f"train-{size}", "validation": "dev", "test": "uncovered-test"}
    if TINY:
        command += ["--train-file=tests/inputs/published/verbs.tsv", "--steps=2"]
    else:
        command += [f"--{split}-file=downloads/german-{name}" for split, name in files.items()]
    process = subprocess.Popen(command, cwd=paths.APP, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        costs = [measure(size, Path(scratch, size)) for size in SIZES]
    rows = [
        [f"{n:,}", round(cpu), f"{cpu / costs[0][0]:.1f}×", round(mb), f"{mb / costs[0][1]:.1f}×"]
        for n, (cpu, mb) in zip(SIZES.values(), costs, strict=True)
    ]
    publish("inflection speed", ["Rows", "CPU seconds", "Ratio", "MB", "Ratio"], rows)


if __name__ == "__main__":
    main()
