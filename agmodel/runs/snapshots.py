"""The attention recorded in training: float16 arrays, with the tokens in their index."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from agmodel.runs.arrays import opened_arrays, write_arrays
from agmodel.trace import Trace

DIGITS = 2  # more would not show, and would not compress
NOT_KEPT = {"attention", "heads", "candidates", "notes"}
NOT_KEPT |= {"log_probability", "hypotheses", "self_attention", "by_position"}


class Snapshot(BaseModel):
    """The attention on one fixed example at one evaluation."""

    step: int
    split: str
    trace: Trace


def write_snapshots(path: Path, snapshots: Sequence[Snapshot]) -> None:
    """Write the snapshots, with all their attention as one flat array."""
    index = [shot.model_dump(exclude={"trace": NOT_KEPT}) for shot in snapshots]
    weights = np.concatenate([[], *(np.ravel(shot.trace.attention) for shot in snapshots)])
    write_arrays(path, index, attention=weights.round(DIGITS).astype(np.float16))


def read_snapshots(path: Path) -> list[Snapshot]:
    """Return the snapshots that `write_snapshots` wrote."""
    snapshots = []
    with opened_arrays(path) as (index, arrays):
        rest = arrays["attention"]  # all maps, one after the other
        for entry in index:
            trace = entry["trace"]
            steps = len(trace["output"]) + (trace["ending"] == "stopped")
            positions = len(trace["source"])
            weights, rest = np.split(rest, [steps * positions])
            attention = weights.reshape(steps, positions).astype(float)
            trace["attention"] = attention.round(DIGITS).tolist()
            snapshots.append(Snapshot(**entry))
    return snapshots
