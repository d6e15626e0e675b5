"""The one migration: what earlier releases stored, brought up to date when it is read.

It happens in memory, so opening changes no file. All other code knows the current format alone.
A run that is resumed gets a current run.json beside its older files, so each of those is told
by its own content and not by the run's format number.
"""

import hashlib
import json
import shlex
from collections.abc import Callable
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, TypeAdapter

from agmodel import manifest
from agmodel.config.settings import MOST_STEPS
from agmodel.runs import disk, snapshots
from agmodel.runs.dataset_copy import load_examples
from agmodel.runs.record import Record
from agmodel.runs.row_results import COLUMNS, row_facts
from agmodel.tasks.base import Task, digest

Fields = dict[str, Any]

TRACES = "traces.json"  # where format 1 kept the attention that is now in attention.npz


# run.json


def record_fields(fields: Fields, data_path: Callable[[str], Path]) -> Fields:
    """Return the fields of run.json in the current format. `data_path` finds a split's rows."""
    if fields["format_version"] == 1:
        fields = _from_format_1(fields, data_path)
    if fields["format_version"] == 2:
        fields = _from_format_2(fields)
    return fields


def _from_format_1(fields: Fields, data_path: Callable[[str], Path]) -> Fields:
    """Add what format 2 records. Other models' settings are dropped when these are validated."""
    settings, data = fields["settings"], fields["data"]
    made_of = json.dumps([settings, data["digests"]], sort_keys=True)
    lengths = [name for name in ("steps", "epochs") if settings[name]]
    bounded_lengths = {name: min(settings[name], MOST_STEPS) for name in lengths}
    # Rows of given files may have been inferred in any split; generated ones only in training.
    inferred = list(data["digests"]) if data.get("fingerprint") else ["train"]
    data_paths = {split: data_path(split) for split in data["digests"]}
    added = {
        "tokenizer": {"dot_is_marker": data["dot_is_marker"]},
        "guidance": settings["guidance"],
        "inferred": [] if settings["guidance"] == "given" else inferred,
        "pair_digests": _kept_pair_digests(data_paths) if data["kept"] else {},
    }
    return fields | {
        "format_version": 2,
        "id": hashlib.sha256(made_of.encode()).hexdigest()[:16],
        "settings": settings | bounded_lengths,
        "device": "unknown",
        "data": data | added,
    }


def _from_format_2(fields: Fields) -> Fields:
    """Add what format 3 records, and replace what it no longer has."""
    settings = fields["settings"]
    scores = fields.get("scores", [])
    if settings.get("guidance") == "align":
        # That aligner is gone. The run keeps its links, and its data still says who made them.
        settings = settings | {"guidance": "learn"}
    if not settings.get("stop_token", True):
        scores = [each | {"sequence_accuracy": each["length_given_accuracy"]} for each in scores]
    held_out = [split for split in fields["data"]["digests"] if split != "train"]
    return fields | {
        "format_version": 3,
        "settings": settings,
        "scores": scores,
        "probes": fields.get("probes") or 0,
        "probed_splits": fields.get("probed_splits") or held_out,  # it pooled them all
    }


def _kept_pair_digests(data_paths: dict[str, Path]) -> dict[str, str]:
    """Return each kept split's digest without guidance. One that is not written yet has none."""
    digests = {}
    for split, path in data_paths.items():
        if not path.exists():
            continue
        content = disk.read(path)
        try:
            rows = load_examples(kept_rows(content.decode()))
        except ValueError as error:
            raise disk.damaged(path.parent, error) from None
        digests[split] = digest(rows, guided=False)
    return digests


def pair_digest(record: Record, split: str, task: Callable[[], Task]) -> str:
    """Return a split's digest without guidance. For generated rows, format 1 stored none."""
    return record.data.pair_digests.get(split) or task().digest(split, guided=False)


# The other files of a run


class _RowOfFormat1(BaseModel):
    source: str
    target: str
    guidance: str


def kept_rows(text: str) -> str:
    """Return a file of kept rows with lists of tokens, where format 1 had spaces between them."""
    if not text.startswith('{"source": "'):
        return text
    lines = []
    for line in filter(None, text.split("\n")):
        row = _RowOfFormat1.model_validate_json(line)
        tokens = {"source": row.source.split(), "target": row.target.split()}
        lines.append(json.dumps(tokens | {"guidance": row.guidance}) + "\n")
    return "".join(lines)


def metrics_table(table: pd.DataFrame, record: Record) -> pd.DataFrame:
    """Return history.csv or lengths.csv with a sequence accuracy in every row.

    Without a stop token that is the length-given accuracy, and at first only that was stored.
    """
    if record.settings.stop_token:
        return table
    return table.assign(sequence_accuracy=table.length_given_accuracy)


def has_snapshots(path: Path) -> bool:
    return path.exists() or path.with_name(TRACES).exists()


def read_snapshots(path: Path) -> list[snapshots.Snapshot]:
    """Return the attention in attention.npz or, while there is none, in format 1's file."""
    older = path.with_name(TRACES)
    if path.exists() or not older.exists():
        return snapshots.read_snapshots(path)
    content = disk.read(older)
    try:
        return TypeAdapter(list[snapshots.Snapshot]).validate_json(content)
    except ValueError as error:
        raise disk.damaged(older, error) from None


def remove_older_snapshots(path: Path) -> None:
    """Remove format 1's attention from a resumed run, once attention.npz holds it."""
    if path.exists():
        path.with_name(TRACES).unlink(missing_ok=True)


def row_results(
    table: pd.DataFrame, record: Record, task: Callable[[], Task] | None
) -> pd.DataFrame:
    """Return rows.npz with the columns that it gained within format 2.

    They are found again from the run's `task`, or if it lacks its rows, as far as can be.
    """
    if "capped" not in table:
        # Only an output that ran on to about its cap is this far from its answer.
        far = table.edit_distance >= 9.5 + record.data.length_ratio * table.length
        table = table.assign(capped=far & record.settings.stop_token)
    if set(COLUMNS) <= set(table):
        return table
    parts = []
    for name, rows in table.groupby("split", sort=False):
        split = str(name)
        if task:
            facts = row_facts(task(), task().split(split))
        else:
            facts = _facts_without_rows(record, split, rows)
        parts.append(rows.assign(**{key: facts[key] for key in facts if key not in rows}))
    return pd.concat(parts)


def _facts_without_rows(record: Record, split: str, rows: pd.DataFrame) -> Fields:
    """Return stand-ins for the columns that only a split's rows could give."""
    digests = record.data.pair_digests
    return {
        "source": rows.row,
        "seen": False,
        "validated": digests[split] == digests["validation"],
        "target_length": np.nan,
    }


# A comparison's folder


def comparison_baseline(folder: Path) -> str | None:
    """Return the preset of an older comparison's baseline, which only its command.txt has."""
    with suppress(OSError, ValueError, IndexError):
        words = shlex.split((folder / "command.txt").read_text(encoding="utf-8"))
        return Path(words[words.index("--models") + 1]).stem
    return None


def unlisted_report(folder: Path) -> list[Path]:
    """Return the files of a report from before reports listed what they wrote."""
    baseline = comparison_baseline(folder)
    if not baseline or (folder / manifest.WRITTEN).exists():
        return []
    splits: set[str] = set()
    for record in (folder / baseline).glob("*/run.json"):
        with suppress(OSError, ValueError, LookupError, TypeError):
            splits.update(json.loads(record.read_bytes())["data"]["digests"])
    if not splits:
        return []
    names = ["table.md", "table.tex", "table.csv", "findings.md", "command.txt"]
    for kind, split, suffix in product(("accuracy", "difference"), splits, ("svg", "pdf")):
        names.append(f"{kind}-{split}.{suffix}")
    return [folder / name for name in names if (folder / name).is_file()]


# Jobs


def job_fields(fields: Fields) -> Fields:
    """Return a job's spec with a list of plans, where the first release had one run a job."""
    if "plans" in fields:
        return fields
    return fields | {"plans": [{"folder": fields.get("run"), "settings": fields.get("settings")}]}
