"""Learned links against links made by people: `python -m benchmarks.alignment`.

It needs the two files below in downloads/, each with source, target and Pharaoh links.
"""

import json
import subprocess
import sys

from agmodel import paths
from agmodel.data.files import read_file
from benchmarks.measured import TINY, publish

FILES = {
    "GeoQuery, query split, training rows (Locatelli and Quattoni 2022)": "geo/query/train.tsv",
    "XL-WA, English to Spanish (Martelli et al. 2023)": "en-es.tsv",
}
SCORES = {"precision": "Precision", "recall": "Recall", "alignment_error_rate": "Error rate"}


def scores(name: str) -> list[str]:
    path = paths.APP / ("tests/inputs/pharaoh.tsv" if TINY else f"downloads/{name}")
    command = [sys.executable, "-m", "agmodel", "align", str(path), "--json"]
    found = json.loads(subprocess.check_output(command, cwd=paths.APP))
    return [
        f"{len(read_file(path).examples):,}",
        *(f"{100 * found[score]:.1f}" for score in SCORES),
    ]


if __name__ == "__main__":
    rows = ([title, *scores(name)] for title, name in FILES.items())
    publish("alignment", ["Data", "Rows", *SCORES.values()], rows)
