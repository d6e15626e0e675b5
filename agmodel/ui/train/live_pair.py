"""One click that trains a small baseline and a guided model, for a room to watch."""

from itertools import count
from pathlib import Path

import streamlit as st

from agmodel.config import preset
from agmodel.jobs.background import list_jobs, submit
from agmodel.training.plan import Plan
from agmodel.ui import controls

PRESETS = {"live-baseline": "lookup-baseline", "live-guided": "lookup-guided"}
SMALL = {"hidden": 128, "learning_rate": 0.004, "evaluations": 20, "probe_up_to": 0}


def offer() -> None:
    st.button("Watch a pair train", type="primary", icon=":material/play_arrow:", on_click=_start)


def _start() -> None:
    """Each pair has a new seed. A click while one trains does nothing."""
    busy = (plan for job, status in list_jobs() if status.active for plan in job.spec.plans)
    if any(plan.folder.name.startswith(tuple(PRESETS)) for plan in busy):
        return
    own = controls.catalog().own_runs
    taken = {run.settings.seed for run in own if run.path.name.startswith(tuple(PRESETS))}
    seed = next(seed for seed in count(1) if seed not in taken)
    submit([Plan(Path(n), preset(p).changed(**SMALL, seed=seed)) for n, p in PRESETS.items()])
