"""Attention as it was recorded during training, run beside run."""

import math
from collections.abc import Sequence
from functools import lru_cache

from agmodel.analysis.inputs import Recorded, at_checkpoint, recorded_steps
from agmodel.analysis.inspection import has_subwords
from agmodel.analysis.labels import model_label, seed_shown
from agmodel.analysis.maps import MERGED, heatmap_of
from agmodel.analysis.run_heads import recorded
from agmodel.charts.heatmap_html import heatmap_html
from agmodel.charts.markup import Html, badge, caption, during, joined, tag
from agmodel.runs.catalog import ModelRuns
from agmodel.trace import Trace
from agmodel.ui import choices, controls, side_by_side

MOST_FRAMES = 40


def recorded_inputs(model: ModelRuns, split: str = "") -> list[Recorded]:
    """Return the inputs that a run recorded, first those of this split or of its main test."""
    keys = at_checkpoint(model.first)
    split = split or model.first.headline_split
    return sorted(keys, key=lambda key: (key.split != split, len(key.input.text)))


def show_recorded(models: Sequence[ModelRuns], key: Recorded, step: int | None, name: str) -> None:
    """Show each run's attention on one input at a step, or with None at its checkpoint."""
    panels = []
    for model, palette in zip(models, controls.palettes(models), strict=True):
        shown_step = model.first.record.best_step if step is None else step
        panels.append(_panel(model, palette.color, key, steps=(shown_step,), frame=0))
    side_by_side.show(name, panels)


def frames(models: Sequence[ModelRuns]) -> list[int]:
    """Return the training steps of the player: all that were recorded, or an even choice."""
    steps = sorted({shot.step for model in models for shot in model.first.snapshots})
    if not steps:
        return []
    stride = math.ceil(len(steps) / MOST_FRAMES)
    return sorted({*steps[::stride], steps[-1]})


def scrub(models: Sequence[ModelRuns], key: Recorded, name: str, chart: str) -> None:
    """Show the maps with a player over training, which moves a line in the `chart` along."""
    steps = frames(models)
    words = any(has_subwords(g.first) for g in models) and choices.WORDS.toggle("Whole words")
    player = side_by_side.Player(choices.TRAINING_STEP, "Training step", steps, steps[-1], chart)
    panels = []
    for model, palette in zip(models, controls.palettes(models), strict=True):
        merged = words and has_subwords(model.first)
        panels.append(_panel(model, palette.color, key, tuple(steps), player.frame, merged))
    legend = side_by_side.legend([panel.heatmap for panel in panels])
    side_by_side.show(name, panels, caption(f"{legend} {seed_shown(models)}"), player=player)


@lru_cache(maxsize=12)
def _panel(
    model: ModelRuns,
    color: str,
    key: Recorded,
    steps: tuple[int, ...],
    frame: int,
    words: bool = False,
) -> side_by_side.Panel:
    """Return a panel whose every frame has the last attention that was recorded by then."""
    traces = recorded_steps(model.first, key)
    if not traces:
        return side_by_side.Panel(
            model_label(model), color, caption("It has not recorded that input.")
        )
    shown = [_last_by(step, list(traces)) for step in steps]
    heatmaps = {step: heatmap_of(model.first, traces[step], words) for step in shown}

    def in_its_frames(step: int, part: Html) -> Html:
        first = shown.index(step)
        last = first + shown.count(step) - 1
        return during(steps[first], steps[last], part) if len(steps) > 1 else part

    heads = recorded(model.first)
    badges = (in_its_frames(step, _head(step, traces[step])) for step in heatmaps)
    return side_by_side.Panel(
        model_label(model),
        color,
        joined([*badges, caption(heads)]),
        heatmaps[shown[frame]],
        [str(key.input), f"At training step {shown[frame]:,}", heads, MERGED if words else ""],
        joined(in_its_frames(step, heatmap_html(each)) for step, each in heatmaps.items()),
    )


def _last_by(step: int, recorded_at: Sequence[int]) -> int:
    """Return the last recorded step up to this one, or the first if all are later."""
    return max((each for each in recorded_at if each <= step), default=min(recorded_at))


def _head(step: int, trace: Trace) -> Html:
    return tag("p", badge(f"Training step {step:,}"), side_by_side.outcome_badges(trace))
