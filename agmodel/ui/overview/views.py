"""What Overview draws: its finding, its maps, and the folds below them."""

from collections.abc import Mapping, Sequence

from agmodel.analysis.inputs import NO_EXAMPLES, Recorded
from agmodel.analysis.labels import (
    as_rows,
    dataset_label,
    lengths_told,
    listed,
    seed_shown,
    seeds_shown,
)
from agmodel.analysis.maps import heatmap_of
from agmodel.analysis.run_heads import recorded
from agmodel.analysis.tables import final_scores
from agmodel.charts.bars import score_bars
from agmodel.charts.markup import badge, caption, joined, table, tag
from agmodel.charts.viewer import legend
from agmodel.runs.catalog import ModelRuns
from agmodel.ui import controls, display, side_by_side
from agmodel.ui.glossary import GLOSSARY, explained
from agmodel.ui.overview import summary
from agmodel.ui.overview.finding import finding, is_pair
from agmodel.ui.side_by_side import Panel

GUIDANCE = "Guidance is an extra loss that tells a model where to look, so that it learns the rule."
ADDITIONS = ("guided-swap", "label-free")  # how the names of those shipped models end


def show_finding(models: Sequence[ModelRuns], shared: Recorded | None) -> None:
    """Show what guidance does, and under it what the task is."""
    about = models[0].first.task.summary
    task = f"The task: {about[0].lower()}{about[1:]}"
    rules = summary.rules_applied(models[0], shared) if shared else []
    if shared and rules:
        task += f" Given {shared.input}, {listed(rules)}."
    elif shared and models[0].first.task.tokenizer.source_tokens == "text":
        task += f" An input is “{shared.input}”."
    cause = models[0].first.task.cause if all(model.shipped for model in models) else ""
    display.finding(finding(models), f"{GUIDANCE} {task} {cause}".strip())


def show_maps(models: Sequence[ModelRuns], shared: Recorded | None) -> None:
    """Show each highlight with a map, of the shared input where that bears it out."""
    palettes = dict(zip(models, controls.palettes(models), strict=True))
    panels = []
    for highlight in summary.highlights(tuple(models)):
        panels.append(_panel(highlight, palettes[highlight.model].color, shared))
    how_to_read = legend([panel.heatmap for panel in panels]) if shared else NO_EXAMPLES
    below = caption(f"{how_to_read} {seeds_shown(models)} {models[0].first.task.credit}")
    side_by_side.show("overview", panels, below, compact=True, height=0.5)


def _panel(highlight: summary.Highlight, color: str, shared: Recorded | None) -> Panel:
    """Return a highlight's panel: its score, and a recorded map if there is one."""
    number = tag("b", f"{highlight.accuracy:.0%}", kind="number")
    head = [tag("p", number, explained(f" {highlight.about}"))]
    example = summary.example(highlight, shared)
    if not example:
        return Panel(highlight.title, color, joined(head))

    key, trace = example
    run = highlight.model.first
    if heads := recorded(run):
        head.append(badge(heads))
    if key.split != highlight.split:
        head.append(badge(f"This one is from the {as_rows(key.split)}"))
    if not summary.is_typical(highlight, trace):
        outcome = "right" if trace.correct else "wrong"
        head.append(badge(f"Unlike most, this one is {outcome}"))
    heatmap = heatmap_of(run, trace).near_first_error()
    return Panel(highlight.title, color, joined(head), heatmap)


def show_rules(tables: Mapping[str, Mapping[str, str]]) -> None:
    """Show what each of the task's tables makes of each input."""
    inputs = dict.fromkeys(key for entries in tables.values() for key in entries)
    rows = []
    for key in inputs:
        results = [entries.get(key, "–") for entries in tables.values()]
        rows.append([key, *results])
    about = caption("Every data sample draws its own tables. These are the ones above.")
    side_by_side.show_html("rules", about, table(["Input", *tables], rows))


def show_additions(models: Sequence[ModelRuns], available: Sequence[ModelRuns]) -> None:
    """Chart these models and the shipped additions to the paper's method, on every split."""
    additions = [model for model in available if model.shipped and model.name.endswith(ADDITIONS)]
    shown = list(dict.fromkeys([*models, *additions]))
    notes = [f"{term.capitalize()}: {GLOSSARY[term]}" for term in ("state swapping", "two-part")]
    notes += [lengths_told(shown), "Recipes are tuned for each task.", seed_shown(shown)]
    display.note(" ".join(filter(None, notes)))
    scores = final_scores(shown)
    display.show_figure(score_bars(scores, "sequence_accuracy"), scores, "accuracy-by-split")


def show_other_tasks() -> None:
    """List the finding of every shipped task."""
    by_dataset: dict[str, list[ModelRuns]] = {}
    for model in controls.in_order():
        if model.shipped:
            by_dataset.setdefault(model.dataset, []).append(model)
    rows = []
    for available in by_dataset.values():
        models = controls.default_runs(available)
        if is_pair(models):
            rows.append([dataset_label(models[0]), finding(models)])
    side_by_side.show_html("tasks", table(["Task", "Finding"], rows))
