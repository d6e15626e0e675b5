"""What is attentive guidance, and does it work?"""

import streamlit as st

from agmodel import paths
from agmodel.analysis.inputs import NO_EXAMPLES, Recorded
from agmodel.analysis.inspection import heatmap_of
from agmodel.analysis.labels import dataset_label, lengths_told, listed, seed_shown, seeds_shown
from agmodel.analysis.tables import final_scores
from agmodel.charts.bars import score_bars
from agmodel.charts.markup import badge, caption, joined, table, tag
from agmodel.charts.viewer import legend
from agmodel.heads.findings import recorded
from agmodel.ui import choices, controls, display, side_by_side
from agmodel.ui.glossary import GLOSSARY, explained
from agmodel.ui.overview import summary
from agmodel.ui.overview.finding import finding, is_pair

NEXT = {
    "learning_curves": "Watch them learn",
    "attention": "Try your own input",
    "longer_compositions": "Try longer inputs",
}

available = [
    group for group in controls.header("Attentive guidance") if group.first.record.finished
]
if not available:
    st.info("No run on this task has finished yet. Learning curves shows how far they are.")
    st.stop()
groups = controls.usual_groups(available)
controls.require(groups)
task, shared = groups[0].first.task, summary.telling_input(tuple(groups[:2]))
colors = {
    group: palette.color for group, palette in zip(groups, controls.palettes(groups), strict=True)
}


def panel(step: summary.Step, shared: Recorded | None) -> side_by_side.Panel:
    head = tag("p", tag("b", f"{step.accuracy:.0%}", kind="number"), explained(f" {step.about}"))
    if not (found := summary.example(step, shared)):
        return side_by_side.Panel(step.title, colors[step.group], head)
    run, trace = step.group.first, found[1]
    unusual = f"Unlike most, this one is {'right' if trace.correct else 'wrong'}"
    remarks = recorded(run), "" if summary.is_typical(step, trace) else unusual
    head = joined([head, *map(badge, filter(None, remarks))])
    heatmap = heatmap_of(run, trace).near_first_error()
    return side_by_side.Panel(step.title, colors[step.group], head, heatmap)


intro = "Guidance is an extra loss that tells a model where to look, so that it learns the rule."
if shared and (rules := summary.worked(groups[0], shared)):
    intro += f" Here a model reads {shared.input}, and must write each result: {listed(rules)}."
else:
    intro += f" The task: {task.summary[0].lower()}{task.summary[1:]}"
display.finding(finding(groups), intro)
panels = [panel(step, shared) for step in summary.steps(tuple(groups))]
how_to_read = legend([each.heatmap for each in panels]) if shared else NO_EXAMPLES
below = caption(f"{how_to_read} {seeds_shown(groups)} {task.credit}")
side_by_side.show("overview", panels, below, compact=True, height=0.5)
with st.container(horizontal=True, horizontal_alignment="distribute"):
    for name, label in NEXT.items():
        st.page_link(paths.page(name), label=label, icon=":material/arrow_forward:")

if tables := task.rules():
    with (details := choices.RULES.expander("What each table does")):
        if details.open:
            inputs = dict.fromkeys(key for column in tables.values() for key in column)
            rows = ([key, *(column.get(key, "–") for column in tables.values())] for key in inputs)
            about = caption("Every data sample draws its own tables. These are the ones above.")
            side_by_side.show_html("rules", about, table(["Input", *tables], rows))

with (details := choices.ADDITIONS.expander("Our additions, and the other tasks")):
    if details.open:
        ours = [
            g for g in available if g.shipped and g.name.endswith(("guided-swap", "label-free"))
        ]
        scores = final_scores(groups := [*groups, *(g for g in ours if g not in groups)])
        notes = [
            f"{term.capitalize()}: {GLOSSARY[term]}" for term in ("state swapping", "two-part")
        ]
        notes += [lengths_told(groups), f"Recipes are tuned for each task. {seed_shown(groups)}"]
        display.note(" ".join(filter(None, notes)))
        display.show_figure(score_bars(scores, "sequence_accuracy"), scores, "accuracy-by-split")
        shipped = [g for g in controls.in_order() if g.shipped]
        pairs = [
            controls.usual_groups([g for g in shipped if g.dataset == dataset])
            for dataset in dict.fromkeys(group.dataset for group in shipped)
        ]
        found = ([dataset_label(pair[0]), finding(pair)] for pair in pairs if is_pair(pair))
        side_by_side.show_html("tasks", table(["Task", "Finding"], found))
