"""Reading a run of format 1 as format 2. This happens in memory: opening changes no file."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from agmodel.config.settings import MOST_STEPS
from agmodel.runs import disk
from agmodel.runs.snapshots import Snapshot

TRACES = "traces.json"


def migrated(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of run.json. Settings of other models are dropped when these are validated."""
    settings, data = fields["settings"], fields["data"]
    identity = json.dumps([settings, data["digests"]], sort_keys=True)
    unbounded = {n: min(settings[n], MOST_STEPS) for n in ("steps", "epochs") if settings[n]}
    # Rows of given files may have been inferred in any split; generated ones only in training.
    filled = list(data["digests"]) if data.get("fingerprint") else ["train"]
    added = {
        "tokenizer": {"dot_is_marker": data["dot_is_marker"]},
        "guidance": settings["guidance"],
        "inferred": [] if settings["guidance"] == "given" else filled,
    }
    return fields | {
        "format_version": 2,
        "id": hashlib.sha256(identity.encode()).hexdigest()[:16],
        "settings": settings | unbounded,
        "device": "unknown",
        "data": data | added,
    }


def read_snapshots(path: Path) -> list[Snapshot]:
    content = disk.read(path)
    try:
        return TypeAdapter(list[Snapshot]).validate_json(content)
    except ValueError as error:
        raise disk.damaged(path, error) from None
