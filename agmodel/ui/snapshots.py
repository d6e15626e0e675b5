"""Attention as it was recorded during training, run beside run."""

from collections.abc import Sequence

from agmodel.analysis.labels import split_label
from agmodel.analysis.tables import recorded_traces
from agmodel.runs.catalog import Group
from agmodel.ui import controls, display

Key = tuple[str, str]  # a split and an input


def recorded_inputs(group: Group) -> list[Key]:
    """The examples that a run recorded, with those of its most telling split first."""
    run = group.first
    keys = recorded_traces(run, run.record.total_steps)
    return sorted(keys, key=lambda key: (key[0] != run.headline_split, len(key[1])))


def input_label(key: Key) -> str:
    return f"{split_label(key[0])}: {key[1]}"


def show_recorded(groups: Sequence[Group], key: Key, step: int | None, name: str) -> None:
    """Each run's attention on one example at a step, or with None at its checkpoint."""
    panels = zip(display.side_by_side(len(groups)), groups, controls.colors_of(groups), strict=True)
    for index, (panel, group, color) in enumerate(panels):
        run = group.first
        trace = recorded_traces(run, run.record.best_step if step is None else step).get(key)
        with panel:
            if trace:
                controls.run_heading(group, color, display.outcome_badges(trace))
                display.show_heatmap(trace, f"{name}-{index}", color, row_height=28)
            else:
                controls.run_heading(group, color, "This run has not recorded that input.")
