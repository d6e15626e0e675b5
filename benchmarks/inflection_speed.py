"""From published files to a result: `python -m benchmarks.inflection_speed`.

It needs the German files that experiments/inflection.toml names in downloads/, and Linux.
"""

import os
import subprocess
import sys
import tempfile
import time

from agmodel import paths
from benchmarks.measured import TINY, as_markdown

TRAIN = ["train", "custom-transducer"]


def measure(words: list[str], size: str) -> tuple[float, float, float]:
    """Run a command, and return its seconds, CPU seconds and largest process's megabytes."""
    command = [
        sys.executable,
        "-m",
        "agmodel",
        *words,
        "--tokens=characters",
        "--features-column=3",
    ]
    files = {"train": f"train-{size}", "validation": "dev", "test": "uncovered-test"}
    if TINY:
        command += [f"--train-file={paths.APP}/tests/inputs/published/verbs.tsv", "--steps=2"]
    else:
        command += [f"--{s}-file={paths.APP}/downloads/german-{name}" for s, name in files.items()]
    with tempfile.TemporaryDirectory() as scratch:
        command += [f"--out={scratch}/out", "--device=cpu"]
        started = time.monotonic()
        process = subprocess.Popen(command, cwd=paths.APP, stdout=sys.stderr)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed.")
    return time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    costs = {"`train custom-transducer`, 1,000 rows": measure(TRAIN, "medium")}
    if not TINY:
        costs["The same on 10,000 rows"] = measure(TRAIN, "high")
        costs["`compare`, 1,000 rows, two cores"] = measure(["compare", "--jobs=2"], "medium")
    _, first, _ = next(iter(costs.values()))
    rows = [
        [name, round(seconds), round(cpu), f"{cpu / first:.1f}×", round(megabytes)]
        for name, (seconds, cpu, megabytes) in costs.items()
    ]
    print(as_markdown(["Command", "Seconds", "CPU seconds", "Ratio", "MB"], rows))


if __name__ == "__main__":
    main()
