"""One click that trains a small baseline and a guided model, for a room to watch."""

from itertools import count
from pathlib import Path

import streamlit as st

from agmodel.config import preset
from agmodel.jobs.background import list_jobs, submit
from agmodel.runs.run import Run
from agmodel.training.plan import Plan
from agmodel.ui import controls

BUTTON = "Watch a pair train"
PRESETS = {"live-baseline": "lookup-baseline", "live-guided": "lookup-guided"}
SMALL = {"hidden": 128, "learning_rate": 0.004, "evaluations": 20, "probe_up_to": 0}


def offer() -> None:
    st.button(BUTTON, type="primary", icon=":material/play_arrow:", on_click=_start)


def has_trained(run: Run) -> bool:
    """Return whether a run has the settings that the button gives, whatever it is called now."""
    seed = run.settings.seed
    return any(not run.settings.differences(plan.settings) for plan in _plans(seed))


def _plans(seed: int) -> list[Plan]:
    plans = []
    for folder, preset_name in PRESETS.items():
        settings = preset(preset_name).changed(**SMALL, seed=seed)
        plans.append(Plan(Path(folder), settings))
    return plans


def _start() -> None:
    """Train the pair with a new seed, unless one is in training."""
    busy = (plan for job, status in list_jobs() if status.active for plan in job.spec.plans)
    if any(plan.folder.name.startswith(tuple(PRESETS)) for plan in busy):
        return
    taken = {run.settings.seed for run in controls.catalog().own_runs if has_trained(run)}
    seed = next(seed for seed in count(1) if seed not in taken)
    submit(_plans(seed))
