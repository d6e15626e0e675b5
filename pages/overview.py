"""What is attentive guidance, and does it work?"""

import streamlit as st

from agmodel import paths
from agmodel.analysis.inputs import Typed, brief
from agmodel.analysis.labels import group_label, lengths_told, seed_shown
from agmodel.analysis.tables import final_scores
from agmodel.charts.bars import score_bars
from agmodel.charts.markup import Html, caption, joined, table, tag
from agmodel.ui import choices, controls, display, side_by_side
from agmodel.ui.overview.summary import Card, summarise

NEXT = {
    "attention": ("Try your own input", ":material/grid_on:"),
    "longer_compositions": ("See where it breaks", ":material/trending_down:"),
    "paper": ("Check the paper's claims", ":material/fact_check:"),
    "train": ("Train on your data", ":material/upload:"),
}

groups = [group for group in controls.header("Attentive guidance") if group.first.record.finished]
if not groups:
    st.info("No run on this task has finished yet. Learning curves shows how far they are.")
    st.stop()
groups = controls.usual_groups(groups, also=controls.is_label_free)
controls.require(groups)
run, overview = groups[0].first, summarise(tuple(groups))
task = run.task


def panel(card: Card, color: str) -> side_by_side.Panel:
    verdicts = (
        tag("div", tag("b", card.verdict(test)), f": {accuracy:.0%} right")
        for test, accuracy in card.accuracies.items()
    )
    head = [tag("div", card.idea), *verdicts]
    if card.trace:
        wrote = tag("b", brief(run, card.trace.output, most=40))
        spelled = run.record.data.tokenizer.target_tokens == "characters"
        head.append(tag("p", side_by_side.outcome_badges(card.trace), wrote if spelled else Html()))
    captions = [str(overview.example.input)] if overview.example else []
    return side_by_side.Panel(group_label(card.group), color, joined(head), card.heatmap, captions)


def worked_example(typed: Typed) -> Html:
    answers = [card.trace.answer for card in overview.cards if card.trace]
    which = "Right" if all(each == answers[0] for each in answers) else "One right"
    answer = tag("b", brief(run, answers[-1] or []))
    return tag("p", "Input: ", tag("b", typed), Html("&emsp;"), f"{which} answer: ", answer)


looks = controls.looks(groups)
panels = [panel(card, look.color) for card, look in zip(overview.cards, looks, strict=True)]
own_recipes = any(group.shipped and group.first.settings.kind.needs_guidance for group in groups)
notes = [
    side_by_side.legend([card.heatmap for card in overview.cards]),
    overview.about_example,
    seed_shown(groups),
    lengths_told(groups),
    "Recipes are tuned for each task." if own_recipes and bool(task.generated) else "",
    task.credit,
]
side_by_side.show(
    "overview",
    panels,
    caption(" ".join(filter(None, notes))),
    above=[
        tag(
            "p",
            "An extra loss tells a model ",
            tag("b", "where to look"),
            ", so that it composes and does not memorise. ",
            f"The task: {task.summary[0].lower()}{task.summary[1:]}",
        ),
        tag("p", overview.finding, kind="finding"),
        worked_example(overview.example.input) if overview.example else Html(),
    ],
)

if rules := task.rules():
    with (tables := choices.RULES.expander("What each table does")):
        if tables.open:
            inputs = dict.fromkeys(key for column in rules.values() for key in column)
            rows = ([key, *(column.get(key, "–") for column in rules.values())] for key in inputs)
            about = caption(
                "Every data sample draws its own tables. These are the ones used above."
            )
            side_by_side.show_html("rules", about, table(["Input", *rules], rows))

st.subheader("Accuracy by split", anchor=False)
scores = final_scores(groups)
display.show_figure(score_bars(scores, "sequence_accuracy"), scores, "accuracy-by-split")

with st.container(horizontal=True):
    for name, (label, icon) in NEXT.items():
        if name != "train" or not paths.read_only():
            st.page_link(paths.page(name), label=label, icon=icon)
